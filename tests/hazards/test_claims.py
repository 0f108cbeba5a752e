"""Claims and holdings with the built-in facts, on plans for clouds that cannot run here."""

import json
import random
from ipaddress import ip_network

import pytest

from ordino import api
from ordino.hazards.evidence.stakes import Claim, Stake, StakeIndex
from ordino.hazards.evidence.type_facts import Overlap
from ordino.language.values import from_python

UNKNOWN = object()
OVERLAP, REMOVED, IN_USE = "exclusive-overlap", "same-object-removed", "destroy-in-use"


def change(address, actions, before, after, needs=()):
    return address, actions, before, after, needs


def create(address, after):
    return change(address, ["create"], None, after)


def destroy(address, before):
    return change(address, ["delete"], before, None)


def stays(address, value):
    return change(address, ["no-op"], value, value)


def update(address, before, edit, needs=()):
    return change(address, ["update"], before, before | edit, needs)


def replace(address, before, edit):
    return change(address, ["delete", "create"], before, before | edit)


def written(value):
    """Each argument of a block, as a literal, or as a value that only an apply gives."""
    return {name: "${uuid()}" if part is UNKNOWN else part for name, part in value.items()}


@pytest.fixture
def review(tmp_path):
    """The hazards of a plan as `show -json` prints it. What is `left_out` is in no block."""

    def run(*changes, left_out=()):
        blocks, stored, planned = {}, [], []
        for address, actions, before, after, needs in changes:
            kind, name = address.partition("[")[0].split(".")
            source = f"registry.terraform.io/hashicorp/{kind.partition('_')[0]}"
            head = {"address": address, "provider_name": source}
            if after:
                given = {k: v for k, v in written(after).items() if k not in ("id", *left_out)}
                blocks.setdefault(kind, {})[name] = (
                    given | {"count": 2} if "[" in address else given
                )
            if before:
                stored.append(head | {"values": before, "depends_on": needs})
            known = after and {k: v for k, v in after.items() if v is not UNKNOWN}
            unknown = {k: True for k, v in (after or {}).items() if v is UNKNOWN}
            sides = {"before": before, "after": known, "after_unknown": unknown}
            planned.append(head | {"change": {"actions": actions, **sides}})
        declared = [
            {"mode": "managed", "type": kind, "name": name}
            for kind, named in blocks.items()
            for name in named
        ]
        plan = {
            "format_version": "1.2",
            "terraform_version": "1.15.5",
            "planned_values": {},
            "configuration": {"root_module": {"resources": declared}},
            "prior_state": {"values": {"root_module": {"resources": stored}}},
            "resource_changes": planned,
        }
        (tmp_path / "main.tf.json").write_text(json.dumps({"resource": blocks}))
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        found = api.read_plan(tmp_path / "plan.json", tmp_path).hazards
        return [hazard for hazard in found if hazard.severity != "note"]

    return run


def verdicts(hazards):
    return sorted((each.code, each.severity, each.repairable) for each in hazards)


def record(name, kind):
    return {"zone_id": "Z1", "name": name, "type": kind}


def zone(*vpcs):
    return {"name": "corp.test", "vpc": [{"vpc_id": vpc} for vpc in vpcs]}


def rule(*ranges, direction="ingress", port=443):
    ports = {"protocol": "tcp", "from_port": port, "to_port": port}
    return {"security_group_id": "sg-1", "type": direction, "cidr_blocks": ranges, **ports}


def group(*rules):
    kept = ("protocol", "from_port", "to_port", "cidr_blocks")
    return {"id": "sg-1", "name": "app", "ingress": [{k: r[k] for k in kept} for r in rules]}


def subnet(block):
    return {"vpc_id": "vpc-1", "cidr_block": block}


def named(name, **more):
    return {"metadata": [{"name": name, **more}]}


def app(name, group):
    return {"name": name, "resource_group_name": group}


ONE, TWO = "10.1.0.0/16", "10.2.0.0/16"
RULE, RECORD = "aws_security_group_rule", "aws_route53_record"
MODERN = {"security_group_id": "sg-1", "ip_protocol": "tcp", "from_port": 443, "to_port": 443}
MANIFEST = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "namespace": "shop"}}

