"""Each rule of the reference's order, as a few lines of configuration and the waits that result.

A line of a configuration is `NAME: ARGUMENT; ARGUMENT`, for a resource. `@NAME` is its address,
`new` forces a replacement, and `flag` is create_before_destroy. Any other line stands as it is.
In the waits, `+` creates, `-` destroys, `~` updates, `?` reads, `/` forgets, and `A > B` says that
B waits for A. They are all the waits that the others do not imply.
"""

import re

import pytest
from hazards.simulated.world import World

from ordino.base.addresses import parse_target
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.engine.changes import PlanMode
from ordino.engine.order import StepAction

SIGNS = {"create": "+", "destroy": "-", "update": "~", "read": "?", "forget": "/"}
WORDS = {"new": 'image = "new"', "flag": "lifecycle { create_before_destroy = true }"}
CALL = 'module "m" {\n source = "./m"\n%s\n}'


def hcl(text):
    def block(match):
        kind = "data" if match[1] else "resource"
        lines = "\n".join(WORDS.get(each.strip(), each) for each in match[3].split(";"))
        return f'{kind} "sim_plain" "{match[2]}" {{\n{lines}\n}}'

    return re.sub(r"(?m)^ *(data )?(\w+):(.*)$", block, text).replace("@", "sim_plain.")


def files(*lines, module=None):
    texts = {"main.tf": "\n".join(lines), "m/main.tf": module and "\n".join(module)}
    return {name: hcl(text) + "\n" for name, text in texts.items() if text is not None}


def given(*lines, dialect=OPENTOFU, **more):
    return World(dialect).after(files(*lines, **more))


def order_of(world, *lines, module=None, **options):
    plan = world.plan(files(*lines, module=module), **options)
    return world.review(plan, runs_safe_order=False).order


def name(step):
    at = str(step.object.instance).replace("sim_plain.", "").removeprefix("data.")
    return SIGNS[step.action] + at.removeprefix("module.") + "'" * bool(step.object.deposed)


def waits(world, *lines, **more):
    order = order_of(world, *lines, **more)
    assert not order.is_cyclic
    direct = []
    for edges in order.waits:
        direct.append(set())
        for edge in edges:
            assert edge.reason
            is_join = order.steps[edge.before].action is StepAction.JOIN
            direct[-1] |= direct[edge.before] if is_join else {name(order.steps[edge.before])}
    return {
        f"{before} > {name(step)}"
        for step, befores in zip(order.steps, direct, strict=True)
        if step.action is not StepAction.JOIN
        for before in befores
    }


def chains(*texts):
    return {
        f"{before} > {after}"
        for text in texts
        for before, after in zip(text.split(" > "), text.split(" > ")[1:], strict=False)
    }


NOTHING = World()
A, B_ON_A, C_ON_B = "a:", "b: depends_on = [@a]", "c: depends_on = [@b]"


# Changes follow the configuration


@pytest.mark.parametrize(
    "mention",
    [
        "note = @a.id",
        'note = true ? "x" : @a.id',
        "count = length([@a.id]) > 0 ? 1 : 0",
        "depends_on = [@a]",
        "lifecycle { replace_triggered_by = [@a] }",
        'lifecycle {;precondition {;condition = @a.id != "";error_message = "No.";};}',
        'provisioner "local-exec" { command = @a.id }',
    ],
)
def test_reference_and_depends_on(mention):
    assert waits(NOTHING, A, f"b: {mention}", "c:") in ({"+a > +b"}, {"+a > +b[0]"})


def test_conduit():
    lines = "locals {\n x = @a.id\n y = 1\n}", "b: note = local.x", "c: note = local.y"
    assert waits(NOTHING, A, *lines) == {"+a > +b"}


def test_through_unchanged():
    assert waits(given(A, B_ON_A), 'a: note = "x"', B_ON_A, C_ON_B) == {"~a > +c"}


def test_block_wide():
    found = waits(NOTHING, "a: count = 2", "b: note = @a[0 + 0].id")
    assert found == {"+a[0] > +b", "+a[1] > +b"}


def test_literal_key():
    lines = "a: count = 2", "b: note = @a[0].id"
    assert waits(NOTHING, *lines) == {"+a[0] > +b"}
    assert waits(given("a: count = 1"), *lines) == {"+a[1] > +b"}


WITH_OUTPUT = A, "b:", 'output "out" { value = @a.id }'


