"""Base64, URL, JSON and CSV."""

import base64
import codecs
import io
import re
import zlib
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote_plus, unquote_plus

from ordino.base.dialect import OPENTOFU
from ordino.language.functions.calling import (
    MAX_CHARACTERS,
    Anything,
    RefusalError,
    Takes,
    check_text_size,
    function,
    quote,
)
from ordino.language.functions.charsets import CODECS, decode, encode
from ordino.language.functions.shapes import MAPPINGS, SEQUENCES
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ObjectType,
    Refinements,
    Type,
    Value,
    from_json,
    is_wholly_known,
    list_of,
    object_of,
    string,
    to_json,
    unknown,
)

_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_CSV_FIELD = re.compile(r'(?:"((?:[^"]|"")*+)"|([^",\n]*+))(,|\n|\Z)')
_JSON_STARTS: dict[str, Type] = {
    '"': STRING,
    **dict.fromkeys("tf", BOOL),
    **dict.fromkeys("-.0123456789", NUMBER),
    **dict.fromkeys("{[n", DYNAMIC),
}


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """The bytes of a function's first argument."""
    text = text.replace("\r", "").replace("\n", "")
    if not _BASE64.fullmatch(text):
        raise RefusalError("the string is not in standard, padded Base64", argument=0)
    return base64.b64decode(text)


@function()
def base64encode(text: str) -> str:
    return to_base64(text.encode())


@function(unmarked_unknown_in=[OPENTOFU])
def base64decode(encoded: str) -> str:
    try:
        return from_base64(encoded).decode()
    except UnicodeDecodeError:
        raise RefusalError(
            "the decoded bytes are not UTF-8 text; leave binary data in Base64", argument=0
        ) from None


@function()
def base64gzip(text: str) -> str:
    from ordino.language.functions.deflate import gzip

    return to_base64(gzip(text.encode()))


@function(unmarked_unknown_in=[OPENTOFU])
def base64gunzip(encoded: str) -> str:
    import gzip

    packed = from_base64(encoded)
    try:
        if not packed:
            raise EOFError
        data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error):
        raise RefusalError("the decoded bytes are not a whole gzip file", argument=0) from None
    check_text_size(len(data))
    return data.decode(errors="replace")


def _codec(name: str) -> str:
    if codec := CODECS.get(name.strip().lower()):
        return codec
    raise RefusalError(
        '{} is not a supported encoding; use an IANA name such as "UTF-16LE"',
        quote(name),
        argument=1,
    )


@function()
def textencodebase64(text: str, encoding: str) -> str:
    codec = _codec(encoding)
    if codec == "utf-16":
        return to_base64(codecs.BOM_UTF16_BE + text.encode("utf-16-be"))
    try:
        return to_base64(encode(text, codec)) if text else ""
    except UnicodeEncodeError:
        raise RefusalError("the encoding lacks a character of this string", argument=0) from None


@function()
def textdecodebase64(encoded: str, encoding: str) -> str:
    codec, data = _codec(encoding), from_base64(encoded)
    if codec == "utf-16" and not data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        codec = "utf-16-be"
    text = decode(data, codec)
    if "\ufffd" in text:
        raise RefusalError("the decoded bytes are not text in this encoding", argument=0)
    return text


@function()
def urlencode(text: str) -> str:
    return quote_plus(text)


@function()
def urldecode(text: str) -> str:
    if re.search("%(?![0-9A-Fa-f]{2})", text):
        raise RefusalError("two hexadecimal digits must follow each percent sign", argument=0)
    return unquote_plus(text)


@function(returns=STRING)
def jsonencode(value: Anything) -> Value:
    if is_wholly_known(value):
        try:
            return string(to_json(value).decode())
        except ValueError:
            raise RefusalError("infinity has no JSON form", argument=0) from None
    return unknown_text(value)


def unknown_text(value: Value) -> Value:
    """The JSON or HCL for a value that is not wholly known. Its type may tell how that starts."""
    prefix = ""
    if value.is_known or value.data.refinements.not_null:
        if isinstance(value.type, MAPPINGS + SEQUENCES):
            prefix = "{" if isinstance(value.type, MAPPINGS) else "["
        elif value.type is STRING:
            prefix = '"'
    return unknown(STRING, value, refinements=Refinements(prefix=prefix))


@function(nullable=True)
def jsondecode(text: Annotated[Value, STRING, Takes.UNKNOWN]) -> Value:
    if not text.is_known:
        start = text.data.refinements.prefix.strip()[:1]
        if start and start not in _JSON_STARTS:
            raise RefusalError("JSON cannot start with {}", quote(start), argument=0)
        return unknown(_JSON_STARTS.get(start, DYNAMIC), text)
    try:
        return from_json(text.data)
    except ValueError as failure:
        raise RefusalError("the string is not valid JSON: {}", failure, argument=0) from None


def _csv_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line. Python's `csv` would let a stray quotation mark pass."""
    text = text.replace("\r\n", "\n").removesuffix("\r")
    position, line = 0, 1
    while position < len(text):
        start, row, separator = position, [], ","
        while separator == ",":
            field = _CSV_FIELD.match(text, position)
            if field is None:
                raise RefusalError(
                    f"line {line} of the CSV has a stray or unclosed quotation mark", argument=0
                )
            quoted, bare, separator = field.groups()
            row.append(bare if quoted is None else quoted.replace('""', '"'))
            position = field.end()
        if text[start] != "\n":
            yield line, row
        line += text.count("\n", start, position)


@function()
def csvdecode(text: str) -> Value:
    rows = _csv_rows(text)
    _, names = next(rows, (0, []))
    if not names or len(set(names)) < len(names):
        raise RefusalError("the CSV must start with a line of distinct column names", argument=0)
    records = []
    for line, row in rows:
        if len(row) != len(names):
            raise RefusalError(
                f"line {line} of the CSV has {len(row)} fields, but its header has {len(names)}",
                argument=0,
            )
        records.append(object_of(dict(zip(names, map(string, row), strict=True))))
    return list_of(ObjectType(dict.fromkeys(names, STRING)), records)