# An object that goes, one that clashes with it, and one that just does not.
PAIRS = {
    "a record beside a CNAME": (
        (RECORD, record("www.a.test", "CNAME")),
        (RECORD, record("WWW.a.test.", "A")),
        (RECORD, record("web.a.test", "A")),
    ),
    "a CNAME beside a record": (
        (RECORD, record("www.a.test", "TXT")),
        (RECORD, record("www.a.test", "CNAME")),
        (RECORD, record("www.a.test", "A")),
    ),
    "rules that share a range": (
        (RULE, rule(ONE)),
        (RULE, rule(TWO, ONE)),
        (RULE, rule(TWO, ONE, direction="egress")),
    ),
    "a rule under two types": (
        (RULE, rule(ONE, TWO)),
        ("aws_vpc_security_group_ingress_rule", MODERN | {"cidr_ipv4": TWO}),
        ("aws_vpc_security_group_egress_rule", MODERN | {"cidr_ipv4": TWO}),
    ),
    "a wider range": (
        ("aws_subnet", subnet("10.0.1.0/24")),
        ("aws_subnet", subnet("10.0.0.0/23")),
        ("aws_subnet", subnet("10.0.2.0/23")),
    ),
    "private zones in one VPC": (
        ("aws_route53_zone", zone("vpc-1", "vpc-2")),
        ("aws_route53_zone", zone("vpc-2")),
        ("aws_route53_zone", zone()),
    ),
    "a fixed address": (
        ("aws_instance", {"subnet_id": "subnet-1", "private_ip": "10.0.0.9"}),
        ("aws_network_interface", {"subnet_id": "subnet-1", "private_ips": ["10.0.0.9"]}),
        ("aws_network_interface", {"subnet_id": "subnet-1", "private_ips": UNKNOWN}),
    ),
    "a global name": (
        ("azurerm_linux_web_app", app("Shop", "old")),
        ("azurerm_windows_web_app", app("shop", "new")),
        ("azurerm_windows_web_app", app("blog", "old")),
    ),
    "a manifest": (
        ("kubernetes_secret", named("a", namespace="shop")),
        ("kubernetes_manifest", {"manifest": MANIFEST}),
        ("kubernetes_manifest", {"manifest": MANIFEST | {"kind": "ConfigMap"}}),
    ),
    "a nested path": (
        ("vault_mount", {"path": "shop/prod"}),
        ("vault_database_secrets_mount", {"path": "shop"}),
        ("vault_database_secrets_mount", {"path": "shop/production"}),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_claim_that_is_not_plain_equality(review, name):
    (kind, value), *news = PAIRS[name]
    clashing, apart = (
        review(destroy(f"{kind}.old", value), create(f"{other}.new", new)) for other, new in news
    )
    assert [(each.code, each.severity) for each in clashing] == [(OVERLAP, "error")]
    assert [each.code for each in apart if each.code != "rename-without-moved"] == []


def test_one_object_under_two_types_is_handed_over(review):
    old, new = named("shop") | {"id": "shop"}, named("shop") | {"id": UNKNOWN}
    (found,) = review(
        destroy("kubernetes_namespace.a", old), create("kubernetes_namespace_v1.a", new)
    )
    assert (found.code, found.repairable) == (OVERLAP, False)
    cure = " ".join(found.cure.split())
    assert "removed { from = kubernetes_namespace.a lifecycle { destroy = false } }" in cure
    assert 'import { to = kubernetes_namespace_v1.a id = "shop" }' in cure


def test_without_data_the_old_type_goes_first(review):
    value = named("a", namespace="shop")
    found = review(destroy("kubernetes_secret.a", value), create("kubernetes_secret_v1.a", value))
    assert verdicts(found) == [(OVERLAP, "error", True)]


def test_a_removed_mount_goes_before_one_below_it_is_made(review):
    old = destroy("vault_mount.old", {"path": "shop"})
    found = review(old, create("vault_mount.new", {"path": "shop/prod"}))
    assert verdicts(found) == [(OVERLAP, "error", True)]


def test_a_rule_that_its_group_has_already(review):
    held = stays("aws_security_group.app", group(rule(ONE), rule(TWO, port=22)))
    (found,) = review(held, create(f"{RULE}.new", rule(ONE)), left_out=["ingress"])
    assert (found.code, found.severity, found.repairable) == (OVERLAP, "error", False)
    assert f"to = {RULE}.new" in found.cure
    # A port goes with the ranges of its own rule.
    assert review(held, create(f"{RULE}.new", rule(TWO)), left_out=["ingress"]) == []


def test_a_group_only_mirrors_its_rule_resources(review):
    held = stays("aws_security_group.app", group(rule(ONE)))
    widened = replace(f"{RULE}.a", rule(ONE), {"cidr_blocks": [ONE, TWO]})
    assert review(held, widened, left_out=["ingress"]) == []
    assert review(held, destroy(f"{RULE}.a", rule(ONE)), left_out=["ingress"]) == []


def test_a_rule_that_moves_into_its_group_would_be_revoked(review):
    held = stays("aws_security_group.app", group(rule(ONE)))
    (found,) = review(held, destroy(f"{RULE}.a", rule(ONE)))
    assert (found.code, found.severity) == (REMOVED, "error")
    assert f"from = {RULE}.a" in found.cure


def test_an_update_takes_or_frees_a_claim(review):
    kind, first = "aws_lb_listener_rule", {"listener_arn": "arn:l", "priority": 1}
    second = first | {"priority": 2}
    frees, takes = update(f"{kind}.a", first, second), update(f"{kind}.b", second, first)
    for changes in [(frees, create(f"{kind}.b", first)), (destroy(f"{kind}.a", first), takes)]:
        assert verdicts(review(*changes)) == [(OVERLAP, "error", True)]
    assert verdicts(review(frees, takes))[0] == (OVERLAP, "error", False)
    assert review(frees, create(f"{kind}.b", first | {"priority": 3})) == []


def test_an_update_frees_a_name(review):
    renamed = update("aws_iam_user.a", {"name": "ann"}, {"name": "anna"})
    found = review(renamed, create("aws_iam_user.b", {"name": "ann"}))
    assert verdicts(found) == [(OVERLAP, "error", True)]


def test_what_is_shared_already_is_not_exclusive(review):
    def attachment(number):
        value = {"volume_id": "vol-1", "instance_id": f"i-{number}", "device_name": "/dev/sdf"}
        return f"aws_volume_attachment.n{number}", value

    second = review(stays(*attachment(1)), create(*attachment(2)))
    assert verdicts(second) == [(OVERLAP, "warning", False)]
    assert review(stays(*attachment(1)), stays(*attachment(2)), create(*attachment(3))) == []


def test_a_twin_in_a_stored_form_is_kept(review):
    kind, grant = "google_storage_bucket_iam_member", {"role": "roles/a", "member": "user:a@a.test"}
    old = destroy(f"{kind}.old", grant | {"bucket": "b/logs"})
    found = review(old, create(f"{kind}.new", grant | {"bucket": "logs"}))
    assert verdicts(found) == [("rename-without-moved", "warning", True), (REMOVED, "error", True)]
    assert review(old, create(f"{kind}.new", grant | {"bucket": "data"})) == []


def test_two_objects_that_name_no_project_are_in_the_same_one(review):
    def member(index, was, now):
        value = {"project": "p", "topic": "projects/p/topics/t", "role": "roles/a", "member": was}
        edit = {"project": UNKNOWN, "topic": "t", "member": now}
        return replace(f"google_pubsub_topic_iam_member.m[{index}]", value, edit)

    swapped = member(0, "user:a", "user:b"), member(1, "user:b", "user:a")
    assert {each.code for each in review(*swapped, left_out=["project"])} == {REMOVED}
    assert review(*swapped) == []


URL = "https://www.googleapis.com/compute/v1/projects/p/global/healthChecks/web"


@pytest.mark.parametrize("text", [URL, URL.replace("v1", "beta"), "global/healthChecks/web", "web"])
def test_google_objects_hold_each_other_by_link(review, text):
    check = {"name": "web", "id": URL.partition("v1/")[2], "self_link": URL}
    held = replace("google_compute_health_check.a", check, {"name": "shop", "self_link": UNKNOWN})
    before, edit = {"name": "b", "health_checks": [text]}, {"health_checks": UNKNOWN}
    holder = update("google_compute_backend_service.b", before, edit, [held[0]])
    assert [(each.code, each.severity) for each in review(held, holder)] == [(IN_USE, "error")]


@pytest.mark.parametrize(
    ("kind", "argument", "value", "expected"),
    [
        ("aws_lb", "security_groups", ["sg-1"], [IN_USE]),
        ("aws_unheard_of", "groups", ["sg-1"], [IN_USE]),
        ("aws_ssm_parameter", "value", "sg-1", []),
        ("aws_lambda_function", "environment", [{"variables": {"GROUP": "sg-1"}}], []),
        ("aws_lb", "tags", {"group": "sg-1"}, []),
        ("github_actions_variable", "value", "sg-1", []),
    ],
)
def test_only_what_uses_an_object_keeps_it_in_use(review, kind, argument, value, expected):
    held = replace("aws_security_group.app", {"id": "sg-1", "name": "app"}, {"id": UNKNOWN})
    holder = update(f"{kind}.holder", {argument: value}, {argument: UNKNOWN}, [held[0]])
    assert [each.code for each in review(held, holder)] == expected


def test_a_view_holds_no_data(review):
    table = {"dataset_id": "d", "table_id": "a", "view": []}
    view = table | {"view": [{"query": "select 1"}]}
    found = (
        review(replace("google_bigquery_table.a", v, {"table_id": "b"})) for v in (table, view)
    )
    assert [[each.code for each in hazards] for hazards in found] == [["data-replaced"], []]


def test_the_index_finds_just_the_ranges_that_overlap():
    chance = random.Random(1)
    ranges = [
        ip_network((chance.getrandbits(10) << 22, chance.randint(2, 10)), strict=False)
        for _ in range(200)
    ]
    claim, index = Claim(attributes=("range",), overlap={"range": Overlap.RANGES}), StakeIndex()
    for number, each in enumerate(ranges):
        index.add(claim, Stake(((str(each),),)), number)
    for asked in ranges:
        (stake,) = claim.stakes(from_python({"range": str(asked)}))
        found = sorted(number for batch in index.clashing(claim, stake) for number in batch)
        assert found == [number for number, each in enumerate(ranges) if each.overlaps(asked)]
