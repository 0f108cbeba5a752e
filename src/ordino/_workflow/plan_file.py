"""Saving a plan with all that it needs, and reading it back without any provider."""

import os
import pathlib
import zlib
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import astuple, replace

from ordino._addresses import Mode, ProviderSource, parse_instance, parse_provider, parse_target
from ordino._changes import Change, Importing, OutputChange, Plan, PlanOptions, Schemas
from ordino._config import gather_variables, load
from ordino._diagnostics import DiagnosticError, Diagnostics, SourceFile, error
from ordino._dialect import DIALECTS
from ordino._order import Edge, Order, Step
from ordino._schema import schema_from_data, schema_to_data
from ordino._scope import Inputs
from ordino._state import dump_state, make_private, parse_state
from ordino._values import DYNAMIC, Codec, Value, mark_paths, marks_by_path, null
from ordino._workflow.plan_format import (
    MAGIC,
    VERSION,
    SavedChange,
    SavedEdge,
    SavedOptions,
    SavedOrder,
    SavedPlan,
    SavedStep,
    SavedValue,
)
from ordino._workflow.proposal import Proposal
from ordino._workflow.review_format import pack_range, pack_review, unpack_range, unpack_review

_ANY = Codec(DYNAMIC)
_LARGEST = 512 << 20


def write_plan(proposal: Proposal, name: str) -> None:
    data = zlib.compress(msgspec.msgpack.encode(_saved(proposal)), 1)
    try:
        # A plan holds secrets in the clear.
        with open(name, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            make_private(file.fileno())
            file.write(b"%s%d\n%s" % (MAGIC, VERSION, data))
    except OSError as problem:
        raise error("Failed to write plan file", f"{name}: {problem.strerror}.") from None


def is_plan(data: bytes) -> bool:
    return data.startswith((MAGIC, b"PK"))


def read_file(name: str) -> bytes:
    try:
        return pathlib.Path(name).read_bytes()
    except OSError as problem:
        raise error("Failed to read the given file", f"{name}: {problem.strerror}.") from None


def parse_plan(data: bytes, name: str) -> Proposal:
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
    if header != b"%s%d" % (MAGIC, VERSION):
        raise unusable("was saved by a newer Ordino. Upgrade, or make a new plan")
    try:
        inflater = zlib.decompressobj()
        packed = inflater.decompress(body, _LARGEST)
        if inflater.unconsumed_tail:
            raise unusable(f"expands to more than {_LARGEST >> 20} MiB. Split the configuration")
        if not inflater.eof:
            raise unusable("is cut short. Make a new plan")
        return _restored(msgspec.msgpack.decode(packed, type=SavedPlan))
    except (zlib.error, msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError):
        raise unusable("is damaged. Make a new plan") from None


def with_ephemeral_variables(
    saved: Proposal, arguments: Sequence[tuple[Literal["var", "var-file"], str]]
) -> Proposal:
    """A saved plan lacks their values, so its apply is given them again. No other may change."""
    plan = saved.plan
    root = plan.configuration.root
    if not arguments and not any(variable.ephemeral for variable in root.variables.values()):
        return saved
    given = gather_variables(root, arguments, os.environ, Diagnostics())
    ambient = gather_variables(root, (), os.environ, Diagnostics())
    variables = dict(plan.variables)
    for name, value in given.items():
        if root.variables[name].ephemeral:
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
        )

    def unpack(self, saved: SavedChange) -> Change:
        address, provider = parse_instance(saved.address), parse_provider(saved.provider)
        key = provider.source, address.resource.mode, address.resource.type

        def unpack(value: SavedValue | None) -> Value:
            return (
                _unpack(value, self._codecs[key]) if value else null(self._types.get(key, DYNAMIC))
            )

        identity = _unpack(saved.import_identity) if saved.import_identity else None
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
        )


def _pack(value: Value, codec: Codec = _ANY) -> SavedValue:
    return SavedValue(codec.encode(value), list(marks_by_path(value).items()))


def _unpack(saved: SavedValue, codec: Codec = _ANY) -> Value:
    return mark_paths(codec.decode(saved.packed), dict(saved.marks))


def _pack_order(order: Order, plan: Plan) -> SavedOrder:
    index = {change.object: position for position, change in enumerate(plan.changes)}

    def pack(edge: Edge) -> SavedEdge:
        return SavedEdge(edge.before, edge.after, edge.rule, edge.reason, pack_range(edge.source))

    steps = [
        SavedStep(
            s.id, s.action, index[s.object] if s.change else None, s.wave, s.stores_create_first
        )
        for s in order.steps
    ]
    return SavedOrder(
        steps, [*map(pack, order.edges)], [*map(pack, order.dropped)], order.is_cyclic
    )


def _unpack_order(saved: SavedOrder, plan: Plan) -> Order:
    def unpack(edge: SavedEdge) -> Edge:
        source = unpack_range(edge.source, plan.configuration.files)
        return Edge(edge.before, edge.after, edge.rule, edge.reason, source)

    def step(s: SavedStep) -> Step:
        change = None if s.change is None else plan.changes[s.change]
        return Step(s.id, s.action, change, s.wave, s.stores_create_first)

    edges, dropped = tuple(map(unpack, saved.edges)), tuple(map(unpack, saved.dropped))
    return Order(tuple(map(step, saved.steps)), edges, saved.is_cyclic, dropped)


def _saved(proposal: Proposal) -> SavedPlan:
    plan = proposal.plan
    configuration, options, changes = plan.configuration, plan.options, _Changes(plan.schemas)
    return SavedPlan(
        dialect=configuration.dialect.name,
        reference_version=configuration.dialect.version,
        files={name: file.text for name, file in configuration.files.items()},
        provider_sources=[astuple(source) for source in configuration.requirements],
        provider_versions=[(astuple(s), v) for s, v in proposal.provider_versions.items()],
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
        order_mode=proposal.order_mode,
        order=_pack_order(proposal.order, plan),
        review=pack_review(proposal.review),
        module_directories=list(configuration.located.items()),
    )


def _restored(saved: SavedPlan) -> Proposal:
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
    )
    return Proposal(
        review=unpack_review(saved.review, plan, _unpack_order(saved.order, plan)),
        order_mode=saved.order_mode,
        provider_versions={ProviderSource(*s): version for s, version in saved.provider_versions},
    )
