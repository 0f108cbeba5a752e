"""Text as the characters that a reader sees."""

from collections.abc import Callable, Sequence
from functools import cache

_NEVER_JOINED = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'"


@cache
def _splitter() -> Callable[[str], list[str]]:
    import regex

    # Unicode 15.0's clusters, as Terraform and OpenTofu have them. `\X` follows a later edition,
    # which joins Indic conjuncts.
    cluster = r"""
        \r\n | [\r\n\p{GCB=Control}]
        | \p{GCB=Prepend}*
          (?: \p{GCB=L}* (?: \p{GCB=V}+ | \p{GCB=LV} \p{GCB=V}* | \p{GCB=LVT} ) \p{GCB=T}*
            | \p{GCB=L}+ | \p{GCB=T}+
            | \p{GCB=RI}{2}
            | \p{ExtPict} (?: \p{GCB=Extend}* \p{GCB=ZWJ} \p{ExtPict} )*
            | [^\r\n\p{GCB=Control}] )
          [\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*
    """
    return regex.compile(cluster, regex.VERBOSE).findall


def graphemes(text: str) -> Sequence[str]:
    if not text.isascii():
        return _splitter()(text)
    if "\r\n" not in text:
        return text
    return [c for line in text.split("\r\n") for c in (*line, "\r\n")][:-1]


def settled_prefix(text: str) -> str:
    """The part that stays as it is whatever follows, since an accent may join the last letter."""
    return text if text[-1:] in _NEVER_JOINED else "".join(graphemes(text)[:-1])
