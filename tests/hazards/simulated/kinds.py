"""The types of the simulated remote, and what a project may say of them."""

from msgspec import Struct

REFUSED, TAKES_OVER = "refused", "takes-over"


class Kind(Struct, frozen=True):
    second_create: str | None = None
    """What becomes of a create whose name is taken. Without a rule, both objects exist."""
    guarded: bool = False
    """Whether a delete is refused while another object has this one's id."""
    is_named: bool = False
    """Whether its id is its name, which gives it away even without facts."""
    holds_data: bool = False
    is_secret: bool = False
    """Whether it is a generated secret, which has no name."""
    is_child: bool = False
    """Whether it dies with any of its `parents`, of which its state entry hears nothing."""
    renames: bool = False
    """Whether its name updates in place."""
    nests: bool = False
    """Whether its name is a path, which also clashes with those above and below it."""
    folds_case: bool = False

    def clash(self, one, other):
        if self.folds_case:
            return one.lower() == other.lower()
        if self.nests:
            return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
        return one == other

    @property
    def facts(self):
        """As in a facts file."""
        facts = {
            "claims": _claims(self.second_create),
            "delete_in_use": _in_use(self.guarded),
            "holds_data": self.holds_data,
            "in_place": ["note", "uses"],
        }
        if self.is_child:
            facts["links"] = _inside()
        if self.folds_case:  # A claim would say that `A` and `a` can coexist.
            del facts["claims"]
        return facts

    def wrong_facts(self, random):
        """One is wrong. With two, a fallback would rightly be withheld as known to do harm."""
        lies = [
            {"claims": _claims(None if self.second_create == REFUSED else REFUSED)},
            {"links": [] if self.is_child else _inside()},
        ]
        if not self.nests:  # Its claim is already short of the truth.
            lies.append({"delete_in_use": _in_use(not self.guarded)})
        return self.facts | random.choice(lies)


def _claims(second_create):
    return [{"attributes": ["name"], "second_create": second_create}] if second_create else []


def _inside():
    return [{"argument": "parents", "relation": "inside", "to": list(KINDS)}]


def _in_use(is_refused):
    return "refused" if is_refused else "allowed"


SIMPLE_KINDS = {
    "sim_plain": Kind(),
    "sim_guarded": Kind(guarded=True),
    "sim_unique": Kind(REFUSED),
    "sim_named": Kind(REFUSED, is_named=True),
    "sim_strict": Kind(REFUSED, guarded=True),
    "sim_upsert": Kind(TAKES_OVER, is_named=True),
    "sim_store": Kind(REFUSED, is_named=True, holds_data=True),
}
"""Those of which facts can tell the whole truth."""
KINDS = SIMPLE_KINDS | {
    "sim_database": Kind(REFUSED, is_named=True, holds_data=True, renames=True),
    "sim_person": Kind(REFUSED, holds_data=True, renames=True),
    "sim_token": Kind(is_secret=True),
    "sim_mount": Kind(REFUSED, is_named=True, nests=True),
    "sim_range": Kind(REFUSED, nests=True),
    "sim_policy": Kind(TAKES_OVER, is_named=True, folds_case=True),
    "sim_extension": Kind(REFUSED, is_named=True, is_child=True),
    "sim_schema": Kind(REFUSED, is_named=True, holds_data=True, is_child=True),
    "sim_grant": Kind(TAKES_OVER, is_child=True),
}