def test_module_output():
    found = waits(NOTHING, CALL % "count = 2", "c: note = module.m[0].out", module=WITH_OUTPUT)
    assert found == {"+m[0].a > +c", "+m[1].a > +c"}


@pytest.mark.parametrize("mention", ["depends_on = [module.m]", "uses = module.m[*].out"])
def test_whole_module(mention):
    found = waits(NOTHING, CALL % "count = 1", f"c: {mention}", module=WITH_OUTPUT)
    assert found == {"+m[0].a > +c", "+m[0].b > +c"}


def test_module_depends_on():
    found = waits(NOTHING, "c:", CALL % "depends_on = [@c]", module=WITH_OUTPUT)
    assert found == {"+c > +m.a", "+c > +m.b"}


def test_module_instances_apart():
    call, within = CALL % "count = 2", {"+m[0].a > +m[0].b", "+m[1].a > +m[1].b"}
    across = {"+m[0].a > +m[1].b", "+m[1].a > +m[0].b"}
    assert waits(NOTHING, call, module=[A, B_ON_A]) == within
    assert waits(World(TERRAFORM), call, module=[A, B_ON_A]) == within | across


@pytest.mark.parametrize("dialect", [OPENTOFU, TERRAFORM])
def test_module_instances_apart_in_destroys(dialect):
    world = given(CALL % "count = 2", module=[A, B_ON_A], dialect=dialect)
    assert waits(world) == {"-m[0].b > -m[0].a", "-m[1].b > -m[1].a"}


INNER = 'provider "sim" {\n alias = "inner"\n endpoint = @a.note\n}'


def test_provider_configuration():
    world = given(A, INNER, "b: provider = sim.inner")
    found = waits(world, 'a: note = "x"', INNER, "c: provider = sim.inner")
    assert found == {"~a > +c", "~a > -b"}


def test_provider_edge_dropped():
    order = order_of(given(A, INNER, "b: provider = sim.inner"), 'a: note = "x"', INNER)
    dropped = [(name(order.steps[e.before]), name(order.steps[e.after])) for e in order.dropped]
    assert dropped == [("-b", "~a")]


# Reads


def test_read_deferred():
    assert waits(NOTHING, A, "data d: note = @a.id") == {"+a > ?d"}
    assert waits(NOTHING, 'a: note = "x"', "data d: note = @a.note") == {"+a > ?d"}


THROUGH_A_LOCAL = 'a: note = "x"', "locals { x = @a.note }"


def test_read_early():
    assert waits(NOTHING, *THROUGH_A_LOCAL, "data d: note = local.x") == set()
    assert waits(given(A, B_ON_A), 'a: note = "x"', B_ON_A, "data d: note = @b.id") == set()


def test_read_with_condition():
    condition = 'lifecycle {;postcondition {;condition = self.id != "";error_message = "No.";};}'
    assert waits(NOTHING, *THROUGH_A_LOCAL, f"data d: note = local.x; {condition}") == {"+a > ?d"}


def test_read_in_module():
    assert waits(NOTHING, A, CALL % "depends_on = [@a]", module=["data d:"]) == {"+a > ?m.data.d"}


@pytest.mark.parametrize("argument", ['note = "x"', "note = @a.id"])
def test_checks_last(argument):
    check = 'assert {\n condition = data.@d.id != ""\n error_message = "No."\n}'
    found = waits(NOTHING, A, "b:", 'check "c" {', f"data d: {argument}", check, "}")
    assert found == {"+a > ?d", "+b > ?d"}


# Destroys follow the state


def test_stored_dependencies():
    world = given("a: count = 2", "b: note = @a[0].id", C_ON_B)
    assert waits(world, "b: lifecycle { ignore_changes = all }") == {"-c > -a[0]", "-c > -a[1]"}


def test_stored_plus_configured_and_no_refresh_no_merge():
    world, lines = given(A, "b:"), ("a: new", f"{B_ON_A}; new")
    assert waits(world, *lines) == chains("-b > -a > +a > +b")
    assert waits(world, *lines, refresh=False) == chains("-a > +a > +b", "-b > +b")


def test_an_empty_apply_drops_old_dependencies():
    world = given(A, B_ON_A)
    assert waits(world) == {"-b > -a"}
    assert waits(world.after(files(A, "b:"))) == set()


def test_new_object_dependencies():
    assert waits(given("a: count = 2"), "a: count = 1", B_ON_A) == {"-a[1] > +b"}


def test_destroy_before_create():
    assert waits(given(A), "a: new") == {"-a > +a"}


