"""`-junit-xml`, with the elements and attributes that Terraform writes."""

import re
from collections import Counter
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ordino.base.diagnostics import Severity
from ordino.hazards import stories_of
from ordino.output.problems import render_diagnostics
from ordino.output.review.hazard_text import render_story
from ordino.output.style import Style, plain
from ordino.output.testing.results import FileResult, RunResult, Status, SuiteResult
from ordino.output.testing.text import render_left

_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def render_junit(suite: SuiteResult) -> bytes:
    root = Element("testsuites")
    for file in suite.files:
        _file(root, file)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_IN_XML.sub("?", text)}\n'.encode()


def _file(root: Element, file: FileResult) -> None:
    counts = Counter(run.status for run in file.runs)
    element = SubElement(
        root,
        "testsuite",
        name=plain(file.name),
        tests=str(len(file.runs)),
        skipped=str(counts[Status.SKIP]),
        failures=str(counts[Status.FAIL]),
        errors=str(counts[Status.ERROR]),
    )
    for run in file.runs:
        _run(SubElement(element, "testcase", name=run.name, classname=plain(file.name)), run)
    problems = [*file.diagnostics, *(found for each in file.clean_ups for found in each.errors)]
    left = (render_left(file, each) for each in file.clean_ups if each.left)
    _remarks(element, "system-err", [render_diagnostics(problems, Style()), *left])


def _run(case: Element, run: RunResult) -> None:
    errors = [each for each in run.diagnostics if each.severity is Severity.ERROR]
    if run.status is Status.SKIP:
        SubElement(case, "skipped", message=f"Testcase skipped due to {run.skipped_for}")
        return
    case.set("time", f"{run.seconds:.3f}")
    case.set("timestamp", run.started.strftime("%Y-%m-%dT%H:%M:%SZ"))
    if errors:
        kind = "failure" if run.status is Status.FAIL else "error"
        message = plain(f"{errors[0].summary}: {errors[0].detail}")
        SubElement(case, kind, message=message).text = render_diagnostics(errors, Style())
    told = (render_story(each, Style(), verbose=True) for each in stories_of(run.hazards))
    _remarks(case, "system-out", told)
    warnings = (each for each in run.diagnostics if each.severity is Severity.WARNING)
    _remarks(case, "system-err", [render_diagnostics(warnings, Style())])


def _remarks(parent: Element, kind: str, paragraphs: Iterable[str]) -> None:
    if text := "\n\n".join(filter(None, paragraphs)):
        SubElement(parent, kind).text = text
