"""The patterns of `fileset`: `*`, `?`, `[class]`, `{this,that}`, `**`, and `\\` to escape."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ordino.language.functions.calling import RefusalError

_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\\.|[^]\\])+\]|.", re.DOTALL)
_MAX_ALTERNATIVES = 10_000


def _malformed() -> RefusalError:
    return RefusalError("the pattern has an unclosed bracket or brace, or ends in \\", argument=1)


def _alternatives(pattern: str) -> list[str]:
    """The patterns without braces that this one stands for."""
    # For each open brace: what came before it, and its finished alternatives.
    stack: list[tuple[list[str], list[str]]] = []
    current = [""]
    for token in _TOKEN.findall(pattern):
        if token == "{":
            stack.append((current, []))
            current = [""]
        elif token == "," and stack:
            stack[-1][1].extend(current)
            current = [""]
        elif token == "}" and stack:
            heads, tails = stack.pop()
            if len(heads) * len(tails + current) > _MAX_ALTERNATIVES:
                raise RefusalError("the pattern has too many alternatives", argument=1)
            current = [head + tail for head in heads for tail in tails + current]
        elif token in ("[", "\\"):
            raise _malformed()
        else:
            current = [start + token for start in current]
    if stack:
        raise _malformed()
    return current


def _class(token: str) -> str:
    negated = token[1] in "!^"
    members = re.findall(r"\\?(.)(?:-\\?(.))?", token[1 + negated : -1], re.DOTALL)
    spans = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
    return f"[{'^' * negated}{spans}]"


def _expression(segment: str) -> re.Pattern[str]:
    runs = [""]
    for token in _TOKEN.findall(segment):
        if token == "*":
            runs.append("")
        elif token.startswith("[") and len(token) > 1:
            runs[-1] += _class(token)
        else:
            runs[-1] += "." if token == "?" else re.escape(token[-1])
    # Each star but the last takes as little as it can, for good, so matching never explodes.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if runs[1:] else ""), re.DOTALL)


def _children(base: Path, directory: str) -> list[str]:
    try:
        with os.scandir(base / directory) as entries:
            return [posixpath.join(directory, entry.name) for entry in entries]
    except OSError:
        return []


def _directories(base: Path, top: str) -> Iterator[str]:
    """It and all below. Links are followed, except back to a directory above them."""
    pending: list[tuple[str, frozenset[Path]]] = [(top, frozenset())]
    while pending:
        directory, above = pending.pop()
        if os.path.isdir(path := base / directory) and (real := path.resolve()) not in above:  # noqa: PTH112
            yield directory
            pending += ((child, above | {real}) for child in _children(base, directory))


def glob(base: Path, pattern: str) -> Iterator[str]:
    """The paths from `base` that match: of any kind, perhaps repeated, perhaps not existing."""
    for alternative in _alternatives(pattern):
        paths = {"/" if alternative.startswith("/") else ""}
        segments = [segment for segment in alternative.split("/") if segment]
        for segment in segments + ["*"] * (segments[-1:] == ["**"]):
            if segment == "**":
                paths = {below for path in paths for below in _directories(base, path)}
            elif re.search(r"[*?[\\]", segment):
                matches = _expression(segment).fullmatch
                children = (child for path in paths for child in _children(base, path))
                paths = {child for child in children if matches(posixpath.basename(child))}
            else:
                paths = {posixpath.join(path, segment) for path in paths}
        yield from paths
