"""Paths, and the files at them."""

import io
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ordino.base.dialect import OPENTOFU
from ordino.base.root import Root
from ordino.language.functions.calling import Environment, RefusalError, function, quote
from ordino.language.functions.encodings import to_base64
from ordino.language.functions.globs import glob
from ordino.language.values import STRING, SetType, Value, set_of, string

_LARGEST_MIB = 64


def _contents(root: Root, path: str) -> bytes:
    with opened(root, path) as stream:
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
def abspath(environment: Environment, path: str) -> str:
    return _as_text(_clean(posixpath.join(environment.root.directory.resolve(), path)))


@function()
def pathexpand(environment: Environment, path: str) -> str:
    return _expanded(environment.root, path)


def _expanded(root: Root, path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/", "\\"):
        raise RefusalError("only your own home directory can be expanded, as ~/", argument=0)
    return _as_text(_clean(f"{root.home}/{path[1:]}"))


def _located(root: Root, path: str) -> Path:
    if "\0" in path:
        raise RefusalError("a path cannot hold a zero byte", argument=0)
    return root.path(_clean(_expanded(root, path)))


def _unreadable(path: str, failure: OSError) -> RefusalError:
    return RefusalError(f"{{}} cannot be read: {failure.strerror}", quote(path), argument=0)


@contextmanager
def opened(root: Root, path: str) -> Iterator[io.BufferedReader]:
    """The file that a function's first argument names."""
    try:
        with _located(root, path).open("rb") as stream:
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
def file(environment: Environment, path: str) -> str:
    data = _contents(environment.root, path)
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise RefusalError(
            "{} is not UTF-8 text; filebase64 and filesha256 take any file", quote(path), argument=0
        ) from None


@function(unmarked_unknown_in=[OPENTOFU])
def filebase64(environment: Environment, path: str) -> str:
    return to_base64(_contents(environment.root, path))


@function(unmarked_unknown_in=[OPENTOFU])
def fileexists(environment: Environment, path: str) -> bool:
    try:
        mode = _located(environment.root, path).stat().st_mode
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
    if not environment.behaviour.negates_classes_with_bang:
        pattern = pattern.replace("[!", "[\\!")
    root, directory = environment.root, _clean(directory)
    names = []
    for path in glob(root.directory, _clean(f"{directory}/{pattern}")):
        try:
            if stat.S_ISREG(root.path(path).stat().st_mode):
                name = posixpath.relpath(root.path(path), root.path(directory))
                names.append(string(_as_text(name)))
        except OSError as failure:
            if os.path.lexists(root.path(path)):
                message = f"the match {{}} cannot be read: {failure.strerror}"
                raise RefusalError(message, quote(_as_text(path))) from None
    return set_of(STRING, names)
