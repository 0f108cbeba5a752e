"""Mistakes in an encryption block, and damage to what it wrote."""

import json

import pytest
from support.encrypted import CLEAR, PHRASE, USUAL, encrypt, method, uses
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.external.backends import StatePaths
from ordino.external.state import State, dump_state
from ordino.operations.project import Project
from ordino.output.problems import render_diagnostics
from ordino.output.style import Style

STATE = dump_state(State(lineage="l", serial=3))
ON = uses("state", "a")


def cipher(project, **environment):
    root = root_at(project.path, **environment)
    return Project(root, ".", Diagnostics(), StatePaths()).encryption.state


def refusal(action):
    with pytest.raises(DiagnosticError) as caught:
        action()
    return " ".join(render_diagnostics(caught.value.diagnostics, Style()).split())


def pbkdf2(more):
    return method("a", settings=f'passphrase = "{PHRASE}"\n{more}') + ON


def external(command):
    return method("a", "external", f"command = {json.dumps(command)}") + ON


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (method("a", settings='passphrase = "short"') + ON, "at least 16 characters"),
        (method("a", settings="iterations = 300000") + ON, 'either "passphrase" or "chain"'),
        (pbkdf2("iterations = 1000"), "at least 200000 iterations"),
        (pbkdf2("iterations = 200000\nkey_length = 20"), "16, 24 or 32 bytes"),
        (pbkdf2('hash_function = "md5"'), '"sha256" or "sha512"'),
        (pbkdf2("iteration = 1"), 'Did you mean "iterations"'),
        (pbkdf2("chain = key_provider.pbkdf2.a"), "computed from itself"),
        (pbkdf2("chain = key_provider.pbkdf2.b"), "undeclared key_provider"),
        (pbkdf2("chain = key_provider.pbkdf2"), "key_provider.TYPE.NAME"),
        (pbkdf2("key_length = terraform_data.a.id"), "cannot feed it"),
        (pbkdf2("key_length = var.nope"), "cannot feed it"),
        (method("a", "pbkdf") + ON, 'Did you mean "pbkdf2"'),
        (method("a", "aws_kms", 'key_spec = "AES_256"') + ON, 'needs "kms_key_id"'),
        (method("a", "openbao", 'key_name = "k"\nkey_length = 3') + ON, "16, 32 or 64"),
        (external(["./absent", PHRASE]), "./absent could not be started"),
        (external(["sh", "-c", "echo why >&2; exit 3"]), "exited with 3. It said: why"),
        (external(["echo", PHRASE]), "did not answer in version 1"),
        (f'method "aes_gcm" "a" {{ keys = "{PHRASE}" }}\n{ON}', 'needs "keys" to be'),
        ('method "aes_gcm" "a" {}\n' + ON, 'needs "keys"'),
        (ON, "undeclared method"),
        ('state { method = "a" }', "Write method.TYPE.NAME"),
        ("state { enforced = true }", "names no method"),
        (method("a") + CLEAR + uses("state", "a", "clear", "enforced = true"), "is forbidden"),
        (USUAL + ON, "Duplicate state block"),
        (USUAL + method("a"), "Duplicate key_provider block"),
        (f'key_provider "pbkdf2" "a" "b" {{ passphrase = "{PHRASE}" }}', "Extraneous label"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_without_the_passphrase(project, text, said):
    told = refusal(lambda: cipher(encrypt(project, text)).prepare())
    assert said in told and "encryption.tf:" in told and PHRASE not in told


@pytest.mark.parametrize("value", [f'"{PHRASE}', f'"{PHRASE}" x', f'"\\"{PHRASE}",'])
def test_a_syntax_error_does_not_show_the_passphrase(project, value):
    text = method("a", settings=f"passphrase = {value}")
    assert PHRASE not in refusal(lambda: cipher(project, TF_ENCRYPTION=text))
    told = refusal(lambda: cipher(encrypt(project, text)))
    assert "encryption.tf line" in told and PHRASE not in told


def test_the_environment_cannot_lift_enforced(project):
    encrypt(project, "state { enforced = true }")
    lifted = CLEAR + uses("state", "clear", more="enforced = false")
    assert "is forbidden" in refusal(lambda: cipher(project, TF_ENCRYPTION=lifted))


def test_files_as_people_save_them_and_damaged_ones(project):
    own = cipher(project, TF_ENCRYPTION="\ufeff" + USUAL.replace("\n", "\r\n").rstrip())
    stored = json.loads(own.encrypt_state(STATE))
    resaved = b"\xef\xbb\xbf" + json.dumps(stored, indent=2).replace("\n", "\r\n").encode()
    assert own.open(resaved, "S") == (STATE, False)
    for change, said in [
        ({"serial": 4}, "serial or lineage"),
        ({"encrypted_data": "A" * 8 + stored["encrypted_data"][8:]}, "data is damaged"),
        ({"encrypted_data": ""}, "data is damaged"),
        ({"encrypted_data": 3}, "damaged"),
        ({"encryption_version": "v1"}, "Upgrade Ordino"),
        ({"meta": None}, "came from no key provider"),
        ({"meta": {"key_provider.pbkdf2.a": "e30="}}, "not from this type"),
        ({"meta": {"key_provider.pbkdf2.b": "e30="}}, "encrypted_metadata_alias"),
    ]:
        damaged = json.dumps(stored | change).encode()
        assert said in refusal(lambda: own.open(damaged, "S"))  # noqa: B023
