"""Which instance of a provider configuration with `for_each` serves an object."""

from ordino.base.addresses import Instance, ModuleInstance, ProviderAddress, quote
from ordino.base.diagnostics import error
from ordino.engine.lifecycle import stored_provider_key
from ordino.engine.scope import Scope
from ordino.external.state import StoredObject
from ordino.language.hcl import evaluate
from ordino.language.values import CONCEALED, STRING, ConversionError, convert, null


def provider_key(
    scope: Scope, instance: Instance, provider: ProviderAddress, leaving: StoredObject | None
) -> str | None:
    """An object that is `leaving` goes by the state, since its own key may be gone."""
    configuration = scope.configuration
    block = configuration.providers.get(provider)
    if block is None or block.for_each is None:
        return None
    instances = scope.provider_instances(provider)
    if leaving:
        key = stored_provider_key(leaving)
        if key not in instances:
            made_by = f"the instance {quote(key)} of" if key is not None else "no instance of"
            detail = (
                f"{instance} was made by {made_by} {provider}, which the configuration no longer "
                "has. Keep that in the provider block until the object has been destroyed."
            )
            raise error("Provider instance not present", detail, block.range)
        return key

    chosen = configuration.provider_keys[instance.block]
    if chosen.call is None:
        context = scope.instance_context(instance)
    else:
        context = scope.call_context(ModuleInstance(instance.module.steps[: len(chosen.call)]))
    try:
        value = convert(evaluate(chosen.expression, context), STRING)
    except ConversionError:
        value = null()
    if value.marks & ~CONCEALED or not isinstance(value.data, str):
        detail = "The key must be a string that is known while planning, and is no secret."
        raise error("Invalid provider instance key", detail, chosen.expression.range)
    if value.data not in instances:
        detail = f"The for_each of {provider} has no key {quote(value.data)}."
        raise error("Provider instance not present", detail, chosen.expression.range)
    return value.data
