import pytest

from ordino.base.diagnostics import DiagnosticError, Severity
from ordino.engine.changes import Action, Reason
from ordino.external.providers import Problem, RemoteObject
from ordino.language.config import Bracketed
from ordino.language.values import (
    EPHEMERAL,
    SENSITIVE,
    STRING,
    MapType,
    Refinements,
    deep_marks,
    from_python,
    marks_by_path,
    null,
    string,
    unknown,
    unmark_deep,
)

UNKNOWN = unknown(STRING)
SECRET = string("hunter2").marked(SENSITIVE)
A, B = {"port": 1, "arn": "a"}, {"port": 2, "arn": "b"}

PROPOSALS = {
    "computed attributes keep their prior value": (
        {"id": "i", "size": 1, "name": "n"},
        {},
        {"id": "i", "size": 1},
    ),
    "the configuration wins": ({"size": 1}, {"size": 2}, {"size": 2}),
    "lists pair by index": (
        {"listed": [A]},
        {"listed": [{"port": 2}, {"port": 1}]},
        {"listed": [{"port": 2, "arn": "a"}, {"port": 1}]},
    ),
    "maps pair by key": (
        {"named": {"a": A, "b": B}},
        {"named": {"b": {"port": 3}, "c": {}}},
        {"named": {"b": {"port": 3, "arn": "b"}, "c": {}}},
    ),
    "sets pair by what was configured": (
        {"unordered": [A, B]},
        {"unordered": [{"port": 2}, {"port": 3}]},
        {"unordered": [B, {"port": 3}]},
    ),
    "a removed block stays removed": ({"single": A}, {}, {}),
    "a nested attribute that was configured goes": ({"options": A}, {}, {}),
    "a nested attribute that was computed stays": (
        {"options": {"arn": "a"}},
        {},
        {"options": {"arn": "a"}},
    ),
    "a write-only value is not proposed": ({}, {"token": "t"}, {}),
}


@pytest.mark.parametrize(("prior", "config", "proposed"), PROPOSALS.values(), ids=PROPOSALS)
def test_the_proposal(bench, prior, config, proposed):
    bench.plan(bench.object(**prior), bench.value(**config))
    assert bench.provider.sent("plan")[0][1:] == [bench.value(**proposed), bench.value(**config)]


KEY = [("tags", Bracketed("k"))]
OLD, NEW = {"a": "1", "b": "1"}, {"a": "2", "b": "2"}
IGNORED = {
    "no dotted key of a map": ([("tags", "a")], {"tags": OLD}, {"tags": NEW}, {"tags": NEW}),
    "a dotted attribute": ([("any", "a")], {"any": OLD}, {"any": NEW}, {"any": NEW | {"a": "1"}}),
    "a whole object, for a key": (
        [("any", Bracketed("a"))],
        {"any": OLD},
        {"any": NEW},
        {"any": OLD},
    ),
    "an attribute": (
        [("name",)],
        {"name": "a"},
        {"name": "b", "size": 1},
        {"name": "a", "size": 1},
    ),
    "a changed key": (
        KEY,
        {"tags": {"k": "a", "o": "a"}},
        {"tags": {"k": "b", "o": "b"}},
        {"tags": {"k": "a", "o": "b"}},
    ),
    "an added key": (KEY, {}, {"tags": {"k": "b"}}, {"tags": {}}),
    "a removed key": (KEY, {"tags": {"k": "a"}}, {}, {"tags": {"k": "a"}}),
    "a key that neither has": (KEY, {"tags": {"o": "a"}}, {}, {}),
    "an element": ([("ports", 1)], {"ports": [1, 2]}, {"ports": [3, 4]}, {"ports": [3, 2]}),
    "a new element": ([("ports", 1)], {"ports": [1]}, {"ports": [3, 4]}, {"ports": [3, 4]}),
    "within a block": (
        [("listed", 0, "port")],
        {"listed": [A]},
        {"listed": [{"port": 2}]},
        {"listed": [{"port": 1}]},
    ),
    "a part of another type": ([("any", 0)], {"any": [1]}, {"any": ["a", 2]}, {"any": [1, 2]}),
    "an unknown string": ([("name",)], {"name": "a"}, {"name": UNKNOWN}, {"name": "a"}),
    "but not an unknown map": (
        [("tags",)],
        {"tags": {"k": "a"}},
        {"tags": unknown(MapType(STRING))},
        {"tags": unknown(MapType(STRING))},
    ),
    "all": (
        "all",
        {"id": "i", "size": 1, "listed": [A]},
        {"name": "b"},
        {"size": 1, "listed": [{"port": 1}]},
    ),
}


