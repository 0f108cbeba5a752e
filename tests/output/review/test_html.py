"""The page, in Chromium and Firefox."""

import itertools
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from support import tools

from ordino.base.addresses import parse_target
from ordino.base.diagnostics import Diagnostic
from ordino.engine.order import Edge, Order, Rule
from ordino.hazards import Level
from ordino.output.review.html import render_html

pytestmark = pytest.mark.tools
SITE, LONG = 'module.site["eu"]', "production-europe-west-primary"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing: run scripts/test, which installs it"
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=chromium)
        else:  # This channel drives Mozilla's own build.
            program = tools.installed("firefox/bin/FirefoxApp/firefox")
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a review. The page may neither complain nor ask for anything but itself."""
    requests, complaints, numbers = set(), [], itertools.count()
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.on("request", lambda request: requests.add(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda problem: complaints.append(problem))

    def show(review, title="tfplan", errors=()):
        file = tmp_path / f"{next(numbers)}.html"
        file.write_text(render_html(review, title, errors), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    show.expected = []
    yield show
    page.close()
    assert [url for url in requests if not url.startswith((tmp_path.as_uri(), "data:"))] == []
    assert [c for c in complaints if not any(words in str(c) for words in show.expected)] == []


def left_to_right(page):
    cards = page.locator(".card").all()
    return [c.get_attribute("title") for c in sorted(cards, key=lambda c: c.bounding_box()["x"])]


def test_steps_flow_in_waves_and_lanes(show, risky, secret):
    page = show(risky)
    assert left_to_right(page) == [str(step) for step in risky.order.steps]
    expect(page.locator(".lane")).to_have_text(["root module", "module.app"])
    expect(page.locator(".link.pair")).to_have_count(1)
    expect(page.locator(".card[data-hazard=error]")).to_have_count(3)
    expect(page.locator("#verdict")).to_contain_text("1 error 2 changed objects had no facts")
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
    for place in ("#verdict .pill", "#panel h2"):
        expect(page.locator(place)).to_have_text("No open hazards, 1 repaired")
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
    if page.context.browser.browser_type.name == "chromium":  # Firefox cannot emulate it.
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", dark)
        light, dark = dark, light
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", dark)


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
    show.expected += ["default-src 'none'", "Content Security Policy"]


def test_2000_steps_fold_and_can_be_searched(show, large, hazard):
    flagged = replace(hazard, occurrences=((parse_target("terraform_data.tier1[7]"),),))
    page = show(replace(large, hazards=(flagged,)))
    expect(page.locator("#status")).to_contain_text("2,000 steps in 4 waves")
    expect(page.locator(".card:not(.join)")).to_have_count(5)
    expect(page.locator(".card[data-hazard]")).to_contain_text("tier1[7]")
    # The flagged instance of tier1 has a card, and so a row, of its own.
    for tier, lines in ((0, [6, 6]), (2, [10, 10, 14]), (3, [14])):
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
        review = replace(clean, plan=failed, order=order, reference_order=order, safe_order=order)
        page = show(review, errors=[Diagnostic("Invalid index", "There is no <b>.")])
        expect(page.locator("#panel")).to_contain_text("Error: Invalid indexThere is no <b>.")
        expect(page.locator("#verdict .error")).to_have_text("1 plan failed")
        expect(page.locator("#panel")).to_contain_text("Planning failed")
        expect(page.locator("#panel")).not_to_contain_text("No hazards")
        expect(page.locator(".card")).to_have_count(cards)


def test_a_note_is_no_hazard_in_the_header_or_the_panel(show, clean, hazard):
    page = show(replace(clean, hazards=(replace(hazard, severity=Level.NOTE, repair=None),)))
    for place in ("#verdict .pill", "#panel h2"):
        expect(page.locator(place)).to_have_text("No sign of hazards, 1 note")


def test_every_wait_is_told_and_a_join_hides_none(show, crowded):
    assert any(str(step) == "join" for step in crowded.order.steps)
    page = show(crowded)
    page.get_by_title("create terraform_data.reader (30 instances)").click()
    sources = [f"create terraform_data.source{n} (3 instances)" for n in range(7)]
    expect(page.locator("#panel .step")).to_have_text([f"+{name}" for name in sources])
    for n in range(7):
        expect(page.locator("#panel")).to_contain_text(f"refers to terraform_data.source{n}")


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("module.site.terraform_data.page", f'{SITE}.terraform_data.page["{LONG}-blue"]'),
        ("terraform_data.page", "terraform_data.page"),
        ("create terraform_data.reader (30 instances)", "terraform_data.reader[0]"),
        ("terraform_data.reader[2]", "terraform_data.reader[2]"),
    ],
)
def test_a_search_finds_what_the_page_prints(show, crowded, typed, found):
    page = show(crowded)
    page.locator("#search").fill(typed)
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text(f"create {found}")
    expect(page.locator(".card.chosen")).to_be_focused()


def test_a_module_unfolds_whole_and_long_keys_differ(show, crowded):
    page = show(crowded)
    page.get_by_label("Unfold module.site").click()
    cards = page.get_by_title(SITE)
    expect(cards).to_have_count(4)
    expect(cards.first).to_be_focused()
    keys = cards.locator(".name b")
    assert [re.sub(r".*-", "", key) for key in keys.all_inner_texts()] == ['blue"]', 'green"]'] * 2
    assert keys.evaluate_all(
        "all => all.every(e => e.offsetLeft + e.offsetWidth <= e.offsetParent.offsetWidth)"
    )
    page.get_by_text("Fold instances").click()
    expect(page.locator(".card:focus")).to_have_attribute("title", re.compile("module.site"))


def test_create_first_is_labelled(show, flagged):
    page = show(flagged)
    expect(page.locator(".card .first")).to_have_text(["create-first"] * 2)
    page.locator(".card").first.click()
    expect(page.locator("#panel")).to_contain_text("its block sets create_before_destroy")


def test_the_view_is_in_the_url(show, risky):
    page, listener = show(risky), "update terraform_data.listener"
    page.get_by_role("button", name="Safe order").click()
    page.get_by_title(listener).click()
    link = page.evaluate("location.href")
    page.get_by_title("create terraform_data.certificate").click()
    for title in (listener, "No open hazards, 1 repaired", "1 error"):
        page.evaluate("history.back()")
        expect(page.locator("#panel h2")).to_have_text(title)
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#panel h2")).to_have_text(listener)
    expect(page.locator("#safe")).to_have_attribute("aria-pressed", "true")


def test_a_phone_has_room_for_the_panel_and_the_keys_show(show, risky):
    page = show(risky)
    expect(page.locator(".keys")).to_be_visible()
    page.set_viewport_size({"width": 375, "height": 667})
    page.get_by_title("destroy terraform_data.certificate").click()
    expect(page.locator("#panel h2")).to_be_in_viewport()
    assert page.locator("#panel").evaluate("e => e.scrollHeight <= e.clientHeight")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing(show, risky, crowded, theme):
    for review, title in ((risky, "destroy terraform_data"), (crowded, "terraform_data.reader")):
        page = show(review)
        page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        for _ in ("the overview", "a step"):
            results = Axe().run(page)
            assert not results.violations_count, results.generate_report()
            page.get_by_title(title).click()
