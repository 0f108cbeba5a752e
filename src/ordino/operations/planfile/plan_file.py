"""Saving a plan with all that it needs, and reading it back without any provider."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from ordino.base.addresses import Mode, ProviderSource, parse_instance, parse_provider, parse_target
from ordino.base.diagnostics import DiagnosticError, Diagnostics, SourceFile, error
from ordino.base.dialect import DIALECTS
from ordino.base.root import Root
from ordino.base.system.private_files import make_private
from ordino.engine.changes import (
    Change,
    Importing,
    OutputChange,
    Plan,
    PlannedRead,
    PlanOptions,
    Schemas,
    TakenAlong,
)
from ordino.engine.scope import Inputs
from ordino.external.backends import StatePaths
from ordino.external.state import CLEAR, Cipher, dump_state, is_encrypted, parse_state
from ordino.external.state.format import revision_of
from ordino.language.config import VariableArguments, gather_variables, has_encryption_block, load
from ordino.language.schema import schema_from_data, schema_to_data
from ordino.language.values import DYNAMIC, Codec, Value, mark_paths, marks_by_path, null
from ordino.operations.members import from_member, in_member, member_project
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.planfile.estate_format import (
    ESTATE_HEADER,
    pack_estate,
    unpack_estate,
    with_roots,
)
from ordino.operations.planfile.order_format import (
    pack_fallback,
    pack_order,
    unpack_fallback,
    unpack_order,
)
from ordino.operations.planfile.plan_format import (
    MAGIC,
    VERSION,
    SavedChange,
    SavedOptions,
    SavedPlan,
    SavedValue,
)
from ordino.operations.planfile.review_format import (
    pack_review,
    unpack_review,
)
from ordino.operations.project import Project

_ANY = Codec(DYNAMIC)
_LARGEST = 512 << 20


def _encoded(reviewed: ReviewedPlan) -> bytes:
    if reviewed.roots:
        return ESTATE_HEADER + b"\n" + zlib.compress(pack_estate(reviewed, _encoded), 1)
    data = zlib.compress(msgspec.msgpack.encode(_saved(reviewed)), 1)
    return reviewed.cipher.encrypt(b"%s%d\n%s" % (MAGIC, VERSION, data))


def write_plan(reviewed: ReviewedPlan, path: Path) -> None:
    data = _encoded(reviewed)
    try:
        # A plan holds secrets, in the clear unless encryption is set up.
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            make_private(file.fileno())
            file.write(data)
    except OSError as problem:
        raise error("Failed to write plan file", f"{path}: {problem.strerror}.") from None


def is_plan(data: bytes) -> bool:
    return data.startswith((MAGIC, b"PK"))


def read_file(root: Root, name: str) -> bytes:
    try:
        return root.path(name).read_bytes()
    except OSError as problem:
        raise error("Failed to read the given file", f"{name}: {problem.strerror}.") from None


def open_file(project: Project, name: str) -> tuple[bytes, Cipher]:
    """A plan or a state in the clear, and the cipher that it took to read it.

    A file in the clear needs no configuration. The key of another is configured in its own
    directory, or else in the project's.
    """
    data = read_file(project.root, name)
    if not is_encrypted(data):
        return data, CLEAR
    beside = replace(project.root, directory=project.root.path(name).parent)
    if not beside.directory.samefile(project.root.directory) and has_encryption_block(beside):
        owner = Project(beside, project.start_directory, project.diagnostics, StatePaths())
        owner.take_variables(project)
        project = owner
    cipher = project.encryption.state if revision_of(data, name)[0] else project.encryption.plan
    return cipher.open(data, name).data, cipher


def read_plan(project: Project, name: str) -> ReviewedPlan:
    data, cipher = open_file(project, name)
    return replace(parse_plan(project.root, data, name, project), cipher=cipher)


def read_plan_to_apply(project: Project, name: str) -> ReviewedPlan:
    """Only the project's own methods may read it, so nobody without the key can plant one."""
    data = read_file(project.root, name)
    if (is_plan(data) or is_encrypted(data)) and not data.startswith(ESTATE_HEADER):
        data = project.encryption.plan.open(data, name).data
    return parse_plan(project.root, data, name, project, to_apply=True)