@pytest.mark.parametrize(("ignored", "prior", "config", "sent"), IGNORED.values(), ids=IGNORED)
def test_ignore_changes(bench, ignored, prior, config, sent):
    bench.plan(bench.object(**prior), bench.value(**config), ignore_changes=ignored)
    assert bench.provider.sent("plan")[0][2] == bench.value(**sent)


def test_an_ignored_value_stays_sensitive(bench):
    prior = bench.object(tags=from_python({"k": "a"}).marked(SENSITIVE))
    change = bench.plan(prior, bench.value(tags={"k": "b"}), ignore_changes=KEY)
    assert change.after.entries["tags"].entries["k"] == string("a").marked(SENSITIVE)


def test_a_legacy_plan_is_tolerated_and_ignored_again(bench):
    bench.provider.will("plan", bench.value(name="A", tags={}), legacy_type_system=True)
    change = bench.plan(bench.object(name="a"), bench.value(name="b"), ignore_changes=[("name",)])
    assert unmark_deep(change.after) == bench.value(name="a", tags={})


@pytest.mark.parametrize(
    ("config", "claimed", "action", "paths"),
    [
        ({"name": "a"}, [("name",)], Action.NO_OP, []),
        ({"name": "a", "size": 1}, [("name",)], Action.UPDATE, []),
        ({"name": "b"}, [("name",), ("size",), ("name",)], Action.REPLACE, [("name",)]),
        ({"name": UNKNOWN}, [("name",)], Action.REPLACE, [("name",)]),
        ({"name": "a", "tags": {"k": "v"}}, KEY, Action.REPLACE, KEY),
        ({"name": "a"}, [("token",)], Action.REPLACE, [("token",)]),
    ],
)
def test_only_a_path_that_changes_forces_a_replacement(bench, config, claimed, action, paths):
    bench.provider.will("plan", bench.value(**config), requires_replace=tuple(claimed))
    change = bench.plan(bench.object(name="a"), bench.value(**config))
    assert (change.action, list(change.replace_paths)) == (action, paths)
    assert change.reason == (Reason.CANNOT_UPDATE if paths else None)


def test_a_replacement_is_planned_again_from_nothing(bench):
    identity = from_python({"id": "old"})
    prior = RemoteObject(bench.value(id="old", name="a"), b"prior", identity)
    warning = Problem(Severity.WARNING, "Again")
    bench.provider.will("plan", prior.value, private=b"first")
    bench.provider.will(
        "plan", bench.value(id=UNKNOWN, name="b"), private=b"second", problems=(warning,)
    )
    config = bench.value(name="b")
    change = bench.plan(prior, config, ignore_changes=[("name",)], force_replace=True)
    first, second = bench.provider.sent("plan")
    assert first[0] == prior
    assert second == [RemoteObject(null(bench.schema.block.type), b"first"), config, config]
    assert (change.action, change.reason) == (Action.REPLACE, Reason.REQUESTED)
    assert (change.private, change.before_identity) == (b"second", identity)
    assert not list(bench.diagnostics)


def test_a_tainted_object_is_planned_as_new(bench):
    prior = bench.object(b"prior", name="a")
    change = bench.plan(prior, bench.value(name="b"), ignore_changes="all", tainted=True)
    [(sent, proposed, _)] = bench.provider.sent("plan")
    assert (sent.value.is_null, sent.private, proposed) == (True, b"", bench.value(name="b"))
    assert (change.action, change.reason) == (Action.REPLACE, Reason.TAINTED)
    assert change.before == prior.value


def test_marks_go_round_the_provider(bench):
    ephemeral = string("t").marked(EPHEMERAL)
    change = bench.plan(None, bench.value(tags={"k": SECRET}, zones=[SECRET], token=ephemeral))
    assert marks_by_path(change.after) == dict.fromkeys(
        [*KEY, ("zones",), ("password",)], SENSITIVE
    )
    assert not any(map(deep_marks, bench.provider.sent("plan")[0][1:]))
    assert change.after.entries["token"].is_null


