"""`ordino why`"""

import pytest
from support.stories import CREATE_FIRST, block, call, edited, item, provisioner, published


def says(result, *phrases):
    """In this order."""
    rest = result.text.replace("terraform_data.", "")
    for phrase in phrases:
        assert phrase in rest, result.out
        rest = rest.partition(phrase)[2]


def why(project, *names, flags=(), **options):
    addresses = (name if "." in name else f"terraform_data.{name}" for name in names)
    return project.ordino("why", *flags, *addresses, **options)


def town(n):
    return "".join(
        [
            item("base", f'input = "v{n}"'),
            block("locals", "name = terraform_data.base.input"),
            item("net", "triggers_replace = local.name"),
            item("host", "triggers_replace = terraform_data.net.id"),
            item("dns", "input = terraform_data.host.id", CREATE_FIRST),
            item("calm"),
            item("hook", "lifecycle {", "replace_triggered_by = [terraform_data.base]", "}"),
            block('variable "size"', f"default = {3 - n}"),
            item("pool", "count = var.size"),
            item("gone", 'input = "x"') * (n == 1),
        ]
    )


def test_every_kind_of_change(project):
    edited(project, town(1), town(2)).ordino("plan", "-out=p")

    def ask(*names, **options):
        return why(project, *names, flags=["-plan=p"], **options)

    says(
        ask("host"),
        "host will be replaced.",
        "the input of base was edited (main.tf:2)",
        "local.name refers to base",
        "the triggers_replace of net changes, which forces a replacement",
        "net will be replaced, so its id is known only after apply",
        "the triggers_replace of host is unknown, which forces a replacement",
        "create-first, although its own block does not ask",
        "dns sets create_before_destroy",
    )
    says(ask("dns"), "dns will be updated.", "base was edited", "the input of dns is unknown")
    says(ask("hook"), "base was edited", "base will be updated, and replace_triggered_by")
    says(ask("pool"), "pool[1] will be destroyed.", "var.size", "count no longer reaches")
    says(ask("gone"), "its block is gone")
    says(ask("calm"), "calm does not change.")
    says(ask("dns", "base"), "waits for update base.", "create net waits for update base")
    says(ask("gone", "dns"), "Nothing orders")
    says(ask("calm", "dns"), "Nothing orders them. calm does not change.")
    says(ask("hook", "hook"), "create hook waits for destroy hook")
    says(ask("hots", status=1), "Unknown address", "host")
    says(why(project, "calm", flags=["-replace=terraform_data.calm"]), "-replace names it")
    says(why(project, "calm", flags=["-destroy"]), "-destroy takes it")


def test_the_start_of_a_long_chain_is_reached(project):
    rest = "".join(
        item(f"r{n + 1}", f"triggers_replace = terraform_data.r{n}.id") for n in range(40)
    )
    edited(project, *(item("r0", f"triggers_replace = {n}") + rest for n in "12"))
    result = why(project, "r40")
    says(result, "of r0 was edited", "and so on", "of r40 is unknown")
    assert len(result.out.splitlines()) < 60


def test_a_deposed_and_a_tainted_object(project):
    before = item("a", "triggers_replace = 1", CREATE_FIRST)
    after = item("a", "triggers_replace = 2", CREATE_FIRST, provisioner("exit 1"))
    edited(project, before, after).apply(status=1)
    says(
        why(project, "a"),
        "tainted",
        "deposed object",
        "stopped before destroying it",
        "still exists",
    )


def test_what_waits_for_a_round_says_so(project):
    project.write(item("a") + item("b", "for_each = toset([terraform_data.a.id])"))
    says(why(project, "b"), "later round", "a will be created, so its id is known only after apply")
    says(why(project, "b", flags=["-order=terraform"]), "cannot plan b")


@pytest.mark.tools
def test_drift_and_a_changed_read(project):
    file = block('resource "local_file" "f"', 'filename = "f"', 'content = "x"')
    read = block('data "local_file" "d"', 'filename = "d"')
    users = item("a", "triggers_replace = local_file.f.id")
    users += item("b", "triggers_replace = data.local_file.d.content")
    project.write({"main.tf": file + read + users, "d": "one"}).init()
    project.apply()
    project.write({"f": None, "d": "two"}).ordino("plan", "-out=p")
    says(why(project, "a", flags=["-plan=p"]), "local_file.f was deleted outside", "forces")
    says(why(project, "b", flags=["-plan=p"]), "content of data.local_file.d reads differently")


def test_causes_in_someone_elses_module(project):
    def release(n, *more):
        text = block('variable "size"') + block('variable "net"')
        text += item("own", f"triggers_replace = {n}") + item("fed", "triggers_replace = var.size")
        text += item("flagged", "input = var.net", CREATE_FIRST) + "".join(more)
        given = f"size = {n}", "net = terraform_data.net.id"
        module = call("m", *given, source=published(project, text))
        return module + item("net", f"triggers_replace = {n}")

    edited(project, release(1, item("dropped")), release(2)).ordino("plan", "-out=p")

    def ask(name):
        return why(project, name, flags=["-plan=p"])

    inside = "inside module.m, which is someone else's"
    says(ask("module.m.terraform_data.own"), inside, "pin the version that you had, at main.tf:2")
    says(
        ask("module.m.terraform_data.fed"), "size given to module.m (main.tf:3)", "change that back"
    )
    says(ask("module.m.terraform_data.dropped"), inside, "removed { from = module.m.dropped")
    says(ask("net"), "inside module.m", "In your own code", "main.tf:4")
