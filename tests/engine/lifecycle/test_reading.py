import pytest
from msgspec.structs import replace

from ordino.base.addresses import parse_block
from ordino.base.diagnostics import DiagnosticError
from ordino.engine.lifecycle import decode_stored
from ordino.external.providers import RemoteObject
from ordino.external.state import StoredObject
from ordino.language.values import (
    NUMBER,
    SENSITIVE,
    STRING,
    from_python,
    marks_by_path,
    null,
    string,
    unknown,
    unmark_deep,
)

SECRET = string("hunter2").marked(SENSITIVE)


def test_an_object_survives_the_state(bench):
    value = bench.value(tags={"k": SECRET}, password=SECRET, any={"a": [SECRET]})
    remote = RemoteObject(value, b"private", from_python({"id": "i"}))
    blocks = [parse_block(text) for text in ("t.b", "module.m.t.a", "t.b")]
    stored = bench.store(remote, dependencies=blocks, create_before_destroy=True, tainted=True)
    assert list(map(str, stored.dependencies)) == ["module.m.t.a", "t.b"]
    assert (stored.schema_version, stored.identity_schema_version) == (2, 1)
    assert bench.load(stored) == remote
    assert bench.store_like(remote, stored) == stored
    assert decode_stored(stored, bench.schema) == value


def test_removed_attributes_are_dropped_only_at_the_same_version(bench):
    size = b'"size":0.1234567890123456789012345'
    old = b'{"gone":1,%s,"listed":[{"gone":1,"port":1%s}]}' % (size, b"0" * 30)
    bench.load(StoredObject(bench.source, old, 2))
    bench.provider.will("upgrade", bench.value())
    bench.load(StoredObject(bench.source, old, 1))
    assert bench.provider.sent("upgrade") == [[2, old.replace(b'"gone":1,', b"")], [1, old]]


def test_an_old_identity_is_upgraded(bench):
    stored = StoredObject(
        bench.source, b"{}", 2, identity=b'{"arn":"i"}', identity_schema_version=0
    )
    bench.provider.will("upgrade_identity", from_python({"id": "i"}))
    assert bench.load(stored).identity == from_python({"id": "i"})
    assert bench.provider.sent("upgrade_identity") == [[0, b'{"arn":"i"}']]


@pytest.mark.parametrize(
    "fields", [{"schema_version": 3}, {"identity": b"{}", "identity_schema_version": 2}]
)
def test_an_object_from_a_newer_provider_is_refused(bench, fields):
    with pytest.raises(DiagnosticError, match="newer provider version"):
        bench.load(replace(StoredObject(bench.source, b"{}", 2), **fields))


@pytest.mark.parametrize("attributes", [b'{"size":"hunter2"}', {"size": "hunter2"}])
def test_attributes_that_do_not_fit(data_bench, attributes):
    stored = StoredObject(data_bench.source, attributes)
    with pytest.raises(DiagnosticError, match="refresh-only") as caught:
        decode_stored(stored, data_bench.schema)
    assert "hunter2" not in str(caught.value)
    assert data_bench.load(stored).value.is_null


def test_a_refresh_keeps_marks_and_normalises_blocks(bench):
    drifted = bench.value(name="new", listed=None, unordered=unknown())
    bench.provider.will("read", drifted, private=b"new")
    result = bench.refresh(bench.object(b"old", name=SECRET))
    assert bench.provider.sent("read") == [[RemoteObject(bench.value(name="hunter2"), b"old")]]
    assert unmark_deep(result.value) == bench.value(name="new", unordered=[{}])
    assert set(marks_by_path(result.value)) == {("name",), ("password",)}
    assert result.private == b"new"


def test_an_object_that_is_gone(bench):
    bench.provider.will("read", null())
    gone = bench.refresh(bench.object())
    assert gone.value.is_null
    assert bench.plan(gone, bench.value()).action == "create"
    assert bench.plan_destroy(gone).action == "no-op"


def test_a_data_source_is_validated_read_and_marked(data_bench):
    result = data_bench.read_data(data_bench.value(name=SECRET))
    assert [call[0] for call in data_bench.provider.calls] == ["validate", "read_data"]
    assert set(marks_by_path(result.value)) == {("name",), ("password",)}


def test_a_data_source_must_be_present_and_known(data_bench):
    for answer, words in ((null(), "absent"), (data_bench.value(id=unknown()), "id is still")):
        data_bench.provider.will("read_data", answer)
        with pytest.raises(DiagnosticError, match=words):
            data_bench.read_data(data_bench.value())


def test_a_deferred_read_leaves_what_is_computed_unknown(data_bench):
    planned = data_bench.deferred_read(data_bench.value(name=SECRET, listed=[{"port": 1}]))
    assert planned == data_bench.value(
        name=SECRET,
        password=null(STRING).marked(SENSITIVE),
        id=unknown(STRING),
        size=unknown(NUMBER),
        options=unknown(),
        listed=[{"port": 1, "arn": unknown(STRING)}],
    )
