"""What a user is told to do: paragraphs, with the configuration and the commands to paste."""

import shlex

from msgspec import Struct


class Snippet(Struct, frozen=True):
    """Lines of a file."""

    text: str


class Command(Struct, frozen=True):
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        """Quoted for a shell, since an address may hold any character."""
        return shlex.join(self.words)


Advice = tuple[str | Snippet | Command, ...]
"""A plain string is a paragraph."""


def command(*words: object) -> Command:
    return Command(tuple(map(str, words)))


def advice_text(advice: Advice) -> str:
    """As JSON and saved plans have it: a paragraph is one line, and code is indented."""
    return "\n".join(
        part if isinstance(part, str) else "\n".join(f"  {line}" for line in part.text.splitlines())
        for part in advice
    )