def test_an_ephemeral_value_is_kept_out_of_the_state(bench):
    with pytest.raises(DiagnosticError, match="value of name is ephemeral"):
        bench.plan(None, bench.value(name=string("t").marked(EPHEMERAL)))


INVALID = [
    ({"name": "a"}, {"name": "b"}, 'name is planned as "b", but is configured as "a"'),
    ({"name": "a"}, {"name": UNKNOWN}, "name is planned as unknown"),
    ({}, {"name": "b"}, "neither configured nor computed"),
    ({"size": 1}, {"size": 2}, "size is planned as 2"),
    ({"listed": [{}]}, {}, "fewer elements"),
    ({}, {"listed": None}, "listed is planned as null"),
    ({}, {"unordered": unknown()}, "unknown block"),
    ({}, {"single": {}}, "configured as null"),
    ({"listed": unknown()}, {}, "dynamic blocks are not known"),
    ({"named": {"a": {}}}, {"named": {"b": {}}}, "named.b is planned, but is not configured"),
    ({"listed": [{"port": 1}]}, {"listed": [B]}, r"listed\[0\].port is planned as 2"),
    ({"options": {"port": 1}}, {"options": B}, "options.port is planned as 2"),
    ({"name": SECRET}, {"name": "hunter2!"}, r"name is planned as \(sensitive value\)"),
    ({"password": "hunter2"}, {"password": "hunter2!"}, "password is planned as"),
    ({"tags": {"k": SECRET}}, {"tags": {"k": "hunter2!"}}, "tags is planned as a value of type"),
]


@pytest.mark.parametrize(("config", "planned", "words"), INVALID)
def test_an_invalid_plan(bench, config, planned, words):
    bench.provider.will("plan", bench.value(**planned))
    with pytest.raises(DiagnosticError, match=words) as caught:
        bench.plan(None, bench.value(**config))
    [found] = caught.value.diagnostics
    assert (found.summary, found.address) == ("Provider produced invalid plan", "test_thing.a")
    assert found.subject.text.split(".")[0] in planned | config
    assert "hunter2" not in found.detail


@pytest.mark.parametrize(
    ("config", "planned"),
    [
        ({"name": "A"}, {"name": "a"}),
        ({"name": unknown(STRING, refinements=Refinements(prefix="a"))}, {"name": UNKNOWN}),
        ({"listed": [{"port": 1}]}, {"listed": [A], "id": UNKNOWN, "size": 3}),
    ],
)
def test_a_valid_plan(bench, config, planned):
    bench.provider.will("plan", bench.value(**planned))
    change = bench.plan(bench.object(name="a"), bench.value(**config))
    assert unmark_deep(change.after) == bench.value(**planned)


def test_a_replacing_path_must_exist(bench):
    bench.provider.will("plan", bench.value(), requires_replace=(("nowhere",),))
    with pytest.raises(DiagnosticError, match="nowhere is said to require"):
        bench.plan(bench.object(), bench.value())


def test_a_providers_problems_are_placed_and_hold_no_secret(bench):
    detail = 'Got "hunter2", "two\\nlines" and x, in a box.'
    problems = Problem(Severity.WARNING, "Old"), Problem(Severity.ERROR, "Bad", detail, ("name",))
    bench.provider.will("validate", problems)
    config = bench.value(name=SECRET, password="two\nlines", any=string("x").marked(SENSITIVE))
    with pytest.raises(DiagnosticError) as caught:
        bench.plan(None, config)
    [found], [warning] = caught.value.diagnostics, bench.diagnostics
    assert found.detail == 'Got "#", "#" and #, in a box.'.replace("#", "(sensitive value)")
    assert (found.subject.text, warning.subject.text) == ("name", "block")
    assert not bench.provider.sent("plan")


def test_a_destroy_is_planned_only_with_a_provider_that_asks(bench):
    prior = bench.object(b"prior")
    assert (bench.plan_destroy(prior).private, bench.provider.sent("plan")) == (b"prior", [])
    bench.provider.schema.plans_destroys = True
    bench.provider.will("plan", null(), private=b"planned")
    change = bench.plan_destroy(prior)
    assert (change.action, change.private) == (Action.DELETE, b"planned")
    bench.provider.will("plan", bench.value())
    with pytest.raises(DiagnosticError, match="planned to remain"):
        bench.plan_destroy(prior)