def parse_plan(
    root: Root, data: bytes, name: str, keys: Project | None = None, *, to_apply: bool = False
) -> ReviewedPlan:
    """In the plan of an estate, each root's part has that root's key, which `keys` leads to."""

    def parse_part(member: Root, part: bytes) -> ReviewedPlan:
        if not (keys and (to_apply or is_encrypted(part))):
            return parse_plan(member, part, name)
        with in_member(member.label):
            cipher = member_project(keys, member.label).encryption.plan
            return replace(parse_plan(member, cipher.open(part, name).data, name), cipher=cipher)

    def unusable(why: str) -> DiagnosticError:
        return error("Failed to read the plan", f"{name} {why}.")

    header, _, body = data.partition(b"\n")
    if data.startswith(b"PK"):
        raise unusable(
            "is a zip archive, like the plans of Terraform and OpenTofu. Only the program that "
            "saved such a plan can use it. Make a new one with `ordino plan -out=FILE`"
        )
    if not header.startswith(MAGIC):
        raise unusable("is not a saved plan. Make one with `ordino plan -out=FILE`")
    if header not in (b"%s%d" % (MAGIC, VERSION), ESTATE_HEADER):
        raise unusable("was saved by a newer Ordino. Upgrade, or make a new plan")
    try:
        inflater = zlib.decompressobj()
        packed = inflater.decompress(body, _LARGEST)
        if inflater.unconsumed_tail:
            raise unusable(f"expands to more than {_LARGEST >> 20} MiB. Split the configuration")
        if not inflater.eof:
            raise unusable("is cut short. Make a new plan")
        if header == ESTATE_HEADER:
            return unpack_estate(root, packed, parse_part)
        return _restored(root, msgspec.msgpack.decode(packed, type=SavedPlan))
    except (zlib.error, msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError):
        raise unusable("is damaged. Make a new plan") from None


def with_ephemeral_variables(
    saved: ReviewedPlan, arguments: VariableArguments, values: Mapping[str, Value]
) -> ReviewedPlan:
    """A saved plan lacks their values, so its apply is given them again. No other may change."""
    if saved.roots:
        shared = from_member(saved.plan.configuration.root, arguments)
        return with_roots(
            saved, {r: with_ephemeral_variables(s, shared, values) for r, s in saved.roots.items()}
        )
    plan = saved.plan
    root, module = plan.configuration.root, plan.configuration.root_module
    if not arguments and not any(variable.ephemeral for variable in module.variables.values()):
        return saved
    given = gather_variables(root, module, arguments, Diagnostics())
    given |= {name: value for name, value in values.items() if name in module.variables}
    ambient = gather_variables(root, module, (), Diagnostics())
    variables = dict(plan.variables)
    for name, value in given.items():
        if module.variables[name].ephemeral:
            variables[name] = value
        elif value not in (variables.get(name), ambient.get(name)):
            detail = f'The plan was made with another value of "{name}". Make a new plan.'
            raise error("Can't change variable when applying a saved plan", detail)
    plan = replace(plan, inputs=replace(plan.inputs, variables=variables))
    return replace(saved, review=replace(saved.review, plan=plan))


class _Changes:
    """Packs and unpacks changes by their schemas' types."""

    def __init__(self, schemas: Schemas) -> None:
        self._types = {key: schema.block.type for key, schema in schemas.items()}
        self._codecs = {key: Codec(kind) for key, kind in self._types.items()}

    def pack(self, change: Change) -> SavedChange:
        resource, importing = change.address.resource, change.importing or Importing()

        def pack(value: Value) -> SavedValue | None:
            key = change.provider.source, resource.mode, resource.type
            return None if value.is_null else _pack(value, self._codecs[key])

        return SavedChange(
            str(change.address),
            str(change.provider),
            change.action,
            pack(change.before),
            pack(change.after),
            change.deposed,
            str(change.previous_address) if change.previous_address else None,
            change.create_first,
            change.reason,
            change.replace_paths,
            change.private,
            _pack(change.before_identity) if change.before_identity else None,
            _pack(change.after_identity) if change.after_identity else None,
            importing.id,
            _pack(importing.identity) if importing.identity else None,
            (str(along.parent), along.is_disposable) if (along := change.taken_along) else None,
        )

    def unpack(self, saved: SavedChange) -> Change:
        address, provider = parse_instance(saved.address), parse_provider(saved.provider)
        key = provider.source, address.resource.mode, address.resource.type

        def unpack(value: SavedValue | None) -> Value:
            return (
                _unpack(value, self._codecs[key]) if value else null(self._types.get(key, DYNAMIC))
            )

        identity = _unpack(saved.import_identity) if saved.import_identity else None
        along = saved.taken_along
        return Change(
            address=address,
            provider=provider,
            action=saved.action,
            before=unpack(saved.before),
            after=unpack(saved.after),
            deposed=saved.deposed,
            previous_address=parse_instance(saved.previous_address)
            if saved.previous_address
            else None,
            create_first=saved.create_first,
            reason=saved.reason,
            replace_paths=saved.replace_paths,
            private=saved.private,
            before_identity=_unpack(saved.before_identity) if saved.before_identity else None,
            after_identity=_unpack(saved.after_identity) if saved.after_identity else None,
            importing=Importing(saved.import_id, identity) if saved.import_id or identity else None,
            taken_along=TakenAlong(parse_instance(along[0]), along[1]) if along else None,
        )


