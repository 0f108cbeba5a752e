"""The comment, read through GitHub's own Markdown parser."""

import html
import re

import cmarkgfm
import pytest
from msgspec.structs import replace

from ordino.base.addresses import parse_target
from ordino.hazards import Cause, Level, Snippet
from ordino.output.review.entries import PlanEntry
from ordino.output.review.markdown import render_markdown

GITHUB_LIMIT = 65_536


def comment(review):
    return render_markdown([PlanEntry("envs/prod/tfplan", "envs/prod", review)])


def rendered(text):
    return cmarkgfm.github_flavored_markdown_to_html(text, cmarkgfm.Options.CMARK_OPT_UNSAFE)


def test_the_verdict_comes_first_and_the_order_is_folded(risky, secret):
    text = comment(risky)
    assert text.startswith("## ❌ Ordino: 1 error\n\n2 changed objects had no facts")
    shown, folded = text.split("<details>")
    assert "1. `terraform_data.listener` holds it in input (`envs/prod/main.tf:3`)" in shown
    assert "```text\nlifecycle {\n  create_before_destroy = true\n}\n```\n\nThen plan" in shown
    assert "(envs/prod/app/main.tf:3)" in folded
    assert secret not in text


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"severity": Level.WARNING}, "⚠️ Ordino: 1 warning"),
        ({"severity": Level.NOTE}, "✅ Ordino: no sign of hazards, 1 note"),
        ({"repaired": True}, "✅ Ordino: no open hazards, 1 repaired"),
        ({"allowed": ""}, "✅ Ordino: no open hazards, 1 allowed"),
    ],
)
def test_only_open_hazards_count(clean, hazard, changes, verdict):
    review = replace(clean, hazards=(replace(hazard, **changes),))
    assert comment(review).startswith(f"## {verdict}\n")


def test_a_failed_or_unread_plan_is_never_clean(clean):
    assert comment(clean).startswith("## ✅ Ordino: no sign of hazards\n")
    failed = comment(replace(clean, plan=replace(clean.plan, errored=True)))
    assert failed.startswith("## ❌ Ordino: 1 plan failed\n")
    assert "<details>" not in failed
    text = render_markdown([PlanEntry("a", ".", clean), PlanEntry("b", ".", None, "It is cut.")])
    assert text.startswith("## ❌ Ordino: 1 plan could not be checked\n")
    assert text.index("It is cut.") < text.index("### ✅ `a`")


def test_keys_stay_text(awkward):
    entries = [PlanEntry(key, key, awkward.review) for key in awkward.keys[:3]]
    entries += [PlanEntry(key, ".", None, key) for key in awkward.keys]
    text = render_markdown(entries)
    page = rendered(text)
    assert "\x1b" not in text
    ours = {"h2", "h3", "h4", "p", "code", "pre", "ol", "li", "strong", "blockquote"}
    assert set(re.findall(r"<([\w!]+)", page)) == ours | {"details", "summary"}
    assert page.count("</details>") == 3
    assert page.count("<h3>") == len(entries)
    outside_code = re.sub(r"<code[ >].*?</code>", "", page, flags=re.DOTALL)
    assert not re.search(r"[@#$|`\[]|:tada:|&lt;", outside_code)
    for address in awkward.addresses:
        assert f"<code>{address}</code>" in html.unescape(page)


def test_many_plans_fit_and_the_error_is_kept(clean, risky):
    entries = [PlanEntry(f"stacks/{n}/tfplan", f"stacks/{n}", clean) for n in range(2000)]
    text = render_markdown([*entries, PlanEntry("last/tfplan", "last", risky)])
    assert len(text.encode()) <= GITHUB_LIMIT
    assert "2001 plans. 4002 changed objects had no facts" in text
    assert "`last/main.tf:3`" in text
    assert re.search(r"Left out to fit in one comment:\*\* .*\d+ plans", text)


def test_many_hazards_fit_and_are_all_counted(clean, hazard):
    parties = (((parse_target(f"a.b{n}"),),) for n in range(1000))
    hazards = (replace(hazard, summary="🔥 " * 50, occurrences=each) for each in parties)
    text = comment(replace(clean, hazards=tuple(hazards)))
    assert len(text.encode()) <= GITHUB_LIMIT
    assert text.startswith("## ❌ Ordino: 1000 errors")
    assert f"{1000 - text.count('#### Error')} hazards" in text


def test_a_huge_hazard_is_shortened_between_lines(clean, hazard):
    command = "  tofu state mv a b"
    huge = replace(
        hazard,
        occurrences=tuple((parse_target(f"a.b[{n}]"),) for n in range(5000)),
        summary="x" * 100_000,
        causes=tuple(Cause(f"link {n}") for n in range(5000)),
        cure=(Snippet(command.strip()),) * 20_000,
    )
    text = comment(replace(clean, hazards=(huge,)))
    assert len(text.encode()) <= GITHUB_LIMIT
    assert "link 4999" in text
    assert "tofu state mv a b\n```\n\n**This is cut short.**" in text
    assert "<details><summary>Every" not in text


def test_a_large_order_folds_its_instances(large):
    text = comment(large)
    assert "terraform_data.tier3 (500 instances)" in text
    assert len(text) < 5000
