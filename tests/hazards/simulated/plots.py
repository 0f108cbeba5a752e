"""Edits that tempt a repair to break a law, of which chance alone would find too few.

Each plot adds its blocks to a design, yields for the first apply, and then makes its edit.
"""

from hazards.simulated.designs import Block, Link
from hazards.simulated.kinds import KINDS

_ANY_REPETITION = (None, "count", "for_each")


class Stage:
    def __init__(self, design, random):
        self.design = design
        self.choose = lambda *options: random.choice(options)

    def add(self, kind, *links, repetition=None, size=None, **fields):
        size = (size or self.choose(1, 2, 3)) if repetition else 1
        block = Block(
            type=f"sim_{kind}",
            label=self.design.fresh("b"),
            names=[self.design.fresh("n") for _ in range(size)],
            repetition=repetition,
            links=list(links),
            **fields,
        )
        self.design.blocks.append(block)
        return block

    def add_holder(self, held, attribute="id", **fields):
        return self.add("plain", Link(held, "uses", attribute=attribute), **fields)

    def add_child(self, parent, **fields):
        inside = Link(parent, "parents", is_to_first=True, attribute="name")
        return self.add(self.choose("extension", "grant"), inside, **fields)

    def readdress(self, block):
        """Gives it another address, and no `moved` block."""
        self.choose(self.design.rename, self.design.change_module)(block)


def one_leaves_and_another_joins(stage):
    people = stage.add(stage.choose("person", "database"), repetition="for_each")
    stage.add_holder(people)
    yield
    stage.design.replace_by_name(people)


def secret_takes_the_next_name(stage):
    token = stage.add("token")
    token.label = "key_v1"
    stage.add_holder(token)
    yield
    token.label = stage.choose("key_v2", "key_2027", "spare")


def object_takes_the_next_key(stage):
    rotated = stage.add(stage.choose("token", "upsert", "named"), epoch="2026")
    stage.add_holder(rotated)
    yield
    rotated.epoch = "2027"


def data_inherits_create_first(stage):
    store = stage.add(stage.choose("store", "database", "person"))
    stage.add_holder(store, stage.choose("id", "name"), create_first=True)
    yield
    stage.design.replace(store)


def data_is_rekeyed_with_its_child(stage):
    repetition = stage.choose("count", "for_each")
    store = stage.add(stage.choose("store", "database"), repetition=repetition)
    child = stage.add_child(store, repetition=repetition, size=1)
    yield
    for block in (store, child):
        stage.design.rekey(block)


def names_shift_in_place(stage):
    databases = stage.add("database", repetition="count", size=stage.choose(2, 3, 4))
    if stage.choose(False, True):
        stage.add_holder(databases)
    yield
    stage.choose(stage.design.shift, stage.design.shift, stage.design.reorder)(databases)


def new_name_overlaps_the_old(stage):
    kind = stage.choose("mount", "range")
    path = stage.add(kind, repetition=stage.choose(None, "for_each", "for_each"))
    stage.add_holder(path, "name" if kind == "mount" else "id")
    yield
    path.names[0] += "/inner"
    if not path.repetition:
        stage.choose(stage.design.rename, stage.design.update)(path)


def parent_is_replaced(stage):
    parent = stage.add("named")
    child = stage.add_child(parent, repetition=stage.choose(*_ANY_REPETITION))
    if stage.choose(False, True):
        stage.add_child(child)
    yield
    stage.design.replace(parent)


def parent_of_data_is_replaced(stage):
    parent = stage.add(stage.choose("named", "store"))
    child = stage.add("schema", Link(parent, "parents", attribute="name"))
    stage.choose(stage.add_child, stage.add_holder)(child)
    yield
    stage.design.replace(parent)


def parent_of_a_survivor_is_replaced(stage):
    """Only a wrong fact says that it lives inside."""
    parent = stage.add("named")
    kind = stage.choose("plain", "unique", "store")
    provisioners = stage.choose((), ("create",), ("destroy",))
    stage.add(kind, Link(parent, "parents", attribute="name"), provisioners=provisioners)
    yield
    stage.design.replace(parent)


def child_names_a_new_parent_by_value(stage):
    gate = stage.add("plain")
    yield
    parent = stage.add("named", Link(gate, "uses"))
    inside = Link(parent, "parents", is_by_value=True)
    stage.add(stage.choose("extension", "grant"), inside, repetition=stage.choose(*_ANY_REPETITION))
    stage.design.replace(gate)


def parent_is_replaced_and_child_readdressed(stage):
    parent = stage.add("named")
    child = stage.add_child(parent, repetition=stage.choose(*_ANY_REPETITION))
    yield
    stage.design.replace(parent)
    stage.readdress(child)


