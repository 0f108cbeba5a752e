import pytest

from ordino.base.diagnostics import DiagnosticError, Severity, error
from ordino.engine.changes import Action
from ordino.external.providers import Problem, RemoteObject
from ordino.language.values import (
    NUMBER,
    SENSITIVE,
    STRING,
    ListType,
    Refinements,
    from_python,
    null,
    string,
    unknown,
    unmark_deep,
)

UNKNOWN = unknown(STRING)
SECRET = string("hunter2").marked(SENSITIVE)
FAILED = (Problem(Severity.ERROR, "Out of quota"),)


def refined(kind, **bounds):
    return unknown(kind, refinements=Refinements(**bounds))


KEPT = [
    ({"name": UNKNOWN}, {"name": "a"}),
    ({"name": UNKNOWN}, {}),
    ({"name": refined(STRING, prefix="a-")}, {"name": "a-1"}),
    ({"size": refined(NUMBER, lower=(1, True), upper=(3, False))}, {"size": 1}),
    ({"any": unknown()}, {"any": [1, "a"]}),
    ({"zones": [UNKNOWN, UNKNOWN, "a"]}, {"zones": ["a"]}),
    ({"listed": unknown()}, {"listed": [{}, {}]}),
    ({"unordered": [{"port": unknown()}, {"port": 1}]}, {"unordered": [{"port": 1}, {"port": 2}]}),
]
BROKEN = [
    ({"name": "a"}, {"name": "b"}, 'name was planned as "a", but is now "b"'),
    ({}, {"tags": {}}, "tags was planned as null"),
    ({"name": refined(STRING, not_null=True)}, {}, "name is now null"),
    ({"name": refined(STRING, prefix="a-")}, {"name": "b"}, "ruled out"),
    ({"size": refined(NUMBER, upper=(3, False))}, {"size": 3}, "ruled out"),
    ({"ports": refined(ListType(NUMBER), min_length=1)}, {"ports": []}, "ruled out"),
    ({"any": UNKNOWN}, {"any": 1}, "another type"),
    ({"ports": [1]}, {"ports": [1, 2]}, "ports[1] was not planned"),
    ({"listed": [{}]}, {}, "listed[0] was planned, but is now gone"),
    ({"zones": ["a", UNKNOWN]}, {"zones": ["b"]}, "lost an element"),
    ({"zones": [UNKNOWN]}, {"zones": ["a", "b"]}, "element that was not planned"),
    ({"name": SECRET}, {"name": "hunter2!"}, "(sensitive value)"),
    (
        {"tags": from_python({"hunter2": "a"}).marked(SENSITIVE)},
        {"tags": {"hunter2": "b"}},
        "tags is sensitive",
    ),
]


@pytest.mark.parametrize(("planned", "actual"), KEPT)
def test_a_promise_kept(bench, planned, actual):
    change, config = bench.plan(None, bench.value(**planned)), bench.value(**actual)
    assert unmark_deep(bench.replan(change, None, config).after) == config
    bench.provider.will("apply", config)
    assert bench.apply(change, config).errors == ()


@pytest.mark.parametrize(("planned", "actual", "words"), BROKEN)
def test_a_promise_broken(bench, planned, actual, words):
    change, config = bench.plan(None, bench.value(**planned)), bench.value(**actual)
    bench.provider.will("plan", config, legacy_type_system=True)
    with pytest.raises(DiagnosticError, match="inconsistent final plan") as caught:
        bench.replan(change, None, config)
    bench.provider.will("apply", config)
    outcome = bench.apply(change, config)
    assert unmark_deep(outcome.object.value) == config
    for [found] in (caught.value.diagnostics, outcome.errors):
        assert words in found.detail
        assert "hunter2" not in found.detail
    bench.provider.will("apply", config, legacy_type_system=True)
    assert bench.apply(change, config).errors == ()


def test_an_update_may_come_to_nothing_but_not_to_a_replacement(bench):
    prior = bench.object(name="a")
    planned = bench.plan(prior, bench.value(name=UNKNOWN))
    assert bench.replan(planned, prior, bench.value(name="a")).action is Action.NO_OP
    bench.provider.will("plan", bench.value(name="b"), requires_replace=(("name",),))
    with pytest.raises(DiagnosticError, match="would replace it"):
        bench.replan(planned, prior, bench.value(name="b"))


