"""The laws of the safe order, as checks of one apply. Each yields the breaches that it finds.

Races decide how the reference ends, so whatever it can do in any race is no breach.
"""

from collections import Counter
from itertools import chain, islice

from hazards.simulated.commands import type_in
from hazards.simulated.kinds import KINDS
from hazards.simulated.plots import CURABLE, CURABLE_WITH_FACTS, parent_is_replaced
from hazards.simulated.remote import pointers
from hazards.simulated.scenes import USUAL_RACES

_NEVER_ERRORS = ("inherited-create-first", "deposed-left")
_ERRORS_FOR_DATA = ("data-replaced", "rename-without-moved")


class Verdict:
    def __init__(self, scene, quality, safe):
        self._scene, self._quality, self._safe = scene, quality, safe
        self._facts = scene.facts[quality]
        self._old = scene.start.remote.objects
        self._new = safe.remote.objects
        self._wanted_names = {name for block in scene.blocks for name in block.names}

    def breaches(self):
        laws = {
            "law 1": self._ends_no_worse(),
            "law 2": self._data_keeps_its_owner(),
            "law 6": self._destroys_nothing_unseen(),
            "cure": self._cures_what_it_can(),
        }
        if self._safe.succeeded:
            laws["law 5, result"] = self._ends_as_configured()
            laws["law 7"] = (f"{at} is in the state, but gone" for at in self._safe.ghosts)
        # Of an edit that the reference cannot order, nothing tells what it would have done.
        if self._scene.intention:
            laws["law 2, moves"] = self._moves_only_the_same_object()
            laws["law 4"] = self._destroys_no_more()
        if self._scene.intention and self._safe.succeeded:
            laws["law 3"] = self._makes_what_was_asked_for()
            laws["law 5, provisioners"] = self._runs_the_same_provisioners()
            laws["law 5, triggers"] = self._fires_the_same_triggers()
        return [f"{law}: {breach}" for law, found in laws.items() for breach in found]

    def _ends_no_worse(self):
        scene, safe = self._scene, self._safe
        if safe.succeeded:
            return
        errors = [
            hazard
            for event in safe.of_type("hazard")
            if (hazard := event["hazard"])["severity"] == "error" and not hazard["repaired"]
            if hazard["code"] not in _NEVER_ERRORS
        ]
        is_stop = safe.was_stopped and bool(errors)
        if is_stop and any(map(self._follows_from_facts, errors)):
            return
        if all(
            self._ends_well(each) and not (is_stop and self._lost_data(each))
            for each in scene.references()
        ):
            yield "it did not succeed, and the reference ends well in every race"
        elif (
            not is_stop
            and any(map(self._ends_well, islice(scene.references(), USUAL_RACES)))
            and not any(each.succeeded for each in scene.safe(self._quality))
        ):
            yield "it fails in every race, and the reference can end well"

    def _ends_well(self, outcome):
        return outcome.succeeded and not outcome.ghosts and not self._shifted(outcome)

    def _follows_from_facts(self, hazard):
        """Whether the facts call for a stop although the reference would end well."""
        types = {type_in(at) for at in hazard["addresses"] if "sim_" in at} & self._facts.keys()
        return any(
            self._facts[name] != KINDS[name].facts
            or (KINDS[name].holds_data and hazard["code"] in _ERRORS_FOR_DATA)
            for name in types
        )

    def _owners(self, outcome):
        """The name under which each object's data is now, by the name that it was seeded under."""
        now = outcome.remote.objects
        return {
            each["name"]: now[serial]["name"] if serial in now else None
            for serial, each in self._old.items()
            if "data" in each
        }

    def _lost_data(self, outcome):
        owners = self._owners(outcome)
        return [old for old in owners if old in self._wanted_names and owners[old] != old]

    def _shifted(self, outcome):
        """The names whose data has passed to another name, other than by a plain rename."""
        owners = self._owners(outcome)
        return [
            old
            for old, new in owners.items()
            if new not in (None, old) and (new in owners or old in self._wanted_names)
        ]

    def _data_keeps_its_owner(self):
        scene = self._scene
        for old, new in self._owners(self._safe).items():
            if new in (None, old) or not scene.intention:
                continue
            outcomes = chain(scene.references(), [scene.intention])
            if all(self._owners(each)[old] != new for each in outcomes):
                yield f"{new} has the data of {old}"

    def _moves_only_the_same_object(self):
        """The only moves that need no claim are those of `moved` blocks."""
        changes = (event["change"] for event in self._scene.intention.of_type("planned_change"))
        asked = {
            (change["previous_resource"]["addr"], change["resource"]["addr"])
            for change in changes
            if "previous_resource" in change
        }
        sources = {each["serial"]: at for at, each in self._scene.start.entries.items()}
        for address, entry in self._safe.entries.items():
            source = sources.get(entry["serial"], address).removesuffix(" (deposed)")
            target = address.removesuffix(" (deposed)")
            if source == target or (source, target) in asked:
                continue
            kind, old = KINDS[entry["type"]], self._old[entry["serial"]]
            has_claim = kind.second_create or self._facts.get(entry["type"], {}).get("claims")
            if not has_claim or kind.is_secret or old["name"].lower() != entry["name"].lower():
                yield f"{target} has what was {source}: {old['secret'] or old['name']}"

    def _makes_what_was_asked_for(self):
        epochs = {
            each.address: each.epoch for each in self._scene.old_blocks if not each.repetition
        }
        for block in self._scene.blocks:
            if not block.repetition and epochs.get(block.address, block.epoch) != block.epoch:
                address = f'{block.address}["{block.epoch}"]'
                if address not in self._safe.created:
                    yield f"{address} has a new key, but was not created"

    def _destroys_no_more(self):
        """Only a refusal in its own place counts as saving an object, not a failure elsewhere."""
        scene = self._scene
        for serial, each in self._old.items():
            if serial in self._new or self._facts.get(each["type"], {}).get("holds_data") is False:
                continue
            has_left_a_list = each["name"] not in self._wanted_names
            outcomes = chain(scene.intentions(defends=serial), scene.references())
            if not any(
                serial not in outcome.remote.objects
                or (has_left_a_list and each["name"] in self._shifted(outcome))
                for outcome in outcomes
            ):
                yield f"{serial} {each['name']} is destroyed, which the reference never does"

    def _ends_as_configured(self):
        wanted = Counter(
            (block.type, "" if block.kind.is_secret else name.lower(), block.image, block.note)
            for block in self._scene.blocks
            for name in block.names
        )
        found = Counter(
            (
                each["type"],
                (each["name"] or "").lower(),
                int(each["image"][1:].removesuffix("r")),
                int(each["note"][1:]),
            )
            for each in self._new.values()
        )
        yield from (f"{each} is missing" for each in wanted - found)
        yield from (f"{each} was not asked for" for each in found - wanted)
        handles = {each[key] for each in self._new.values() for key in ("id", "name")}
        for each in self._new.values():
            yield from (f"{each['name']} points to {p}" for p in pointers(each) if p not in handles)

    def _runs_the_same_provisioners(self):
        safe, intention = self._safe, self._scene.intention
        # A replacement that followed only from another is needless once that other is kept.
        needless = {
            each["name"]
            for at, each in safe.entries.items()
            if each["serial"] == self._scene.start.entries.get(at, {}).get("serial")
            and at not in safe.created
        }
        for when, name in intention.provisioned - safe.provisioned:
            if name not in needless:
                yield f"the {when} provisioner of {name} did not run"
        for when, name in safe.provisioned - intention.provisioned:
            if when == "create":  # The closing read makes again what went with another.
                is_excused = self._can_be_lost(name)
            else:  # To destroy first against an inherited flag runs it, and cures a failure.
                is_excused = not all(map(self._ends_well, self._scene.references()))
            if not is_excused:
                yield f"the {when} provisioner of {name} ran once more than the reference's"

    def _can_be_lost(self, name):
        outcomes = self._scene.intentions()
        return any(each.entries[at]["name"] == name for each in outcomes for at in each.ghosts)

    def _fires_the_same_triggers(self):
        safe, intention = self._safe, self._scene.intention
        yield from (f"{at} was not replaced" for at in intention.triggered - safe.created)
        yield from (f"{at} was triggered" for at in safe.triggered - intention.created)

    def _destroys_nothing_unseen(self):
        announced = self._safe.announced
        seen = {each["id"] for at, each in self._scene.start.entries.items() if at in announced}
        for step in self._safe.steps("delete"):
            address = step["resource"]["addr"]
            if address not in announced and step.get("id_value") not in seen:
                yield f"{address} was destroyed, but the first plan did not name it"

    def _cures_what_it_can(self):
        """Or an engine that always stopped, or never repaired, would pass."""
        scene = self._scene
        curable = {"complete": CURABLE + CURABLE_WITH_FACTS, "missing": CURABLE, "wrong": []}
        if scene.plot in curable[self._quality] and scene.is_pure:
            if not self._safe.succeeded:
                yield "it did not succeed"
            yield from (f"{name} has lost its data" for name in self._lost_data(self._safe))
        if scene.plot is parent_is_replaced and scene.is_pure and self._quality == "complete":
            children = {at for at, each in scene.start.entries.items() if each["parents"]}
            yield from (f"the plan did not replace {at}" for at in children - self._safe.announced)
