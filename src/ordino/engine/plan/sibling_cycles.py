"""Instances that need each other, which Terraform refuses even where they do not change."""

from ordino.base.addresses import BlockAddress
from ordino.base.diagnostics import error
from ordino.engine.changes import Action
from ordino.engine.plan.draft import Draft
from ordino.language.config import Configuration
from ordino.language.graph import SIBLING_CURE


def refuse_idle_cycles(configuration: Configuration, draft: Draft) -> None:
    """Where all of the instances change, the order finds the loop, and explains it."""
    for (module, resource), changes in draft.by_resource.items():
        address = BlockAddress(module.path, resource)
        block = configuration.block(address)
        if block is None or not block.sibling_references:
            continue
        actions = {
            key: each.action for key, each in changes.items() if each and not each.after.is_null
        }
        named = {reference.key for reference in block.sibling_references}
        awaited = named if named <= actions.keys() else actions.keys()
        if len(awaited) > 1 and Action.NO_OP in actions.values():
            detail = f"The instances of {address} wait for each other. {SIBLING_CURE}"
            raise error("Cycle", detail, block.sibling_references[0].range)
