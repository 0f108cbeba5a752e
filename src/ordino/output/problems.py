"""Problems, for people and as JSON."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ordino.base.diagnostics import Diagnostic, Range, Severity
from ordino.output.json_values import Json, document
from ordino.output.style import WIDTH, Style, counted, one_line, plain, wrap

# Variable files may have any name, so the files that may be quoted are the ones listed.
_QUOTABLE = (
    *(".tf", ".tofu", ".tf.json", ".tofu.json", ".terraform.lock.hcl", ".ordino.toml"),
    *(".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json", ".tfmock.hcl"),
)
_BLOCK_HEADER = re.compile(r'([\w-]+(?:[ \t]+"[^"]*")*)[ \t]*\{')
_PASSPHRASE = re.compile(r'(\bpassphrase"?\s*[=:]\s*")((?:[^"\\]|\\.?)*)')
_MOST_LINES = 10
_MARGIN = 200
"""How many characters to show on each side of the fault, since a JSON file may be one line."""


def render_diagnostic(diagnostic: Diagnostic, style: Style) -> str:
    """With colour it is boxed. Without, its first line starts `Error:`, as scripts expect."""
    paint = style.red if diagnostic.severity is Severity.ERROR else style.yellow
    label = paint(f"{diagnostic.severity.title()}:")
    parts = [
        style.bold(f"{label} {one_line(diagnostic.summary)}"),
        "\n".join(_place(diagnostic, style)),
        wrap(plain(diagnostic.detail.replace("\r\n", "\n").rstrip()), WIDTH - 2),
    ]
    text = "\n\n".join(filter(None, parts))
    if not style.color:
        return text
    boxed = [f"{paint('│')} {line}" for line in text.split("\n")]
    return "\n".join([paint("╷"), *boxed, paint("╵")])


def render_diagnostics(
    diagnostics: Iterable[Diagnostic],
    style: Style,
    folded: Collection[Severity] = (Severity.WARNING,),
) -> str:
    """The warnings, and then the errors. Those of one title may be `folded` into the first."""
    groups: dict[object, list[Diagnostic]] = defaultdict(list)
    for found in sorted(dict.fromkeys(diagnostics), key=lambda d: d.severity is Severity.ERROR):
        groups[(found.severity, found.summary) if found.severity in folded else found].append(found)
    shown = [found for similar in groups.values() for found in _fold(similar)]
    gap = "\n" if style.color else "\n\n"
    return gap.join(render_diagnostic(found, style) for found in shown)


def _fold(similar: list[Diagnostic]) -> list[Diagnostic]:
    # A warning without a place says all it has to say in its detail, so it cannot be spared.
    placeless = [found for found in similar if not (found.subject or found.address)]
    placed = [found for found in similar if found.subject or found.address]
    if len(placed) > 1:
        first = placed[0]
        more = f"(and {counted(len(placed) - 1, f'more similar {first.severity}')} elsewhere)"
        detail = f"{first.detail}\n\n{more}".lstrip()
        placed = [Diagnostic(first.summary, detail, first.subject, first.severity, first.address)]
    return placed + placeless


def _place(diagnostic: Diagnostic, style: Style) -> Iterator[str]:
    subject = diagnostic.subject
    if diagnostic.address:
        yield f"  with {one_line(diagnostic.address)}{',' if subject else ''}"
    if subject is None:
        return
    where = f"  on {one_line(subject.file.name)} line {subject.line}"
    if not subject.file.name.endswith(_QUOTABLE):
        yield where
        return
    block = _enclosing_block(subject)
    yield f"{where}, in {plain(block)}:" if block else f"{where}:"
    for number, lead, fault, rest in _quoted_lines(subject):
        if len(lead) > _MARGIN:
            lead = "..." + lead[-_MARGIN:]
        yield f"{number:4}: {plain(lead)}{style.underline(_clipped(fault))}{_clipped(rest)}"
    if diagnostic.values:
        yield style.dim("    ├────────────────")
    for name, statement in diagnostic.values:
        yield f"    {style.dim('│')} {style.bold(one_line(name))} {one_line(statement)}"


def _clipped(text: str) -> str:
    return plain(text if len(text) <= _MARGIN else text[:_MARGIN] + "...")


def _quoted_lines(subject: Range) -> Iterator[tuple[int, str, str, str]]:
    """Each line's number, and its text before, in and after the range."""
    file = subject.file
    first, start = file.position(subject.start)
    last, end = file.position(max(subject.start, subject.end - 1))
    for number in range(first, min(last + 1, first + _MOST_LINES)):
        # A syntax error is found before anybody knows that its line is in an encryption block.
        text = _PASSPHRASE.sub(lambda m: m[1] + "*" * len(m[2]), file.line_text(number))
        begins = start - 1 if number == first else 0
        ends = end if number == last else len(text)
        yield number, text[:begins], text[begins:ends], text[ends:]


def _enclosing_block(subject: Range) -> str | None:
    """The header of the top-level block, found by its place in the first column."""
    for number in range(subject.line, 0, -1):
        text = subject.file.line_text(number)
        if header := _BLOCK_HEADER.match(text):
            return header[1]
        if text.startswith("}"):
            break
    return None


def diagnostic_json(diagnostic: Diagnostic) -> Json:
    entry: Json = {
        "severity": diagnostic.severity,
        "summary": plain(diagnostic.summary),
        "detail": plain(diagnostic.detail),
    }
    if diagnostic.address:
        entry["address"] = diagnostic.address
    if subject := diagnostic.subject:
        entry["range"] = {
            "filename": plain(subject.file.name),
            "start": _position(subject, subject.start),
            "end": _position(subject, subject.end),
        }
        if subject.file.name.endswith(_QUOTABLE):
            entry["snippet"] = _snippet(subject, diagnostic.values)
    return entry


def _position(subject: Range, offset: int) -> Json:
    line, column = subject.file.position(offset)
    byte = len(subject.file.text[:offset].encode(errors="replace"))
    return {"line": line, "column": column, "byte": byte}


def _snippet(subject: Range, values: Iterable[tuple[str, str]]) -> Json:
    lines = list(_quoted_lines(subject))
    code = "\n".join(lead + fault + rest for _, lead, fault, rest in lines).encode()
    return {
        "context": _enclosing_block(subject),
        "code": code.decode(),
        "start_line": subject.line,
        "highlight_start_offset": len(lines[0][1].encode()),
        "highlight_end_offset": len(code) - len(lines[-1][3].encode()),
        "values": [{"traversal": name, "statement": text} for name, text in values],
    }


def validation_json(diagnostics: Iterable[Diagnostic]) -> bytes:
    """What `validate -json` prints."""
    found = list(diagnostics)
    errors = sum(diagnostic.severity is Severity.ERROR for diagnostic in found)
    report = {
        "format_version": "1.0",
        "valid": not errors,
        "error_count": errors,
        "warning_count": len(found) - errors,
        "diagnostics": [diagnostic_json(diagnostic) for diagnostic in found],
    }
    return document(report, indent=True)
