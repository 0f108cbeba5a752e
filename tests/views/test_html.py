"""The page, in Chromium."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from ordino._order import Edge, Order, Rule
from ordino._report.html import render_html

pytestmark = pytest.mark.tools
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing: run scripts/test, which installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a review. The page may neither complain nor ask for anything but itself."""
    file, requests, complaints = tmp_path / "order.html", set(), []
    page = browser.new_page(viewport={"width": 1500, "height": 800}, offline=True)
    page.on("request", lambda request: requests.add(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def show(review, title="tfplan"):
        file.write_text(render_html(review, title), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    show.complaints = complaints
    yield show
    page.close()
    assert (requests, complaints) == ({file.as_uri()}, [])


def left_to_right(page):
    cards = page.locator(".card").all()
    return [c.get_attribute("title") for c in sorted(cards, key=lambda c: c.bounding_box()["x"])]


def test_steps_flow_in_waves_and_lanes(show, risky, secret):
    page = show(risky)
    assert left_to_right(page) == [str(step) for step in risky.order.steps]
    expect(page.locator(".lane")).to_have_text(["root module", "module.app"])
    expect(page.locator(".link.pair")).to_have_count(1)
    expect(page.locator(".card[data-hazard=error]")).to_have_count(3)
    expect(page.locator("#verdict")).to_have_text("1 error 2 of 3 changed objects had no facts.")
    expect(page.locator("#panel pre")).to_contain_text("create_before_destroy = true")
    colours = page.locator(".sign").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert len(set(colours)) == 3
    assert secret not in page.content()


def test_a_step_and_an_edge_give_their_reason(show, clean):
    page, edge = show(clean), clean.order.edges[-1]
    page.get_by_title("update module.app.terraform_data.server").click()
    expect(page.locator("#panel")).to_contain_text(edge.reason)
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).not_to_contain_text(edge.reason)
    page.locator(".link.wait").last.click()
    expect(page.locator("#panel")).to_contain_text("Why it waits")
    expect(page.locator("#panel")).to_contain_text(edge.reason)
    expect(page.locator("#panel .place")).to_have_text("app/main.tf:3")


def test_the_switch_shows_the_safe_order(show, risky):
    page = show(risky)
    expect(page.locator("#status")).to_contain_text("OpenTofu 1.11.5 will run this order.")
    page.get_by_role("button", name="Safe order").click()
    assert left_to_right(page)[-1] == "destroy terraform_data.certificate"
    expect(page.locator(".link.repair")).to_have_count(1)
    expect(page.locator(".card[data-hazard=repaired]")).to_have_count(3)
    expect(page.locator("#status")).to_contain_text("will not run this order.")
    page = show(replace(risky, order=risky.safe_order))
    expect(page.locator("#safe")).to_have_attribute("aria-pressed", "true")


def test_the_keyboard_is_enough(show, risky):
    page = show(risky)
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#panel h2")).to_have_text("update terraform_data.listener")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#panel h2")).to_have_text("create terraform_data.certificate")
    page.keyboard.press("o")
    expect(page.locator("#safe")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".card.chosen")).to_be_focused()
    page.keyboard.type("/to SERVER")
    expect(page.locator("#panel h2")).to_have_text("0 steps found")
    page.locator("#search").fill("app SERVER")
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("update module.app.terraform_data.server")


def test_the_theme_follows_the_system_until_it_is_switched(show, clean):
    page, light, dark = show(clean), "rgb(246, 247, 249)", "rgb(15, 19, 26)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_keys_stay_text(show, awkward):
    title = "</title><img src=x> $data"
    page = show(awkward.review, title)
    assert page.title() == f"{title} · Ordino"
    assert left_to_right(page) == [f"create {address}" for address in awkward.addresses]
    for address in awkward.addresses:
        assert address in page.locator("#panel").text_content()
    assert page.locator("img, a, details").count() == 0
    assert page.locator("script").count() == 2
    assert "\x1b" not in page.locator("#panel").text_content()


def test_the_policy_forbids_requests(show, clean):
    page = show(clean)
    blocked = page.evaluate(
        """() => new Promise((resolve) => {
            document.addEventListener("securitypolicyviolation", (e) => resolve(e.disposition));
            fetch("data:,hello").then(() => resolve("fetched"), () => {});
        })"""
    )
    assert blocked == "enforce"
    show.complaints.clear()


def test_2000_steps_fold_and_can_be_searched(show, large, hazard):
    flagged = replace(hazard, addresses=("terraform_data.tier1[7]",))
    page = show(replace(large, hazards=(flagged,)))
    expect(page.locator("#status")).to_contain_text("2,000 steps in 4 waves")
    expect(page.locator(".card:not(.join)")).to_have_count(5)
    expect(page.locator(".card[data-hazard]")).to_contain_text("tier1[7]")
    for tier, lines in ((0, [6]), (2, [10, 14]), (3, [14])):
        page.get_by_title(f"create terraform_data.tier{tier} (500 instances)").click()
        expect(page.locator("#panel .place")).to_have_text([f"main.tf:{n}" for n in lines])
    page.locator("#search").fill("tier2[499]")
    page.keyboard.press("Enter")
    expect(page.get_by_title("create terraform_data.tier2[499]")).to_be_in_viewport()
    expect(page.locator(".card:not(.join)")).to_have_count(504)
    page.get_by_text("Fold instances").click()
    expect(page.locator(".card:not(.join)")).to_have_count(5)


def test_a_failed_plan_shows_its_loop_and_is_not_clean(show, clean):
    loop = tuple(Edge(a, b, Rule.REFERENCE, "it refers to it", None) for a, b in ((1, 2), (2, 1)))
    failed = replace(clean.plan, errored=True)
    for order, cards in ((replace(clean.order, edges=loop, is_cyclic=True), 2), (Order(), 0)):
        page = show(
            replace(clean, plan=failed, order=order, reference_order=order, safe_order=order)
        )
        expect(page.locator("#verdict .error")).to_have_text("1 plan failed")
        expect(page.locator("#panel")).to_contain_text("Planning failed")
        expect(page.locator("#panel")).not_to_contain_text("No hazards")
        expect(page.locator(".card")).to_have_count(cards)
