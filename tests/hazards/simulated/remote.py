"""A remote service with the rules that make order matter."""

from collections import defaultdict
from itertools import count

from hazards.simulated.kinds import KINDS, REFUSED
from msgspec import Struct


class Harm(Struct, frozen=True, order=True):
    what: str
    """`in use`, `duplicate`, `no parent`, `lost`, or `cycle` for a plan that cannot be ordered."""
    name: str = ""


class Call(Struct, frozen=True, order=True):
    action: str
    name: str

    @classmethod
    def of(cls, before, after):
        fields = after or before
        action = "create" if not before else "update" if after else "delete"
        return cls(action, fields["name"] or "")

    def __str__(self):
        return f"{self.action} {self.name}"


class RefusedError(Exception):
    pass


def pointers(fields):
    return [*(fields["uses"] or ()), *(fields["parents"] or ())]


class Remote:
    """Unless it `refuses`, it only notes what it would refuse, so that no harm hides the next.

    Even then it refuses a second object in the place of the one whose serial it `defends`.
    """

    def __init__(self, objects=(), *, refuses=False, defends=None, outages=()):
        self.objects = dict(objects)
        """Each one's fields, by its serial."""
        self._by_name = defaultdict(list)
        """The serials that have had each type and name."""
        for serial, fields in self.objects.items():
            self._by_name[fields["type"], fields["name"]].append(serial)
        self.harms = set()
        self.calls = []
        self._refuses = refuses
        self._defends = defends
        self._outages = outages
        """The numbers of the calls that fail for no reason."""
        self._serials = count(1 + max((int(each[1:]) for each in self.objects), default=0))

    def seed(self):
        """Puts in the data that no configuration would bring back."""
        for serial, fields in self.objects.items():
            if KINDS[fields["type"]].holds_data:
                self.objects[serial] = fields | {"data": f"the data of {fields['name']}"}

    def find(self, type_name, entry):
        """What a state entry stands for. An id that is a name finds whatever has the name now."""
        found = self.objects.get(entry["serial"])
        if not found and KINDS[type_name].is_named:
            return next(self._rivals(type_name, entry, exactly=True), None)
        return found

    def apply(self, type_name, before, after):
        self.calls.append(Call.of(before, after))
        if len(self.calls) - 1 in self._outages:
            raise RefusedError("outage")
        if not before:
            return self._create(type_name, after)
        found = self.find(type_name, before)
        if after:
            return self._update(found, after) if found else after
        return found and self._delete(found)

    def _create(self, type_name, fields):
        kind, serial = KINDS[type_name], f"#{next(self._serials)}"
        inside = self._parents(fields) if kind.is_child else []
        rival = self._claim(type_name, fields)
        if rival and kind.second_create != REFUSED:
            serial = rival["serial"]
        secret = f"the secret of {serial}" if kind.is_secret else None
        own = {"id": f"id{serial}", "serial": serial, "secret": secret}
        return self._store(fields | own | {"type": type_name, "inside": inside})

    def _update(self, found, fields):
        if fields["name"] != found["name"] and KINDS[found["type"]].renames:
            self._claim(found["type"], fields)
        stored = self._store(found | fields | {"serial": found["serial"]})
        return fields | {"id": stored["id"]}

    def _delete(self, fields):
        holders = (each for each in self.objects.values() if fields["id"] in pointers(each))
        if KINDS[fields["type"]].guarded and any(holders):
            self._object_to("in use", fields["name"])
        self._remove(fields["serial"])

    def _remove(self, serial):
        self.objects.pop(serial, None)
        for child in [at for at, each in self.objects.items() if serial in each["inside"]]:
            self._remove(child)

    def _store(self, fields):
        if KINDS[fields["type"]].is_named:
            fields["id"] = fields["name"]
        self.objects[fields["serial"]] = fields
        self._by_name[fields["type"], fields["name"]].append(fields["serial"])
        return fields

    def _parents(self, fields):
        serials = {each[key]: at for at, each in self.objects.items() for key in ("name", "id")}
        if not serials.keys() >= set(fields["parents"] or ()):
            self._object_to("no parent", fields["name"])
        return [serials[each] for each in fields["parents"] or () if each in serials]

    def _claim(self, type_name, fields):
        """Returns the object that has the name already, if only one can."""
        rule = KINDS[type_name].second_create
        rivals = list(self._rivals(type_name, fields)) if rule else []
        if rivals and rule == REFUSED:
            is_defended = any(each["serial"] == self._defends for each in rivals)
            self._object_to("duplicate", fields["name"], firmly=is_defended)
        return rivals[0] if rivals else None

    def _rivals(self, type_name, fields, *, exactly=False):
        kind, name = KINDS[type_name], fields["name"]
        is_loose = kind.folds_case or (kind.nests and not exactly)
        for serial in self.objects if is_loose else self._by_name[type_name, name]:
            other = self.objects.get(serial)
            if other and other["type"] == type_name and kind.clash(name, other["name"]):
                yield other

    def _object_to(self, what, name, *, firmly=False):
        self.harms.add(Harm(what, name))
        if self._refuses or firmly:
            raise RefusedError(what)