def test_dependents_destroyed_first():
    assert waits(given(A, B_ON_A, C_ON_B)) == chains("-c > -b > -a")


def test_destroy_before_dependent_changes():
    assert waits(given(A, "b: note = @a.id"), "b:") == {"-a > ~b"}


def test_destroy_before_dependency_changes():
    assert waits(given(A, B_ON_A), 'a: note = "x"') == {"-b > ~a"}


def test_addresses_unrelated():
    assert waits(given('a: for_each = { x = 1 }; name = "n"'), 'a: count = 1; name = "n"') == set()


def test_move_keeps_old_names():
    world, moved = given(A, B_ON_A), "moved {\n from = @a\n to = @z\n}"
    assert waits(world, moved, "z: new") == {"-z > +z"}
    assert waits(world, moved, "z: new", "b: new; depends_on = [@z]") == chains("-b > -z > +z > +b")


FORGET_B = "removed {\n from = @b\n lifecycle { destroy = false }\n}"


def test_forget_unordered():
    assert waits(given(A, B_ON_A, C_ON_B), FORGET_B) == {"-c > -a"}
    assert waits(given(A, B_ON_A, C_ON_B, dialect=TERRAFORM), FORGET_B) == chains("-c > /b > -a")


# create_before_destroy


def test_create_first():
    world = given(A, B_ON_A, "c: note = @b.id")
    found = waits(world, 'a: note = "x"', f"{B_ON_A}; new; flag", "c: note = @b.id")
    assert found == chains("~a > +b > ~c > -b")


def test_create_first_keeps_destroy_order():
    world = given(A, B_ON_A)
    assert waits(world, "a: new; flag", f"{B_ON_A}; new") == chains("-b > +a > +b > -a")


def test_flag_spreads():
    refusing = "a: new; lifecycle { create_before_destroy = false }"
    through = "data d: depends_on = [@a]", "b: depends_on = [data.@d]; count = 0; flag"
    assert waits(given(A), refusing, *through) == chains("+a > ?d > -a")


def test_flag_spreads_after_target():
    lines = "a: new", f"{B_ON_A}; flag"
    assert waits(given(A, B_ON_A), *lines) == {"+a > -a"}
    assert waits(given(A, B_ON_A), *lines, targets=(parse_target("sim_plain.a"),)) == {"-a > +a"}


@pytest.mark.parametrize("refresh", [True, False])
def test_flag_from_configuration(refresh):
    assert waits(given(A), "a: new; flag", refresh=refresh) == {"+a > -a"}
    assert waits(given("a: flag"), "a: new", refresh=refresh) == {"-a > +a"}


def test_flag_from_state():
    holder, fewer = "b: uses = @a[*].id", "a: count = 1; flag"
    assert waits(given("a: count = 2", holder), fewer, holder) == {"-a[1] > ~b"}
    assert waits(given("a: count = 2; flag", holder), "a: count = 1", holder) == {"~b > -a[1]"}
    assert waits(given("a: count = 2", f"{holder}; flag"), "a: count = 1", holder) == {"~b > -a[1]"}


def test_removed_block_spreads_nothing_and_cycle_at_plan():
    order = order_of(given(A, f"{B_ON_A}; flag"), "a: new")
    assert order.is_cyclic
    assert {name(order.steps[edge.after]) for edge in order.edges} == {"-a", "+a", "-b"}


def test_failure_stops_waiters_and_deposed_last():
    lines = "a: new; flag", "b: note = @a.id"
    world = given(A, lines[1]).after(files(*lines), outages={1})
    assert [str(at.instance) for at in world.state.objects if at.deposed] == ["sim_plain.a"]
    assert waits(world, "a: new", lines[1]) == {"~b > -a'"}


def test_deposed_borrows_dependencies():
    world = given(A, "z:", B_ON_A)
    world = world.after(files(A, "z:", "b: new; flag; depends_on = [@z]"), outages={1})
    found = waits(world, 'a: note = "x"', 'z: note = "x"', "b: new; depends_on = [@z]")
    assert found == {"~z > -b'"}


# Targets


def test_target_destroy_dependents():
    lines = "a: count = 2", "b: count = 2; note = @a[count.index].id"
    target = (parse_target("sim_plain.a[0]"),)
    found = waits(given(*lines), *lines, mode=PlanMode.DESTROY, targets=target)
    assert found == {"-b[0] > -a[0]", "-b[1] > -a[0]"}
