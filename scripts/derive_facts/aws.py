"""Rules for the AWS provider. A refused create names its operation, which leads to the API."""

import re
from collections.abc import Iterable

from botocore import xform_name
from botocore.model import OperationModel

from ordino.hazards.evidence.type_facts import Claim, Link, Relation, SecondCreate
from scripts.derive_facts.aws_apis import cloudformation_type, services
from scripts.derive_facts.subject import Rule, Subject

_FAILED_CALL = re.compile(r"operation error ([\w -]+): ([A-Z][a-z]+)(\w*)")
_READS = ("Get", "Describe", "List", "Head")
_IS_TAKEN = re.compile(r"Exist|Duplicate|Conflict|InUse")
_PICKS_ONE = re.compile(r"(?<!Catalog)(?<!Revision)(Id|Identifier|Version)s?$")
_OPPOSITES = {
    "Create": "Delete",
    "Put": "Delete",
    "Associate": "Disassociate",
    "Attach": "Detach",
    "Register": "Deregister",
}


class _Create:
    def __init__(self, service: str, verb: str, noun: str) -> None:
        self.service = services()[service]
        self.verb, self.noun = verb, noun
        self.operation = self.service.operation_model(verb + noun)

    @property
    def delete(self) -> OperationModel | None:
        name = _OPPOSITES.get(self.verb, "") + self.noun
        return self.service.operation_model(name) if name in self.service.operation_names else None

    @property
    def second_create(self) -> SecondCreate | None:
        errors = (shape.name for shape in self.operation.error_shapes)
        if any(_IS_TAKEN.search(name) and not re.search("Not|Non|Tag", name) for name in errors):
            return SecondCreate.REFUSED if self.verb == "Create" else None
        return SecondCreate.TAKES_OVER if self.verb in ("Put", "Set", "Update") else None


def _create_of(subject: Subject) -> _Create | None:
    for attempt in subject.answers.attempts if subject.answers else ():
        call = _FAILED_CALL.search(attempt.failure)
        service = services().get(call[1]) if call else None
        if (
            call
            and service
            and call[2] not in _READS
            and call[2] + call[3] in service.operation_names
        ):
            return _Create(*call.groups())
    return None


def _only_reads(subject: Subject) -> bool:
    """Such a type may only wait for an object, as a certificate's validation does."""
    attempts = subject.answers.attempts if subject.answers else ()
    return not _create_of(subject) and any(_FAILED_CALL.search(each.failure) for each in attempts)


def _optional_parents(subject: Subject, create: _Create) -> set[str]:
    """What both the create and the delete can be told, such as the bus of an event rule."""
    shapes = (create.operation.input_shape, create.delete and create.delete.input_shape)
    of_create, of_delete = (set(shape.members) if shape else set() for shape in shapes)
    found = (_argument_for(subject, member) for member in of_create & of_delete)
    return {name for name in found if name} - {"expected_bucket_owner"}


def _claims(subject: Subject, names: Iterable[str], scope: Iterable[str]) -> tuple[Claim, ...]:
    create = _create_of(subject)
    regional = {"region"}.intersection(subject.arguments)
    parents = _optional_parents(subject, create) if create else ()
    attributes = tuple(sorted(set(names))) or tuple(regional)
    claim = Claim(
        attributes=attributes,
        scope=tuple(sorted({*scope, *parents, *regional}.difference(attributes))),
        second_create=create.second_create if create else None,
    )
    return (claim,)


def by_identity(subject: Subject) -> tuple[Claim, ...] | None:
    """An identity with nothing required is that of a setting which a region has once."""
    if subject.schema.identity is None or _only_reads(subject):
        return None
    parts = subject.schema.identity.block.attributes
    names = {name for name, part in parts.items() if part.required}
    optional = parts.keys() - names - {"account_id"}
    if not (names or optional == {"region"}) or not {*names, *optional} <= {*subject.arguments}:
        return None
    return _claims(subject, names, optional)


def _argument_for(subject: Subject, member: str) -> str | None:
    """The one that is spelt like it, as name or work_group is for WorkGroupName."""
    words = xform_name(member).split("_")
    spellings = ("_".join(part) for part in (words, words[:-1], words[1:]))
    fixed = subject.answers.replacement.replaces if subject.answers else ()
    plain = {name.replace("_", ""): name for name in subject.arguments if name in fixed}
    if found := next((plain[key] for s in spellings if (key := s.replace("_", "")) in plain), None):
        return found
    create = _create_of(subject)
    is_own_name = create and member.lower() == f"{create.noun}name".lower()
    return "name" if is_own_name and "name" in plain else None


def _claims_by_members(
    subject: Subject, create: _Create, key: list[str]
) -> tuple[Claim, ...] | None:
    """If the caller chooses all of the key."""
    inputs = create.operation.input_shape.members if create.operation.input_shape else {}
    chosen = {name.lower() for name in inputs}
    if not key or not all(member.lower() in chosen for member in key):
        return None
    names = {name for member in key if (name := _argument_for(subject, member))}
    if len(names) < len(key):
        return None
    given = {name for name in names if subject.is_required(name) or name.endswith("name")}
    return _claims(subject, given or names, names)


def by_delete(subject: Subject) -> tuple[Claim, ...] | None:
    """What a delete must be told is what names the object."""
    create = _create_of(subject)
    if create is None or create.delete is None or create.delete.input_shape is None:
        return None
    shape = create.delete.input_shape
    optional = shape.members.keys() - shape.required_members
    if any(_PICKS_ONE.search(each) and not _argument_for(subject, each) for each in optional):
        return None  # What is required is then only the parent, as the cluster is of a member.
    key = [name for name in shape.required_members if not name.lower().endswith("token")]
    return _claims_by_members(subject, create, key)


def by_cloudformation(subject: Subject) -> tuple[Claim, ...] | None:
    create = _create_of(subject)
    schema = cloudformation_type(create.service, create.operation.name) if create else None
    if create is None or schema is None:
        return None
    key = schema["primaryIdentifier"]
    if set(key).intersection(schema.get("readOnlyProperties", ())):
        return None
    return _claims_by_members(subject, create, [path.rpartition("/")[2] for path in key])


def bucket_setting(subject: Subject) -> tuple[Link, ...] | None:
    create = _create_of(subject)
    if create and (create.service.service_id, create.verb) == ("S3", "Put"):
        to = ("aws_s3_bucket",)
        return (Link(argument="bucket", to=to, by="bucket", relation=Relation.INSIDE),)
    return None


RULES = (
    Rule("claims", "identity schema", by_identity),
    Rule("claims", "delete operation", by_delete),
    Rule("claims", "CloudFormation identifier", by_cloudformation),
    Rule("links", "put into a bucket", bucket_setting),
)
