"""Has providers convert the objects that `moved` blocks have given another resource type."""

from ordino.base.addresses import Instance, ProviderSource
from ordino.base.diagnostics import error
from ordino.engine.plan.draft import Draft
from ordino.engine.run import Run
from ordino.external.providers import Provider, Providers


async def change_types(run: Run, draft: Draft, providers: Providers) -> None:
    """It comes before all evaluation, so the providers that are asked are not configured."""
    started: dict[ProviderSource, Provider] = {}
    for address, stored in list(draft.previous_state.objects.items()):
        instance = address.instance
        before = draft.previous_addresses.get(instance, instance)
        if before.resource.type == instance.resource.type:
            continue
        with run.attempt(instance):
            block = run.configuration.block(instance.block)
            if block is None:
                raise error("Resource type mismatch", _no_block(before, instance))
            uses = run.configuration.provider_of[instance.block]
            if uses.source not in started:
                started[uses.source] = await providers.start(uses.source)
            handler = await run.handler(instance, uses, block, started[uses.source])
            moved = await handler.take_over(before.resource.type, stored)
            draft.previous_state.objects[address] = draft.prior_state.objects[address] = moved
    for provider in started.values():
        await provider.close()


def _no_block(before: Instance, after: Instance) -> str:
    return (
        f"{before} moves to {after}, which is of another type and has no block to say which "
        "provider should convert it. Declare that resource, or remove the move."
    )
