"""Any input to a parser gives a result or a diagnostic. ORDINO_TEST_ROUNDS makes the run longer."""

import os
import random
import re
import sys
import zlib
from contextlib import suppress

import pytest
from support.project import Project
from support.roots import HERE, root_at

from ordino.base import addresses
from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.base.system.recursion import allow_deep_expressions
from ordino.external.backends import read_record
from ordino.external.state import dump_state, open_store, parse_state
from ordino.language.hcl import parse_file, parse_template
from ordino.operations.planfile.plan_file import parse_plan

ROUNDS = int(os.environ.get("ORDINO_TEST_ROUNDS", 1000))
CONFIGURATION = r"""
variable "v" {
  default   = { a = [1, 2.5e3, "\u00e9${"x"}"], b = null }
  sensitive = true
}
resource "terraform_data" "a" {
  for_each = { for k in ["x", "y"] : k => k if k != "z" }
  input    = var.v
  provisioner "local-exec" { command = "cp .*.journal journal; cp terraform.tfstate then" }
}
resource "terraform_data" "b" {
  count = 1
  input = <<-T
    %{for k, v in terraform_data.a~} ${k}: ${v.id} %{endfor}
  T
}
output "o" { value = terraform_data.b[*].id }
"""
TOKENS = [
    *(bytes([byte]) for byte in b'[]{}()"\\.,:$%~*-\n\0\xff\xc0\xc2\x90\x80'),
    *(b"null", b"-1", b"1e999", b"9" * 5000, b"[]", b"{}", b'""', b"true", b"\\ud800", b"${"),
    *(b"[" * 3000, "²é\u202e".encode(), b"\xef\xbb\xbf", b"module.", b"data."),
]


@pytest.fixture(autouse=True)
def as_deep_as_the_command():
    before = sys.getrecursionlimit()
    allow_deep_expressions()
    yield
    sys.setrecursionlimit(before)


def mutations(data):
    dice = random.Random(len(data))
    words = [match.span() for match in re.finditer(rb'"[^"]*"|\w+', data)]
    for _ in range(ROUNDS):
        mutant = bytearray(data)
        for _ in range(dice.choice([1, 1, 1, 2, 5])):
            start, other = dice.randrange(len(data)), slice(*dice.choice(words))
            start, end = dice.choice(
                [(start, start + dice.choice([0, 1, 1, 9])), dice.choice(words)]
            )
            mutant[start:end] = dice.choice(
                [b"", dice.randbytes(1), dice.choice(TOKENS), data[other]]
            )
        yield bytes(mutant)


def survives(parse, data):
    parse(data)
    for mutant in mutations(data):
        with suppress(DiagnosticError):
            parse(mutant)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("samples")).write(CONFIGURATION)
    project.apply()
    project.ordino("plan", "-out=plan", '-replace=terraform_data.a["x"]')
    project.apply("plan")
    return project


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (addresses.parse_instance, 'module.a["k\\n"].module.b[0].data.t.n["x"]'),
        (addresses.parse_target, "module.a[1].t.n[2]"),
        (addresses.parse_module, 'module.a["k"].module.b'),
        (addresses.parse_block, "module.a.data.t.n"),
        (addresses.parse_provider, 'module.a.provider["example.com/a/b"].c'),
        (lambda text: parse_file(SourceFile("a.tf", text)), CONFIGURATION),
        (lambda text: parse_file(SourceFile("a.tf.json", text)), '{"a": [1e3, {"b": "${c}"}]}'),
        (
            lambda text: parse_template(SourceFile("t", text)),
            "%{if a}${b[0]~} %{else}$${c}%{endif}",
        ),
    ],
    ids=["instance", "target", "module", "block", "provider", "hcl", "json", "template"],
)
def test_text(parse, text):
    survives(lambda data: parse(data.decode(errors="replace")), text.encode())


def test_state(samples):
    data = b"".join((samples / "terraform.tfstate").read_bytes().split())
    survives(lambda data: dump_state(parse_state(data, "state")), data)


def test_journal(samples, tmp_path):
    (tmp_path / "state").write_bytes((samples / "then").read_bytes())
    store = open_store(root_at(tmp_path), "local", {"path": str(tmp_path / "state")})

    def replay(data):
        store.journal_file.path.write_bytes(data)
        dump_state(store.read())

    survives(replay, (samples / "journal").read_bytes())


def test_backend_record(tmp_path):
    def read(data):
        (tmp_path / "terraform.tfstate").write_bytes(data)
        return (record := read_record(tmp_path)) and record.is_for("s3", record.settings)

    config = b'{"key":"k","encrypt":true,"max_retries":1,"assume_role":{"tags":{"a":"b"}}}'
    survives(read, b'{"version":3,"backend":{"type":"s3","config":%s,"hash":1}}' % config)


def test_plan(samples):
    header, _, body = (samples / "plan").read_bytes().partition(b"\n")
    survives(
        lambda data: parse_plan(HERE, header + b"\n" + zlib.compress(data, 0), "plan"),
        zlib.decompress(body),
    )


def test_a_plan_whose_schema_has_a_number_for_a_map(samples):
    header, _, body = (samples / "plan").read_bytes().partition(b"\n")
    damaged = zlib.decompress(body).replace(b"\xa6blocks\x80", b"\xa6blocks\x01")
    with pytest.raises(DiagnosticError, match="is damaged"):
        parse_plan(HERE, header + b"\n" + zlib.compress(damaged), "plan")
