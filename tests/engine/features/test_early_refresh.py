"""A refresh waits for reads upstream of it, and not for other managed objects."""

import pytest
from support.estates import Estate
from support.stories import block, item

GUARD = block("lifecycle", block("precondition", "condition = var.ok", 'error_message = "No."'))
CHAIN = [
    block('variable "ok"', "default = true"),
    item("first", GUARD),
    item("second", "input = terraform_data.first.id"),
    block(
        'data "terraform_remote_state" "tunnel"',
        'backend = "local"',
        'config = { path = "other.tfstate" }',
        "depends_on = [terraform_data.second]",
    ),
    item("third", "depends_on = [data.terraform_remote_state.tunnel]"),
]


@pytest.fixture
def chain(tmp_path):
    empty = '{"version": 4, "serial": 1, "lineage": "x", "outputs": {}, "resources": []}'
    project = Estate(tmp_path / "chain").write({"main.tf": "".join(CHAIN), "other.tfstate": empty})
    project.quick("apply", "-auto-approve")
    return project


def refreshed(result):
    starts = (event for event in result.events if event["type"] == "refresh_start")
    return sorted(event["hook"]["resource"]["resource_name"] for event in starts)


def test_each_object_is_read_once(chain):
    assert refreshed(chain.quick("plan", "-json")) == ["first", "second", "third"]
    assert refreshed(chain.quick("plan", "-json", "-refresh=false")) == []
    assert refreshed(chain.quick("plan", "-json", "-exclude=terraform_data.second")) == ["first"]


def test_only_a_read_holds_a_refresh_back(chain):
    failed = chain.quick("plan", "-json", "-var", "ok=false", status=1)
    assert refreshed(failed) == ["first", "second"]