def create_takes_over(stage):
    upsert = stage.add("upsert", repetition=stage.choose(*_ANY_REPETITION))
    stage.add_holder(upsert, create_first=stage.choose(False, True))
    yield
    stage.choose(stage.readdress, stage.design.replace)(upsert)
    stage.choose(stage.design.reorder, stage.design.update)(upsert)


def name_changes_its_case(stage):
    policies = stage.add("policy", repetition="for_each")
    policies.names = [name.upper() for name in policies.names]
    if stage.choose(False, True):
        stage.add_holder(policies, "name")
    yield
    policies.names = [name.lower() for name in policies.names]


def held_object_has_a_destroy_provisioner(stage):
    held = stage.add(stage.choose("guarded", "plain"), provisioners=("destroy",))
    stage.add_holder(held)
    yield
    stage.choose(stage.design.replace, stage.design.replace_by_name)(held)


def twin_has_provisioners(stage):
    provisioners = stage.choose(("create",), ("destroy",), ("create", "destroy"))
    kind = stage.choose("upsert", "named", "store", "guarded")
    twin = stage.add(kind, repetition="count", size=2, provisioners=provisioners)
    stage.add_holder(twin)
    yield
    stage.choose(stage.readdress, stage.design.reorder, stage.design.rekey)(twin)


def twin_is_a_trigger(stage):
    twin = stage.add(stage.choose("upsert", "named"), repetition="count", size=2)
    stage.add("plain", Link(twin, "replace_triggered_by"))
    yield
    if stage.choose(False, True):
        stage.design.reorder(twin)
    else:
        stage.design.rename(twin)
        stage.design.update(twin)


def trigger_fires_a_round_early(stage):
    gate, trigger = stage.add("plain"), stage.add("plain")
    late = stage.add("plain", Link(gate, "keys"), repetition="for_each")
    later = stage.add("plain", Link(late, "depends_on"))
    stage.choose(late, later).links.append(Link(trigger, "replace_triggered_by"))
    yield
    stage.design.replace(gate)
    stage.design.update(trigger)


def later_round_destroys(stage):
    gate = stage.add("plain")
    late = stage.add("plain", Link(gate, "keys"), repetition="for_each", size=2)
    follower = stage.add("plain", Link(late, "parents"))
    yield
    stage.design.replace(gate)
    stage.choose(stage.design.shrink, stage.design.replace)(late)
    stage.choose(stage.design.update, stage.readdress)(follower)


def read_is_deferred(stage):
    gate = stage.add("plain")
    reader = stage.add(stage.choose("named", "store"), Link(gate, "read"))
    yield
    stage.design.update(gate)
    if not reader.kind.holds_data and stage.choose(False, True):
        stage.design.replace(reader)


def anything(stage):
    for _ in range(stage.choose(2, 3)):
        earlier = stage.choose(*stage.design.blocks)
        kind = stage.choose(*KINDS).removeprefix("sim_")
        argument = stage.choose("uses", "parents", "replace_triggered_by")
        block = stage.add(kind, Link(earlier, argument), repetition=stage.choose(*_ANY_REPETITION))
        # Where names shift in place, the reference's steps are on other objects than were meant.
        if earlier.kind.renames and argument == "replace_triggered_by":
            block.links = []
        if not block.kind.renames and not block.kind.is_secret:
            block.provisioners = stage.choose((), (), ("create",), ("destroy",))
        if not block.kind.is_secret and stage.choose(False, False, True):
            stage.add_child(block)
    yield
    stage.design.edit()


CURABLE = [
    data_is_rekeyed_with_its_child,
    names_shift_in_place,
    parent_is_replaced,
    create_takes_over,
    name_changes_its_case,
    read_is_deferred,
]
"""The reference can go wrong on these, and the safe order must end well, with or without facts."""
CURABLE_WITH_FACTS = [
    trigger_fires_a_round_early,
    later_round_destroys,
    child_names_a_new_parent_by_value,
]
"""It takes a fact to say that what these replace is no loss, or what an argument names."""
PLOTS = [
    *CURABLE,
    *CURABLE_WITH_FACTS,
    one_leaves_and_another_joins,
    secret_takes_the_next_name,
    object_takes_the_next_key,
    data_inherits_create_first,
    new_name_overlaps_the_old,
    parent_of_data_is_replaced,
    parent_of_a_survivor_is_replaced,
    parent_is_replaced_and_child_readdressed,
    held_object_has_a_destroy_provisioner,
    twin_has_provisioners,
    twin_is_a_trigger,
    anything,
]
