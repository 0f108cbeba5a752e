"""The fallback and the closing read, for when the evidence was wrong or missing."""

import signal

import pytest
from hazards.simulated.commands import Folder
from hazards.simulated.crowds import resource
from hazards.simulated.remote import RefusedError, Remote
from support.stories import provisioner

REGISTRY = "registry.opentofu.org"
APPLY = ("apply", "-auto-approve")


@pytest.fixture
def play(tmp_path):
    """Applies one configuration, and the next through a saved plan or at once."""

    def play(before, after, *flags, facts=None, saved=False, remote=Remote, **behaviour):
        folder = Folder(tmp_path / "project").configure({"main.tf": before}, REGISTRY)
        objects = folder.tell(facts or {}).on(Remote(), *APPLY).remote.objects
        folder.configure({"main.tf": after}, REGISTRY)
        server = remote(objects, refuses=True, **behaviour)
        if not saved:
            return folder.on(server, *APPLY, *flags)
        assert folder.on(server, "plan", "-out=p", *flags).succeeded
        return folder.on(server, "apply", "p")

    return play


def calls(outcome):
    return [str(call) for call in outcome.remote.calls]


def told(outcome):
    return [event["diagnostic"]["summary"] for event in outcome.of_type("diagnostic")]


def nested(name, *lines):
    """The facts say that the two can coexist, and the remote refuses one path inside another."""
    held = resource("range", "a", f'name = "{name}"', *lines)
    return held + resource("plain", "b", 'name = "b"', "uses = [sim_range.a.id]")


FAREWELL = provisioner("echo bye old >>provisioned", "destroy")
COEXIST = {"sim_range": {"claims": [], "delete_in_use": "refused"}}


@pytest.mark.parametrize("saved", [False, True])
def test_an_early_create_that_is_refused_falls_back(play, saved):
    outcome = play(nested("x"), nested("x/y"), facts=COEXIST, saved=saved)
    assert calls(outcome) == ["create x/y", "delete x", "create x/y", "update b"]
    assert (outcome.succeeded, told(outcome)) == (True, ["A repair was given up"])
    assert (sorted(outcome.entries), outcome.ghosts) == (["sim_plain.b", "sim_range.a"], [])


def test_a_create_that_is_refused_in_both_orders_is_an_error_once(play):
    outcome = play(nested("x"), nested("z"), facts=COEXIST, outages={0, 2})
    assert calls(outcome) == ["create z", "delete x", "create z"]
    assert (outcome.succeeded, told(outcome)) == (False, ["A repair was given up", "outage"])


def test_there_is_no_fallback_to_an_order_that_is_known_to_do_harm(play):
    """The destroy would be refused, but only after its provisioner had torn something down."""

    def guarded(name):
        return nested(name, FAREWELL).replace("sim_range", "sim_guarded")

    facts = {"sim_guarded": COEXIST["sim_range"]}
    outcome = play(guarded("x"), guarded("z"), facts=facts, outages={0})
    assert (outcome.succeeded, calls(outcome), outcome.provisioned) == (False, ["create z"], {})


def test_a_turned_replacement_runs_its_destroy_provisioner_even_in_a_later_apply(play):
    outcome = play(nested("x", FAREWELL), nested("z", FAREWELL), facts=COEXIST, outages={1})
    assert (calls(outcome), outcome.provisioned) == (["create z", "update b"], {})
    again = outcome.folder.on(Remote(outcome.remote.objects), *APPLY)
    assert (calls(again), again.provisioned) == (["update b", "delete x"], {("bye", "old"): 1})


def family(image, *more):
    """The children name their parents, so a replacement changes nothing in their arguments."""
    return "".join(
        [
            resource("named", "db", 'name = "db"', f'image = "{image}"'),
            resource("extension", "child", 'name = "child"', "parents = [sim_named.db.name]"),
            resource("grant", "leaf", 'name = "leaf"', "parents = [sim_extension.child.name]"),
            'output "leaf" { value = sim_grant.leaf.id }\n',
            *more,
        ]
    )


RESTORED = ["delete db", "create db", "create child", "create leaf"]


