"""Edits with any number of hazards, as the text before and after."""

import json


def resource(kind, label, *lines):
    return f'resource "sim_{kind}" "{label}" {{\n' + "".join(f"  {x}\n" for x in lines) + "}\n"


def _counted(kind, label, size, *lines):
    return resource(kind, label, f"count = {size}", *lines)


def reordered_count(size):
    def text(names):
        block = _counted("upsert", "a", size, "name = local.names[count.index]")
        return f"locals {{ names = {json.dumps(names)} }}\n{block}"

    names = [f"n{index}" for index in range(size)]
    return text(names), text(names[1:] + names[:1])


def holders_of_one(size):
    def text(image):
        held = resource("guarded", "a", 'name = "a"', f'image = "{image}"')
        return held + _counted("plain", "holder", size, "uses = [sim_guarded.a.id]")

    return text("old"), text("new")


def holders_of_their_own(size):
    """The held objects give way to others that are no twins of theirs."""

    def text(label):
        held = _counted("strict", label, size, f'name = "{label}${{count.index}}"')
        uses = f"uses = [sim_strict.{label}[count.index].id]"
        return held + _counted("plain", "holder", size, uses)

    return text("old"), text("new")


def holders_in_blocks(size):
    """Every fifth cannot be helped, since its old and its new object have the same name."""

    def text(image):
        return "".join(
            resource(kind, f"a{n}", f'name = "a{n}"', f'image = "{image}"')
            + resource("plain", f"holder{n}", f"uses = [sim_{kind}.a{n}.id]")
            for n in range(size)
            for kind in ["guarded" if n % 5 else "strict"]
        )

    return text("old"), text("new")


def flags_in_blocks(size):
    """Each repair has to turn an inherited flag and release a wait, which is the last resort."""
    flag = "lifecycle { create_before_destroy = true }"

    def text(image):
        return "".join(
            resource("unique", f"a{n}", f'name = "a{n}"', f'image = "{image}"')
            + resource(
                "plain", f"b{n}", f'image = "{image}"', f"depends_on = [sim_unique.a{n}]", flag
            )
            for n in range(size)
        )

    return text("old"), text("new")


def holders_in_modules(size):
    """All the held objects have one name, each in its own instance of a module."""

    def files(image):
        held = resource("guarded", "a", 'name = "same"', f'image = "{image}"')
        uses = "uses = [sim_guarded.a.id]", "note = sim_guarded.a.name"
        return {
            "main.tf": f'module "m" {{\n  source = "./m"\n  count = {size}\n}}\n',
            "m/main.tf": held + resource("plain", "holder", *uses),
        }

    return files("old"), files("new")


CROWDS = [
    reordered_count,
    holders_of_one,
    holders_of_their_own,
    holders_in_blocks,
    flags_in_blocks,
    holders_in_modules,
]
