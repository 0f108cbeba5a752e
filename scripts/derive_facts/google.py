"""Rules for the Google provider, which answers an import of no id with the forms that an id has:

^projects/(?P<project>[^/]+)/instances/(?P<instance>[^/]+)/databases/(?P<name>[^/]+)$
"""

import re

from ordino.hazards.evidence.type_facts import Claim, Link, Relation, SecondCreate
from scripts.derive_facts.subject import Rule, Subject

_FIRST_FORM = re.compile(r"accepted formats: \[\^?(\S+?)\$?(?: |]:)")
_PART = re.compile(r"\(\?P<(\w+)>[^)]*\)")
_PLACES = ("project", "region", "zone", "location")
_GRANT = re.compile(r"(\w+)_iam_(member|binding|policy|audit_config)")
_GRANTED = {
    "member": ("role", "member"),
    "binding": ("role",),
    "policy": (),
    "audit_config": ("service",),
}
_OF_ANY_GRANT = {"role", "member", "members", "condition", "policy_data", "audit_log_config"}


def _form(subject: Subject) -> str:
    found = _FIRST_FORM.search(subject.answers.import_failure) if subject.answers else None
    return found[1] if found else ""


def _second_create(subject: Subject, form: str) -> SecondCreate | None:
    """A POST to the collection is the standard create, which refuses a name that is taken."""
    attempts = subject.answers.attempts if subject.answers else ()
    writes = (each for attempt in attempts for each in attempt.requests if each[:3] != "GET")
    method, _, path = next(writes, "").partition(" ")
    collection = _PART.sub("", form).rstrip("/").rpartition("/")[2]
    if method == "POST" and collection and path.rstrip("/").endswith(f"/{collection}"):
        return SecondCreate.REFUSED
    return SecondCreate.TAKES_OVER if method == "PATCH" else None


def by_import_form(subject: Subject) -> tuple[Claim, ...] | None:
    form = _form(subject)
    parts = _PART.findall(form)
    if not parts or not set(parts) <= set(subject.arguments) or _GRANT.fullmatch(subject.name):
        return None
    scope = [n for n in parts[:-1] if n in _PLACES or not subject.is_required(n)]
    # Beside a project, a parent is written as its name or as its link.
    parents = [name for name in parts[:-1] if name not in _PLACES and "project" in parts]
    claim = Claim(
        attributes=tuple(name for name in parts if name not in scope),
        scope=tuple(scope),
        second_create=_second_create(subject, form),
        stored_as=dict.fromkeys(parents, "*/{}"),
    )
    return (claim,)


def _granted_on(subject: Subject) -> tuple[str, tuple[str, ...], list[str]] | None:
    """The type whose policy it changes, what it grants, and the arguments that name the object."""
    grant = _GRANT.fullmatch(subject.name)
    if grant is None or "etag" not in subject.schema.block.attributes:
        return None
    granted = _GRANTED[grant[2]]
    return grant[1], granted, [n for n in subject.arguments if n not in {*_OF_ANY_GRANT, *granted}]


def by_grant(subject: Subject) -> tuple[Claim, ...] | None:
    """Each edits one policy, so a second one succeeds, and the destroy of either revokes."""
    if (found := _granted_on(subject)) is None:
        return None
    _, granted, naming = found
    names = [name for name in naming if subject.is_required(name)]
    scope = [name for name in naming if name not in names]
    if not names:
        return None
    claim = Claim(
        attributes=(*names, *granted),
        scope=(*scope, *{"condition"}.intersection(subject.arguments)),
        second_create=SecondCreate.TAKES_OVER,
        stored_as={name: "*/{}" for name in names if name not in _PLACES and "project" in scope},
    )
    return (claim,)


def _inside(argument: str, parent: Subject) -> tuple[Link, ...]:
    named = _PART.findall(_form(parent))[-1:]
    by = named[0] if named and named[0] in parent.arguments else None
    return (Link(argument=argument, to=(parent.name,), by=by, relation=Relation.INSIDE),)


def by_nesting(subject: Subject) -> tuple[Link, ...] | None:
    """An object lives inside the one of its service whose id its own begins with."""
    if found := _granted_on(subject):
        names = [name for name in found[2] if subject.is_required(name) and name not in _PLACES]
        parent = subject.siblings.get(found[0])
        return _inside(names[0], parent) if parent and len(names) == 1 else None
    form = _form(subject)
    parts = list(_PART.finditer(form))
    if len(parts) < 2 or parts[-2][1] in _PLACES or parts[-2][1] not in subject.arguments:
        return None
    start = _PART.sub("*", form[: parts[-2].end()])
    service = "_".join(subject.name.split("_")[:2])
    parents = [
        each
        for name, each in subject.siblings.items()
        if name.startswith(service) and not _GRANT.fullmatch(name)
        if "/" in start and _PART.sub("*", _form(each)) == start and by_import_form(each)
    ]
    refused = [p for p in parents if _second_create(p, _form(p)) is SecondCreate.REFUSED]
    return _inside(parts[-2][1], refused[0]) if len(refused) == 1 else None


RULES = (
    Rule("claims", "form of its id", by_import_form),
    Rule("claims", "grant in a policy", by_grant),
    Rule("links", "id in its parent's", by_nesting),
)