def _pack(value: Value, codec: Codec = _ANY) -> SavedValue:
    return SavedValue(codec.encode(value), list(marks_by_path(value).items()))


def _unpack(saved: SavedValue, codec: Codec = _ANY) -> Value:
    return mark_paths(codec.decode(saved.packed), dict(saved.marks))


def _saved(reviewed: ReviewedPlan) -> SavedPlan:
    plan = reviewed.plan
    configuration, options, changes = plan.configuration, plan.options, _Changes(plan.schemas)
    return SavedPlan(
        dialect=configuration.dialect.name,
        reference_version=configuration.dialect.version,
        files={name: file.text for name, file in configuration.files.items()},
        provider_sources=[astuple(source) for source in configuration.requirements],
        provider_versions=[(astuple(s), v) for s, v in reviewed.provider_versions.items()],
        schemas=[(astuple(s), m, t, schema_to_data(v)) for (s, m, t), v in plan.schemas.items()],
        options=SavedOptions(
            options.mode,
            options.refresh,
            [*map(str, options.targets)],
            [*map(str, options.excludes)],
            [*map(str, options.replace)],
        ),
        variables={name: _pack(value) for name, value in plan.lasting_variables.items()},
        timestamp=plan.timestamp,
        start_directory=plan.inputs.start_directory,
        workspace=plan.inputs.workspace,
        previous_state=dump_state(plan.previous_state),
        prior_state=dump_state(plan.prior_state),
        changes=[*map(changes.pack, plan.changes)],
        drift=[*map(changes.pack, plan.drift)],
        outputs=[(o.name, o.action, _pack(o.before), _pack(o.after)) for o in plan.outputs],
        relevant_attributes=[(str(at), path) for at, path in plan.relevant_attributes],
        errored=plan.errored,
        planned_reads=[(str(at), r.root, _pack(r.value)) for at, r in plan.planned_reads.items()],
        is_left_out=plan.is_left_out,
        order_mode=reviewed.order_mode,
        order=pack_order(reviewed.order, plan),
        review=pack_review(reviewed.review),
        module_directories=list(configuration.located.items()),
        backend=reviewed.backend,
        encrypts_state=reviewed.encrypts_state,
        fallback=pack_fallback(fallback, plan) if (fallback := reviewed.review.fallback) else None,
    )


def _restored(root: Root, saved: SavedPlan) -> ReviewedPlan:
    dialect = replace(DIALECTS[saved.dialect], version=saved.reference_version)
    files = {name: SourceFile(name, text) for name, text in saved.files.items()}
    registries = {each.registry for each in DIALECTS.values()}
    hosts = {
        (space, kind): host for host, space, kind in saved.provider_sources if host in registries
    }
    schemas = {
        (ProviderSource(*source), Mode(mode), kind): schema_from_data(data)
        for source, mode, kind, data in saved.schemas
    }
    changes, options = _Changes(schemas), saved.options
    variables = {name: _unpack(value) for name, value in saved.variables.items()}
    located = dict(saved.module_directories)
    plan = Plan(
        configuration=load(
            root,
            dialect,
            Diagnostics(),
            files,
            hosts,
            locate=lambda path, _: located[path],
            variables=lambda _: variables,
        ),
        options=PlanOptions(
            mode=options.mode,
            refresh=options.refresh,
            targets=tuple(map(parse_target, options.targets)),
            excludes=tuple(map(parse_target, options.excludes)),
            replace=tuple(map(parse_instance, options.replace)),
        ),
        inputs=Inputs(
            variables=variables,
            timestamp=saved.timestamp,
            start_directory=saved.start_directory,
            workspace=saved.workspace,
        ),
        previous_state=parse_state(saved.previous_state, "the plan's previous state"),
        prior_state=parse_state(saved.prior_state, "the plan's refreshed state"),
        changes=tuple(map(changes.unpack, saved.changes)),
        drift=tuple(map(changes.unpack, saved.drift)),
        outputs=tuple(
            OutputChange(name=name, action=action, before=_unpack(before), after=_unpack(after))
            for name, action, before, after in saved.outputs
        ),
        relevant_attributes=tuple((parse_instance(at), p) for at, p in saved.relevant_attributes),
        schemas=schemas,
        errored=saved.errored,
        planned_reads={
            parse_instance(at): PlannedRead(read, _unpack(value))
            for at, read, value in saved.planned_reads
        },
        is_left_out=saved.is_left_out,
    )
    review = unpack_review(saved.review, plan, unpack_order(saved.order, plan))
    fallback = unpack_fallback(saved.fallback, plan) if saved.fallback else None
    return ReviewedPlan(
        review=replace(review, fallback=fallback),
        order_mode=saved.order_mode,
        backend=saved.backend,
        encrypts_state=saved.encrypts_state,
        provider_versions={ProviderSource(*s): version for s, version in saved.provider_versions},
    )
