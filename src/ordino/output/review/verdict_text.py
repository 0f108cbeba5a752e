"""A verdict in words."""

from ordino.hazards import Status, Verdict
from ordino.output.style import Style, counted, one_line


def headline(verdict: Verdict) -> str:
    """For Markdown, SARIF and HTML: "1 error, 2 repaired"."""
    grave, settled = _open(verdict), _settled(verdict)
    if verdict.unread:
        grave.append(f"{counted(verdict.unread, 'plan')} could not be checked")
    if verdict.failed:
        grave.append(f"{counted(verdict.failed, 'plan')} failed")
    clean = "no sign of hazards" if verdict.without_facts else "no hazards"
    grave = grave or ["no open hazards" if settled else clean]
    return ", ".join(grave + settled + _notes(verdict))


def coverage(verdict: Verdict) -> str:
    """What was not judged. Empty if all was."""
    types = ", ".join(map(one_line, verdict.unjudged_types))
    states = ", ".join(one_line(str(at)) for at in verdict.unjudged_states)
    changed = counted(verdict.without_facts, "changed object")
    sentences = [
        verdict.without_facts and f"{changed} had no facts, and could not be judged in full",
        states and "Not judged, as no root in view has the state",
    ]
    named = zip(sentences, (types, states), strict=True)
    return " ".join(f"{text}{f': {names}' * bool(names)}." for text, names in named if text)


def render_verdict(verdict: Verdict, style: Style) -> str:
    """The last line in a terminal."""
    clean = "no sign of any" if verdict.without_facts else "none"
    found = _open(verdict) + _settled(verdict)
    found = found or ["not known, as the plan failed" if verdict.failed else clean]
    counts = ", ".join(found + _notes(verdict))
    return f"{style.bold('Hazards:')} {counts}. {coverage(verdict)}".rstrip()


def _notes(verdict: Verdict) -> list[str]:
    return [counted(verdict.hazards[Status.NOTE], "note")] * bool(verdict.hazards[Status.NOTE])


def _open(verdict: Verdict) -> list[str]:
    kinds = (Status.ERROR, Status.WARNING)
    return [counted(verdict.hazards[kind], kind) for kind in kinds if verdict.hazards[kind]]


def _settled(verdict: Verdict) -> list[str]:
    kinds = (Status.REPAIRED, Status.ALLOWED)
    return [f"{verdict.hazards[kind]} {kind}" for kind in kinds if verdict.hazards[kind]]
