"""`check` blocks."""

from ordino.base.addresses import Mode, Resource
from ordino.base.diagnostics import error
from ordino.language.config.configuration import Check
from ordino.language.config.declarations import Declaration
from ordino.language.config.references import Scanner, out_of_reach


def read_check(name: str, declaration: Declaration, scanner: Scanner) -> Check:
    layers = declaration.content((), {"assert": (), "data": ("type", "name")})
    data = None
    for block in layers.blocks("data"):
        data = Resource(Mode.DATA, *block.labels)
        nested, _ = Declaration([block]).partial(("count", "for_each"), {"lifecycle": ()})
        nested.reserve("lifecycle")
        for argument, attribute in nested.attributes.items():
            detail = f"A data source in a check block is read once. Remove {argument}."
            raise error(f'Invalid "{argument}" attribute', detail, attribute.name_range)
    assertions, references = scanner.conditions(layers.blocks("assert"))
    if not assertions:
        detail = "A check block needs at least one assert block."
        raise error("Zero assert blocks", detail, declaration.range)
    for reference in references:
        if reference.target in scanner.declared.check_of and reference.target != data:
            raise out_of_reach(reference)
    return Check(
        name=name,
        range=declaration.range,
        assertions=assertions,
        references=tuple(references),
        data=data,
    )