@pytest.mark.parametrize("saved", [False, True])
def test_what_went_with_its_parent_is_made_again(play, saved):
    outcome = play(family("old"), family("new"), saved=saved)
    assert (outcome.succeeded, calls(outcome), outcome.ghosts) == (True, RESTORED, [])
    (warning,) = outcome.of_type("diagnostic")
    assert (
        "destroy of sim_named.db:\n  sim_extension.child is gone" in warning["diagnostic"]["detail"]
    )
    assert outcome.of_type("change_summary")[-1]["changes"]["add"] == 3
    leaf = outcome.entries["sim_grant.leaf"]["id"]
    assert outcome.of_type("outputs")[-1]["outputs"]["leaf"]["value"] == leaf


def test_the_reference_order_reads_nothing_again(play):
    outcome = play(family("old"), family("new"), "-order=terraform")
    assert (calls(outcome), len(outcome.ghosts)) == (RESTORED[:2], 2)


def test_a_holder_learns_the_new_id(play):
    holder = resource("plain", "holder", 'name = "holder"', "uses = [sim_grant.leaf.id]")
    outcome = play(family("old", holder), family("new", holder))
    assert (outcome.succeeded, calls(outcome)) == (True, [*RESTORED, "update holder"])


def test_restoring_destroys_nothing(play):
    holder = resource("plain", "holder", 'name = "holder"', "parents = [sim_grant.leaf.id]")
    outcome = play(family("old", holder), family("new", holder))
    assert (outcome.succeeded, calls(outcome), outcome.ghosts) == (False, RESTORED, [])
    assert told(outcome)[-1] == "Stopped before an unforeseen destroy"


def test_the_state_is_true_although_restoring_fails(play):
    outcome = play(family("old"), family("new"), outages={2})
    assert (outcome.succeeded, list(outcome.entries)) == (False, ["sim_named.db"])


def test_a_target_does_not_hide_a_loss(play):
    other = resource("plain", "other", 'name = "other"')
    outcome = play(family("old"), family("new", other), "-target=sim_named.db")
    assert (outcome.succeeded, calls(outcome)) == (True, RESTORED)


def test_a_targeted_destroy_creates_nothing(play):
    text = family("old").replace("sim_named.db.name", '"db"')
    text = text.replace('name = "child"', 'name = "child"\n depends_on = []')
    first = text.replace("depends_on = []", "depends_on = [sim_named.db]")
    folder = (before := play(first, text)).folder
    outcome = folder.on(
        Remote(before.remote.objects), "destroy", "-auto-approve", "-target=sim_named.db"
    )
    assert (outcome.succeeded, calls(outcome), outcome.entries) == (True, ["delete db"], {})


class Lagging(Remote):
    """The first read after a change finds nothing."""

    has_lagged = False

    def find(self, type_name, entry):
        if len(self.calls) == 2 and not self.has_lagged:
            self.has_lagged = True
            return None
        return super().find(type_name, entry)


class Failing(Remote):
    def find(self, type_name, entry):
        if len(self.calls) == 2:
            raise RefusedError("no reads today")
        return super().find(type_name, entry)


def held(image):
    holder = resource("plain", "holder", 'name = "holder"', "uses = [sim_named.db.name]")
    return resource("named", "db", 'name = "db"', f'image = "{image}"') + holder


def test_a_remote_that_lags_is_asked_twice(play):
    outcome = play(held("old"), held("new"), remote=Lagging)
    assert (outcome.remote.has_lagged, calls(outcome), told(outcome)) == (True, RESTORED[:2], [])


def test_a_read_that_fails_is_a_warning(play):
    outcome = play(held("old"), held("new"), remote=Failing)
    assert (outcome.succeeded, told(outcome)) == (True, ["The closing read failed"])


def test_an_interrupt_during_a_second_plan_is_not_taken_for_a_failed_repair(play):
    class Interrupting(Remote):
        reads = 0

        def find(self, type_name, entry):
            self.reads += 1
            if self.reads == 2:
                signal.raise_signal(signal.SIGINT)
            return super().find(type_name, entry)

    before, after = (resource("upsert", label, 'name = "n"') for label in "ab")
    outcome = play(before, after, remote=Interrupting)
    assert (outcome.was_stopped, told(outcome)) == (True, ["Interrupted"])
    assert not outcome.of_type("planned_change")
