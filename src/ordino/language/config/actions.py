"""Terraform's actions, which Ordino cannot run but has to place in another tool's plan."""

from ordino.language.config.configuration import Reference
from ordino.language.config.literals import listed, required
from ordino.language.config.references import Scanner, Symbols
from ordino.language.config.unsupported import Unsupported
from ordino.language.hcl import Block, as_keyword, as_native, as_steps


def action_references(triggers: list[Block], scanner: Scanner, symbols: Symbols) -> list[Reference]:
    """What a resource waits for on account of the actions that run before it."""
    found = []
    for trigger in triggers:
        scanner.refuse(Unsupported.ACTION, trigger.range)
        attributes = trigger.body.unchecked().attributes
        if condition := attributes.get("condition"):
            found += scanner.expression(condition.expression, "action_trigger", symbols | {"self"})
        events = map(as_keyword, listed(required(attributes, "events", trigger.range)))
        if not any(event and event.startswith("before_") for event in events):
            continue
        for entry in listed(required(attributes, "actions", trigger.range)):
            match as_steps(as_native(entry)):
                case "action", [str(kind), str(name), *_] if (
                    kind,
                    name,
                ) in scanner.declared.actions:
                    _, body = scanner.declared.actions[kind, name].partial(("provider",), {})
                    found += scanner.body(body, frozenset({"count", "each"}), "action_trigger")
    return found
