"""What depends on more than the arguments' values: the phase, origins, keys and the home."""

import base64
import re
import subprocess
import sys
from pathlib import Path

import bcrypt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from language.functions.harness import compute, describe

from ordino.base.diagnostics import DiagnosticError
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.values import (
    EPHEMERAL,
    STRING,
    Origin,
    OriginKind,
    is_wholly_known,
    origins_of,
    string,
    unknown_from,
)


@pytest.mark.parametrize("source", ["timestamp()", "uuid()", 'bcrypt("a")'])
def test_an_impure_function_is_the_origin_of_its_planned_result(source):
    [origin] = origins_of(compute(source))
    assert (origin.kind, origin.subject) == (OriginKind.FUNCTION, source.partition("(")[0])


def test_impure_functions_run_during_the_apply():
    assert compute('timecmp(timestamp(), "2020-01-01T00:00:00Z")', applying=True).data == 1
    first, second = (compute("uuid()", applying=True).data for _ in range(2))
    assert first != second
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", first)
    hashed = compute('bcrypt("secret", 4)', applying=True).data
    assert hashed.startswith("$2a$04$")
    assert bcrypt.checkpw(b"secret", hashed.encode())


@pytest.mark.parametrize("applying", [False, True])
def test_plantimestamp_is_that_of_the_plan(applying):
    assert compute("plantimestamp()", applying=applying).data == "2031-02-03T04:05:06Z"


@pytest.mark.parametrize("dialect", [OPENTOFU, TERRAFORM], ids=lambda d: d.name)
def test_every_unknown_result_has_the_origin_of_its_argument(dialect):
    origin = Origin(OriginKind.ATTRIBUTE, "a.b", "id")
    for source in [
        *("upper(x)", 'join("", [x])', 'format("%s", x)', 'formatlist("%s", [x])', "length(x)"),
        *("tostring(x)", "jsonencode([x])", "jsondecode(x)", "yamlencode([x])", "sort([x])"),
        *("lookup({}, x, 1)", "zipmap([x], [1])", 'coalesce("", x)', 'contains([x], "a")'),
        *('flatten([split("", x)])', "merge(jsondecode(x))", 'setproduct(split("", x), [1])'),
        *("sum([x])", "alltrue([x])", "issensitive(x)", 'templatefile("t/hello", {name = x})'),
    ]:
        result = compute(source, dialect, x=unknown_from(STRING, origin))
        assert not is_wholly_known(result), source
        assert origins_of(result) == {origin}, source


def test_ephemeral_values_stay_so_until_made_null():
    token = string("a").marked(EPHEMERAL)
    assert compute("nonsensitive(sensitive(upper(token)))", token=token).marks == EPHEMERAL
    blanked = compute("ephemeralasnull({a = token, b = 1})", token=token)
    assert describe(blanked) == "{a: null(string), b: 1}"


def test_the_home_directory_is_expanded(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd() / "d"))
    assert compute('file("~/b.txt")').data == "b"
    assert compute('pathexpand("~/e/../x") == abspath("d/x")').data is True


@pytest.mark.parametrize("form", ["TraditionalOpenSSL", "PKCS8", "OpenSSH"])
def test_rsadecrypt(form):
    def decrypt(key):
        layout = getattr(serialization.PrivateFormat, form)
        pem = key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption())
        return compute("rsadecrypt(data, key)", data=data, key=string(pem.decode())).data

    right, wrong = (rsa.generate_private_key(65537, size) for size in (1024, 2048))
    sealed = right.public_key().encrypt("é".encode(), padding.PKCS1v15())
    data = string(base64.b64encode(sealed).decode())
    assert decrypt(right) == "é"
    with pytest.raises(DiagnosticError, match="not made for this key"):
        decrypt(wrong)


def test_common_calls_import_no_heavy_library():
    script = """if True:
        import pathlib, sys
        from ordino.base.dialect import OPENTOFU
        from ordino.base.root import Root
        from ordino.language.functions import Environment, library
        from ordino.language.values import from_python
        functions = library(Environment(Root(pathlib.Path(), {}), OPENTOFU, "", False))
        for name, *arguments in [
            ("length", "a\\r\\nb"), ("format", "%5s%03d", "a", 1), ("replace", "a", "a", "b"),
            ("md5", "a"), ("range", 3), ("jsonencode", [1]), ("templatestring", "a", {}),
        ]:
            functions[name].call([from_python(argument) for argument in arguments])
        print(*sys.modules)
    """
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "ordino.language.functions.format_verbs" in loaded
    assert not loaded & {"regex", "re2", "yaml", "gmpy2", "bcrypt", "cryptography"}
