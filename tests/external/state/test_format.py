import json
import random

import pytest

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import State, decode_sensitive, dump_state, encode_sensitive, parse_state
from ordino.language.values import SENSITIVE, STRING, from_python, list_of, map_of, string

PROVIDER = 'provider["registry.opentofu.org/hashicorp/null"]'


def document(instance=None, resource=None, **top):
    instances = [{"schema_version": 0, "attributes": {"id": "1"}} | (instance or {})]
    row = {"mode": "managed", "type": "t", "name": "n", "provider": PROVIDER}
    resources = [row | {"instances": instances} | (resource or {})]
    fields = {"version": 4, "serial": 3, "lineage": "l", "outputs": {}, "resources": resources}
    return json.dumps(fields | top, indent=2).encode()


def rewritten(data):
    return dump_state(parse_state(data, "state"))


def test_unknown_fields_survive_at_every_level():
    data = document(
        {"skip_destroy": True},
        {"each": "list"},
        future={"a": [1]},
        outputs={"o": {"value": 1, "type": "number", "deprecated": "use p"}},
    )
    result = json.loads(rewritten(data))
    assert result["future"] == {"a": [1]}
    assert result["outputs"]["o"]["deprecated"] == "use p"
    assert result["resources"][0]["each"] == "list"
    assert result["resources"][0]["instances"][0]["skip_destroy"] is True


@pytest.mark.parametrize("number", [b"0.1234567890123456789012345678901", b"1" + b"0" * 30 + b"1"])
def test_numbers_are_exact(number):
    outputs = {"o": {"value": 777, "type": "number"}}
    data = document({"attributes": {"n": 777}}, outputs=outputs, other=777)
    assert rewritten(data.replace(b"777", number)).count(number) == 3


def test_flat_attributes_stay_flat():
    data = document(resource={"instances": [{"attributes_flat": {"b": "2", "a.#": "0"}}]})
    [instance] = json.loads(rewritten(data))["resources"][0]["instances"]
    assert instance["attributes_flat"] == {"a.#": "0", "b": "2"}
    assert "attributes" not in instance


def test_an_instance_keeps_its_own_provider_instance():
    keyed = f'{PROVIDER}.region["eu"]'
    data = document({"provider": keyed}, {"provider": None})
    [stored] = parse_state(data, "state").objects.values()
    assert stored.provider.alias == "region"
    [row] = json.loads(rewritten(data))["resources"]
    assert "provider" not in row
    assert row["instances"][0]["provider"] == keyed


def test_objects_are_written_in_the_references_order(make):
    wanted = [
        "data.z.a",
        "a.a",
        "a.a#0000000a",
        "a.a[2]",
        "a.a[10]",
        'a.a["10"]',
        'a.a["2"]',
        "module.a.module.b.a.a",
        "module.a[10].a.a",
        "module.a[2].a.a",
    ]
    state = make.state(*random.Random(1).sample(wanted, len(wanted)))
    again = parse_state(dump_state(state), "state")
    assert list(again.objects) == list(map(make.address, wanted))
    assert again == state


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: json.dumps(json.loads(data), separators=(",", ":")).encode(),
    ],
)
def test_how_the_file_was_saved_does_not_matter(save):
    assert parse_state(save(document()), "state") == parse_state(document(), "state")


def test_an_empty_file_is_an_empty_state():
    assert parse_state(b"", "state") == State()


TWICE = {"instances": [{"index_key": 1}, {"index_key": 1}]}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (document()[:-20], "ends before"),
        (b'{\n"version": 4,\n<<<<<<< hunter2\n}', "not valid JSON at line 3"),
        (document().decode().encode("utf-16"), "UTF-16"),
        # Since Python 3.14 the limit is the size of the stack, which holds 100,000 levels.
        (b"[" * 5_000_000, "nested too deeply"),
        (b"[]", "Expected `object`"),
        (b"{}", 'no "version"'),
        (document(version=5, terraform_version="2.0.0"), "format 5 (from version 2.0.0)"),
        (document(version=3), "Terraform 0.13"),
        (b'{"encrypted_data": "aGk=", "encryption_version": "v0"}', "is encrypted"),
        (document(serial=-1), "serial"),
        (document({"status": "odd"}), "status"),
        (document({"deposed": "1"}), "deposed"),
        (document({"private": "*"}), "private"),
        (document({"dependencies": ["?"]}), '"?" is not the address'),
        (document({"sensitive_attributes": [[{"type": "odd"}]]}), "sensitive_attributes of t.n"),
        (document(resource=TWICE), "t.n[1] twice"),
        (document(resource={"provider": None}), "no provider"),
        (document(resource={"provider": "provider.aws"}), "Terraform 0.13"),
        (document(outputs={"o": {"value": "hunter2", "type": "number"}}), "output 'o'"),
        (document(outputs={"o": {"value": 1, "type": ["odd"]}}), "output 'o'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_state_is_explained(data, words):
    with pytest.raises(DiagnosticError) as caught:
        parse_state(data, "my.tfstate")
    assert words in str(caught.value)
    assert "my.tfstate" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_any_damage_gives_a_state_or_a_message():
    extras = {"index_key": "k", "private": "aGk=", "dependencies": ["module.a.b.c"]}
    outputs = {"o": {"value": {"a": [1]}, "type": ["map", ["list", "number"]]}}
    good, dice, refused = document(extras, outputs=outputs), random.Random(2), 0
    for _ in range(3000):
        data = bytearray(good)
        data[dice.randrange(len(data))] = dice.choice(b'"{}[],:0a \\\xff')
        try:
            state = parse_state(bytes(data), "state")
        except DiagnosticError:
            refused += 1
        else:
            assert parse_state(dump_state(state), "state") == state
    assert 0 < refused < 3000


def test_sensitive_paths_tell_attributes_from_keys():
    secret = string("s").marked(SENSITIVE)
    value = from_python({"m": map_of(STRING, {"k": secret}), "l": list_of(STRING, [secret])})
    data = encode_sensitive(value)
    assert json.loads(data) == [
        [
            {"type": "get_attr", "value": "l"},
            {"type": "index", "value": {"value": 0, "type": "number"}},
        ],
        [
            {"type": "get_attr", "value": "m"},
            {"type": "index", "value": {"value": "k", "type": "string"}},
        ],
    ]
    assert decode_sensitive(data) == {("l", 0): SENSITIVE, ("m", "k"): SENSITIVE}


def test_a_sensitive_element_of_a_set_covers_the_set():
    element = {"type": "index", "value": {"value": {"a": "b"}, "type": ["map", "string"]}}
    path = [{"type": "get_attr", "value": "s"}, element, {"type": "get_attr", "value": "a"}]
    assert decode_sensitive(json.dumps([path]).encode()) == {("s",): SENSITIVE}
