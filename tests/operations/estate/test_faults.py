"""Locks, failures and kills in an apply of several roots."""

import json
import signal
import zlib
from contextlib import closing

import pytest
from support import encrypted, state_servers
from support.estates import APP, BASE, output_of, reading
from support.project import finish
from support.roots import root_at

from ordino.external.state import open_store
from ordino.operations.planfile.plan_format import MAGIC


def test_a_lock_that_cannot_be_had_releases_the_others(estate):
    with state_servers.http_server() as free, state_servers.http_server() as taken:
        free, taken = sorted((free, taken), key=lambda server: server.url)
        estate.roots(a=backend(free), b=backend(taken)).quick("init", "-recursive")
        taken.lock = b'{"ID": "theirs", "Who": "somebody"}'
        told = estate.applied(status=1).text
        assert "In b:" in told
        assert "somebody" in told
        assert [method for method, _ in free.requests].count("LOCK") == 1
        assert not free.lock


def test_two_roots_cannot_share_a_state(estate):
    shared = 'terraform {\nbackend "local" { path = "../one.tfstate" }\n}'
    assert "a and b both keep" in estate.roots(a=shared, b=shared).applied(status=1).text


def test_after_a_failure_no_output_names_what_is_gone(estate):
    base = """
        variable "succeeds" { default = true }
        resource "terraform_data" "gate" {
          triggers_replace = var.succeeds
          provisioner "local-exec" { command = tostring(var.succeeds) }
        }
        resource "terraform_data" "role" { triggers_replace = terraform_data.gate.id }
        output "owner" { value = terraform_data.role.id }
    """
    middle = f'{reading("base")}\noutput "owner" {{ value = {output_of("base", "owner")} }}'
    estate.roots(base=base, middle=middle).applied()
    assert (
        "Failed: create base:terraform_data.gate"
        in estate.applied("-var=succeeds=false", status=1).text
    )
    assert estate.outputs("base") == estate.outputs("middle") == {}
    estate.applied()
    assert estate.outputs("base") == estate.outputs("middle") != {}


def test_an_output_stays_if_the_destroy_fails(estate):
    failing = 'provisioner "local-exec" {\nwhen = destroy\ncommand = "false"\n}\ninput    ='
    estate.roots(base=BASE.replace("input    =", failing), app=APP).applied()
    before = estate.outputs("base")
    estate.quick(
        "destroy", "-recursive", "-auto-approve", "-target=base:terraform_data.role", status=1
    )
    assert estate.outputs("base") == before


def settings(server):
    return dict.fromkeys(("address", "lock_address", "unlock_address"), server.url)


def backend(server):
    lines = "".join(f'{name} = "{value}"\n' for name, value in settings(server).items())
    return f'terraform {{\nbackend "http" {{\n{lines}}}\n}}\n'


def chained(source):
    return f"""
        variable "generation" {{}}
        resource "terraform_data" "many" {{
          count            = 4
          input            = {source}
          triggers_replace = var.generation
        }}
        output "id" {{ value = terraform_data.many[0].id }}
    """


@pytest.mark.parametrize("after", [2, 9, 14, 21])
def test_a_kill_loses_no_finished_object(estate, after):
    """Three roots, of which the second is on a server, and a kill after so many finished steps."""
    with state_servers.http_server() as server:
        config = json.dumps(settings(server))
        remote = f'data "terraform_remote_state" "b" {{\nbackend = "http"\nconfig = {config}\n}}'
        estate.roots(
            a=chained('"first"'),
            b=backend(server) + reading("a") + chained(output_of("a", "id")),
            c=remote + chained(output_of("b", "id")),
        ).quick("init", "-recursive")
        estate.applied("-var=generation=1")
        command = (
            "apply",
            "-recursive",
            "-auto-approve",
            "-json",
            "-var=generation=2",
            "-parallelism=2",
        )
        process, finished = estate.start("ordino", *command), []
        for line in process.stdout:
            if (event := json.loads(line))["type"] == "apply_complete":
                finished.append(event)
                if len(finished) == after:
                    process.send_signal(signal.SIGKILL)
        finish(process, status=None)
        server.lock = b""

        places = {"a": ("local", {}), "b": ("http", settings(server)), "c": ("local", {})}
        ids, outputs = {}, {}
        for root, place in places.items():
            with closing(open_store(root_at(estate / root), *place)) as store:
                state = store.read()
            ids[root] = {json.loads(each.attributes).get("id") for each in state.objects.values()}
            outputs[root] = {output.value.data for output in state.outputs.values()}
        for event in (each for each in finished if each["hook"]["action"] == "create"):
            assert event["hook"]["id_value"] in ids[event["root"]]
        assert all(outputs[root] <= ids[root] for root in places)
        for root in places:
            estate.quick("apply", "-auto-approve", "-var=generation=2", at=root)
        estate.quick("plan", "-recursive", "-detailed-exitcode", "-var=generation=2")


def test_each_root_of_a_saved_plan_has_its_own_key(estate):
    estate.roots(sealed=encrypted.ITEMS, clear='resource "terraform_data" "a" {}')
    key = encrypted.USUAL + encrypted.uses("plan", "a")
    encrypted.encrypt(estate.root("sealed"), key)
    estate.quick("plan", "-recursive", "-out=tfplan")
    inflated = zlib.decompress((estate / "tfplan").read_bytes().partition(b"\n")[2])
    assert (inflated.count(b"encrypted_data"), inflated.count(MAGIC)) == (1, 1)
    assert encrypted.PLANTED in estate.quick("show", "tfplan").out

    encrypted.encrypt(estate.root("sealed"))
    estate.quick("apply", "tfplan", status=1)
    encrypted.encrypt(estate.root("sealed"), key)
    estate.quick("apply", "tfplan")
    assert encrypted.leaks(estate.root("sealed")) == []
    estate.assert_settled()
