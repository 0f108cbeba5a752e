"""Which provider configurations are known to reach the same remote."""

from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress

from ordino.base.addresses import ProviderAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Plan
from ordino.engine.replay import Replay
from ordino.engine.scope import UpstreamError
from ordino.language.config import uses
from ordino.language.hcl import evaluate
from ordino.language.values import is_wholly_known, to_json


def place_of(provider: ProviderAddress) -> Hashable:
    """A state may have it from the other registry, or as google-beta, for the same remote."""
    return provider.module, provider.alias


def _vendor(provider: ProviderAddress) -> str:
    return provider.source.type.removesuffix("-beta")


def _settings(plan: Plan, replay: Replay, address: ProviderAddress) -> Hashable | None:
    """None unless all are known."""
    block = plan.configuration.providers[address]
    with suppress(DiagnosticError, UpstreamError):
        context = replay.scope.provider_context(address, None)
        values = [
            (use.argument, evaluate(use.expression, context))
            for use in (uses(block.body) if block else ())
        ]
        if all(is_wholly_known(value) for _, value in values):
            return frozenset((name, to_json(value)) for name, value in values)
    return None


def repeated_blocks(plan: Plan, replay: Replay) -> Mapping[ProviderAddress, Hashable]:
    """Where modules of one root have equal provider blocks, the place of the first."""

    def name_of(address: ProviderAddress) -> Hashable:
        return root_of(address), _vendor(address), address.alias

    blocks = plan.configuration.providers
    namesakes = Counter(map(name_of, blocks))
    firsts: dict[Hashable, Hashable] = {}
    return {
        address: firsts.setdefault((name_of(address), settings), place_of(address))
        for address, block in blocks.items()
        if namesakes[name_of(address)] > 1 and not (block and block.for_each)
        if (settings := _settings(plan, replay, address)) is not None
    }


def services(
    plan: Plan, replay: Replay, repeated: Mapping[ProviderAddress, Hashable]
) -> Mapping[ProviderAddress, Hashable]:
    """Equal for the provider configurations of different roots that have the same settings.

    Each root's first such one stands for it. Within a root, two aliases stay two.
    """
    found: dict[ProviderAddress, Hashable] = {}
    firsts: dict[tuple[str, Hashable], Hashable] = {}
    for address in plan.configuration.providers:
        if (settings := _settings(plan, replay, address)) is not None:
            service, own = (_vendor(address), settings), repeated.get(address, place_of(address))
            if firsts.setdefault((root_of(address), service), own) == own:
                found[address] = service
    for change in plan.changes:  # A root whose last block of a provider is gone has none left.
        provider = change.provider
        if provider not in plan.configuration.providers:
            found[provider] = _vendor(provider), frozenset()
    return found