def test_the_halves_of_a_replacement(bench):
    identity = from_python({"id": "old"})
    prior, config = RemoteObject(bench.value(id="old"), identity=identity), bench.value(name="b")
    planned = bench.plan(prior, config, force_replace=True)
    assert bench.destroy(planned).object is None
    create = bench.replan(planned, prior, config, ignore_changes="all")
    assert (create.action, create.before_identity) == (Action.CREATE, None)
    assert unmark_deep(bench.apply(create, config).object.value) == config
    (old, gone, _), (nothing, _, _) = bench.provider.sent("apply")
    assert (old, gone.value.is_null, gone.identity) == (prior.value, True, identity)
    assert nothing.is_null


def test_a_change_of_sensitivity_alone_needs_no_provider(bench):
    prior, config = bench.object(b"prior", name="hunter2"), bench.value(name=SECRET)
    change = bench.replan(bench.plan(prior, config), prior, config)
    stored = bench.apply(change, config).object
    assert (change.action, stored.private) == (Action.UPDATE, b"prior")
    assert stored.value.entries["name"] == SECRET
    assert not bench.provider.sent("apply")
    assert bench.plan(stored, config).action is Action.NO_OP


def test_private_data_and_a_write_only_value_reach_the_provider(bench):
    config = bench.value(token="t")
    bench.provider.will("plan", bench.value(), private=b"planned")
    bench.provider.will("apply", config, private=b"applied")
    outcome = bench.apply(bench.plan(None, config), config)
    assert bench.provider.sent("apply")[0][1:] == [RemoteObject(bench.value(), b"planned"), config]
    assert outcome.object.private == b"applied"
    assert outcome.object.value.entries["token"].is_null


@pytest.mark.parametrize(
    ("answer", "problems", "summary"),
    [
        (null(), FAILED, "Out of quota"),
        (error("Plugin crashed"), (), "Plugin crashed"),
        (from_python({"odd": 1}), (), "Provider returned invalid result object after apply"),
    ],
)
def test_a_failure_without_an_object_keeps_the_prior_one(bench, answer, problems, summary):
    prior, config = bench.object(b"prior", name="a"), bench.value(name="b")
    for _ in range(3):
        bench.provider.will("apply", answer, problems=problems)
    outcomes = [
        bench.apply(bench.plan(None, config), config),
        bench.apply(bench.plan(prior, config), config, prior),
        bench.destroy(bench.plan_destroy(prior)),
    ]
    assert [outcome.object for outcome in outcomes] == [None, prior, prior]
    for outcome in outcomes:
        assert [(e.summary, e.address) for e in outcome.errors] == [(summary, "test_thing.a")]


def test_a_failed_update_keeps_what_came_back_and_its_old_secrets(bench):
    prior, config = bench.object(name=SECRET), bench.value(name="b", size=1)
    bench.provider.will("apply", bench.value(name="hunter2", size=1), problems=FAILED)
    outcome = bench.apply(bench.plan(prior, config), config)
    assert outcome.object.value == bench.object(name=SECRET, size=1).value
    assert [each.summary for each in outcome.errors] == ["Out of quota"]


def test_a_leftover_unknown_is_an_error_and_stored_as_null(bench):
    bench.provider.will("plan", bench.value(id=UNKNOWN, name="a"))
    config = bench.value(name="a")
    outcome = bench.apply(bench.plan(None, config), config)
    assert unmark_deep(outcome.object.value) == config
    assert "id is still not known" in outcome.errors[0].detail


def test_an_object_must_exist_after_a_create_and_not_after_a_destroy(bench):
    prior = bench.object(name="a")
    bench.provider.will("apply", null())
    bench.provider.will("apply", bench.value(name="a"))
    created = bench.apply(bench.plan(None, bench.value()), bench.value())
    destroyed = bench.destroy(bench.plan_destroy(prior))
    assert (created.object, destroyed.object) == (None, prior)
    assert "is absent" in created.errors[0].detail
    assert "remains" in destroyed.errors[0].detail
