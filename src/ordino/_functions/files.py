"""Paths, and the files at them."""

import io
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ordino._dialect import OPENTOFU
from ordino._functions.calling import Environment, RefusalError, function, quote
from ordino._functions.encodings import to_base64
from ordino._functions.globs import glob
from ordino._values import STRING, SetType, Value, set_of, string

_LARGEST_MIB = 64


def _contents(path: str) -> bytes:
    with opened(path) as stream:
        if os.fstat(stream.fileno()).st_size > _LARGEST_MIB << 20:
            raise RefusalError(f"the file is larger than {_LARGEST_MIB} MiB", argument=0)
        return stream.read()


def _clean(path: str) -> str:
    """Without `.`, `..` and repeated slashes, of which `normpath` would keep a leading pair."""
    return posixpath.normpath(path).replace("//", "/")


def _as_text(path: str) -> str:
    """A name from the system, which need not be UTF-8."""
    return os.fsencode(path).decode(errors="replace")


@function()
def basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or path[:1] or "."


@function()
def dirname(path: str) -> str:
    return _clean(posixpath.dirname(path))


@function()
def abspath(path: str) -> str:
    return _as_text(_clean(posixpath.join(Path.cwd(), path)))


@function()
def pathexpand(path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/", "\\"):
        raise RefusalError("only your own home directory can be expanded, as ~/", argument=0)
    return _as_text(_clean(f"{Path.home()}/{path[1:]}"))


def _located(path: str) -> Path:
    if "\0" in path:
        raise RefusalError("a path cannot hold a zero byte", argument=0)
    return Path(_clean(pathexpand(path)))


def _unreadable(path: str, failure: OSError) -> RefusalError:
    return RefusalError(f"{{}} cannot be read: {failure.strerror}", quote(path), argument=0)


@contextmanager
def opened(path: str) -> Iterator[io.BufferedReader]:
    """The file that a function's first argument names."""
    try:
        with _located(path).open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise RefusalError(
            "there is no file at {}. Functions read files while planning, so if a resource makes"
            " this one, use an attribute of that resource instead",
            quote(path),
            argument=0,
        ) from None
    except OSError as failure:
        raise _unreadable(path, failure) from None


@function(unmarked_unknown_in=[OPENTOFU])
def file(path: str) -> str:
    data = _contents(path)
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise RefusalError(
            "{} is not UTF-8 text; filebase64 and filesha256 take any file", quote(path), argument=0
        ) from None


@function(unmarked_unknown_in=[OPENTOFU])
def filebase64(path: str) -> str:
    return to_base64(_contents(path))


@function(unmarked_unknown_in=[OPENTOFU])
def fileexists(path: str) -> bool:
    try:
        mode = _located(path).stat().st_mode
    except FileNotFoundError:
        return False
    except OSError as failure:
        raise _unreadable(path, failure) from None
    if not stat.S_ISREG(mode):
        kind = "a directory" if stat.S_ISDIR(mode) else "a device, pipe or socket"
        raise RefusalError(f"{{}} is {kind}, not a file", quote(path), argument=0)
    return True


@function(returns=SetType(STRING), unmarked_unknown_in=[OPENTOFU])
def fileset(environment: Environment, directory: str, pattern: str) -> Value:
    if "\0" in directory + pattern:
        raise RefusalError("a path cannot hold a zero byte")
    if environment.dialect != OPENTOFU:
        pattern = pattern.replace("[!", "[\\!")  # Terraform negates a class only with ^.
    directory = _clean(directory)
    names = []
    for path in glob(_clean(f"{directory}/{pattern}")):
        try:
            if stat.S_ISREG(Path(path).stat().st_mode):
                names.append(string(_as_text(posixpath.relpath(path, directory))))
        except OSError as failure:
            if os.path.lexists(path):
                message = f"the match {{}} cannot be read: {failure.strerror}"
                raise RefusalError(message, quote(_as_text(path))) from None
    return set_of(STRING, names)
