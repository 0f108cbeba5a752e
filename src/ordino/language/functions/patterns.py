"""Regular expressions, in RE2's syntax. Matching is on UTF-8, which spares converting offsets."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ordino.language.functions.calling import RefusalError, check_text_size, function, quote
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ListType,
    ObjectType,
    TupleType,
    Type,
    Value,
    list_of,
    null,
    object_of,
    string,
    tuple_of,
)

# The parts of a pattern in which a parenthesis means nothing, and those that open a group.
_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|\Z) | \\[pP]\{[^}]*\} | \\. | \[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^]])*+\]"
    r"| (?P<group> \((?!\?) | \(\?P?<(?P<name>[^>]*)> )",
    re.VERBOSE | re.DOTALL,
)
_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
_PROPERTY = re.compile(r"\\Q.*?(?:\\E|\Z)|(\\[pP]\{\^?)([\w -]+)\}|\\.", re.DOTALL)
_CATEGORY_NAMES = """
    L:Letter Lu:UppercaseLetter Ll:LowercaseLetter Lt:TitlecaseLetter Lm:ModifierLetter
    Lo:OtherLetter M:Mark M:CombiningMark Mn:NonspacingMark Mc:SpacingMark Me:EnclosingMark
    N:Number Nd:DecimalNumber Nd:digit Nl:LetterNumber No:OtherNumber P:Punctuation P:punct
    Pc:ConnectorPunctuation Pd:DashPunctuation Ps:OpenPunctuation Pe:ClosePunctuation
    Pi:InitialPunctuation Pf:FinalPunctuation Po:OtherPunctuation S:Symbol Sm:MathSymbol
    Sc:CurrencySymbol Sk:ModifierSymbol So:OtherSymbol Z:Separator Zs:SpaceSeparator
    Zl:LineSeparator Zp:ParagraphSeparator C:Other Cc:Control Cc:cntrl Cf:Format Co:PrivateUse
"""
_CATEGORIES = {name.lower(): code for code, name in re.findall(r"(\w+):(\w+)", _CATEGORY_NAMES)}


def _respelled(escape: re.Match[str]) -> str:
    """Terraform takes a Unicode class in any case and by its long name, but RE2 does not."""
    if not escape[1]:
        return escape[0]
    return (
        f"{escape[1]}{_CATEGORIES.get(re.sub('[-_ ]', '', escape[2].lower()), escape[2].title())}}}"
    )


def _with_ascii_class(token: re.Match[str]) -> str:
    """RE2 knows `\\p{ASCII}` only as `[:ascii:]`, which must stand between brackets."""

    def posix(escape: re.Match[str]) -> str:
        if (escape[2] or "").lower() != "ascii":
            return escape[0]
        is_negated = ("P" in escape[1]) != ("^" in escape[1])
        name = f"[:{'^' * is_negated}ascii:]"
        return name if token[0].startswith("[") else f"[{name}]"

    return _PROPERTY.sub(posix, token[0])


class _Pattern:
    def __init__(self, source: str, argument: int) -> None:
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = 128 << 20
        respelled = _PROPERTY.sub(_respelled, _TOKEN.sub(_with_ascii_class, source))
        try:
            self._compiled = re2.compile(respelled.encode(), options)
        except re2.error as failure:
            reason = failure.args[0].decode(errors="replace")
            raise RefusalError("the pattern is not valid: {}", reason, argument=argument) from None
        tokens = list(_TOKEN.finditer(source))
        # RE2 itself lists a repeated name only once.
        self.names = [token["name"] or "" for token in tokens if token["group"]]
        if any(token[0] == r"\C" for token in tokens) or not "".join(self.names).isascii():
            raise RefusalError(
                "a pattern may not use \\C, and its group names must be ASCII", argument=argument
            )

    def matches(self, data: bytes) -> Iterator[Any]:
        """Unlike Python's, these include no empty match that touches the one before."""
        position, previous_end = 0, -1
        while position <= len(data) and (match := self._compiled.search(data, position)):
            start, position = match.span()
            inside_character = data[start : start + 1] and data[start] & 0xC0 == 0x80
            if position > start or not (start == previous_end or inside_character):
                yield match
            previous_end = position
            position += position == start

    def result_type(self) -> Type:
        if not self.names:
            return STRING
        if all(self.names):
            return ObjectType(dict.fromkeys(self.names, STRING))
        if any(self.names):
            raise RefusalError("either every group must have a name, or none", argument=0)
        return TupleType((STRING,) * len(self.names))

    def result(self, match: Any) -> Value:
        if not self.names:
            return string(match[0].decode())
        groups = [
            null(STRING) if part is None else string(part.decode()) for part in match.groups()
        ]
        if self.names[0]:
            return object_of(dict(zip(self.names, groups, strict=True)))
        return tuple_of(groups)

    def expand(self, template: str, match: Any) -> bytes:
        """Fill in `$1`, `$name` and `${name}`. A group that does not exist is empty."""

        def group(reference: re.Match[str]) -> str:
            if reference[0] == "$$":
                return "$"
            name = reference[1] or reference[2]
            labels = enumerate(("", *self.names))
            parts = (match[n] for n, label in labels if name in (label, str(n)))
            return next((part.decode() for part in parts if part is not None), "")

        return _REFERENCE.sub(group, template).encode()


_pattern = lru_cache(maxsize=256)(_Pattern)


def _match_type(pattern: Value, _text: Value) -> Type:
    return _pattern(pattern.data, 0).result_type() if pattern.is_known else DYNAMIC


@function(returns=_match_type)
def regex(pattern: str, text: str) -> Value:
    compiled = _pattern(pattern, 0)
    for match in compiled.matches(text.encode()):
        return compiled.result(match)
    raise RefusalError("the pattern {} matches no part of the string", quote(pattern), argument=0)


@function(returns=lambda pattern, text: ListType(_match_type(pattern, text)))
def regexall(pattern: str, text: str) -> Value:
    compiled = _pattern(pattern, 0)
    results = [compiled.result(match) for match in compiled.matches(text.encode())]
    return list_of(compiled.result_type(), results)


@function()
def replace(text: str, search: str, replacement: str) -> str:
    if len(search) < 2 or not search[0] == search[-1] == "/":
        check_text_size(text.count(search) * len(replacement))
        return text.replace(search, replacement)
    compiled, data = _pattern(search[1:-1], 1), text.encode()
    result, copied = bytearray(), 0
    for match in compiled.matches(data):
        result += data[copied : match.start()] + compiled.expand(replacement, match)
        copied = match.end()
        check_text_size(len(result))
    return (result + data[copied:]).decode()
