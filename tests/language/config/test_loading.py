import json
import shutil
from pathlib import Path

import pytest
from support.roots import HERE

from ordino.base.addresses import parse_block, parse_target
from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.config import argument_expressions, load, load_backend
from ordino.language.values import to_json


def block(configuration, address):
    return configuration.block(parse_block(address))


def mentions(references):
    return [(r.argument, str(r.target), r.key, r.rest) for r in references]


def refusal(loaded, text):
    with pytest.raises(DiagnosticError) as failure:
        loaded(text)
    return failure.value.diagnostics


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x_y.many", [("x_y.many", None, ())]),
        ("x_y.many[1].tags.Name", [("x_y.many", 1, ("tags", "Name"))]),
        ('x_y.many["1"].id', [("x_y.many", "1", ("id",))]),
        ("x_y.many.0.id", [("x_y.many", 0, ("id",))]),
        ("x_y.many[*].id", [("x_y.many", None, ())]),
        ("x_y.many[0 + 1].id", [("x_y.many", None, ())]),
        ("x_y.many[var.v].id", [("x_y.many", None, ()), ("var.v", None, ())]),
        ("resource.x_y.many[0]", [("x_y.many", 0, ())]),
        ("data.x_y.one.ids[2]", [("data.x_y.one", None, ("ids", 2))]),
        ("module.m[0].out.a", [("module.m", 0, ("out", "a"))]),
        ("module.m[*].out", [("module.m", None, ())]),
        ('var.v["a"][0]', [("var.v", None, ("a", 0))]),
        ("[for x_y in var.v : x_y.many]", [("var.v", None, ())]),
        ("path.module", []),
    ],
)
def test_a_reference_is_its_static_traversal(loaded, expression, expected):
    configuration = loaded(f"""
        variable "v" {{}}
        resource "x_y" "many" {{ count = 2 }}
        data "x_y" "one" {{}}
        module "m" {{
          source = "./m"
          count  = 1
        }}
        locals {{ it = {expression} }}
        --- m/main.tf
        output "out" {{ value = 1 }}
    """)
    assert [
        found[1:] for found in mentions(configuration.root_module.locals["it"].references)
    ] == expected


def test_each_reference_keeps_its_argument_and_line(loaded):
    configuration = loaded("""variable "v" {}
        resource "x_y" "b" {}
        resource "x_y" "a" {
          count = var.v
          rule {
            port = x_y.b.port
          }
          depends_on = [x_y.b]
          provisioner "local-exec" { command = "${var.v} ${x_y.a[0].id}" }
          lifecycle {
            replace_triggered_by = [x_y.b.tags["a"][count.index].c]
          }
        }
    """)
    found = block(configuration, "x_y.a")
    assert [(r.argument, r.range.line) for r in found.references] == [
        ("count", 4),
        ("rule", 6),
        ("replace_triggered_by", 11),
        ("provisioner", 9),
        ("depends_on", 8),
    ]
    [trigger] = found.lifecycle.replace_triggered_by
    index, last = trigger.computed_path
    assert (trigger.key, trigger.path) == (None, ("tags", "a"))
    assert (index.range.text, last) == ("count.index", "c")


def test_iterators_are_not_references_in_either_syntax(loaded):
    inner = {"for_each": "${rule.value}", "iterator": "p", "content": {"n": "${p.key}${var.b}"}}
    outer = {"for_each": "${rule.other}", "content": {"static": [{"dynamic": {"port": inner}}]}}
    document = {"resource": {"x_y": {"json": {"//": "${note}", "dynamic": {"rule": [outer]}}}}}
    configuration = loaded(f"""
        variable "b" {{}}
        resource "rule" "other" {{}}
        resource "x_y" "native" {{
          dynamic "rule" {{
            for_each = rule.other
            content {{
              static {{
                dynamic "port" {{
                  for_each = rule.value
                  iterator = p
                  content {{ n = "${{p.key}}${{var.b}}" }}
                }}
              }}
            }}
          }}
        }}
        --- more.tf.json
        {json.dumps(document)}
    """)
    for name in ("x_y.native", "x_y.json"):
        assert mentions(block(configuration, name).references) == [
            ("rule", "rule.other", None, ()),
            ("rule", "var.b", None, ()),
        ]


def test_json_may_repeat_a_block_type_and_writes_keywords_as_strings(loaded):
    configuration = loaded("""--- main.tf.json
        {"variable": {"a": {"type": "list(number)", "default": ["1"]}, "b": {"default": "${x}"}},
         "provider": {"x": {"alias": "west"}},
         "resource": {"x_y": {"b": {}, "a": {
           "rule": {"n": "${var.a}"}, "rule": {"n": "${var.b}"},
           "provider": "x.west", "depends_on": ["x_y.b"],
           "lifecycle": {"ignore_changes": ["tags.a"], "replace_triggered_by": ["x_y.b.id"]}}}}}
    """)
    found = block(configuration, "x_y.a")
    assert [str(r.target) for r in found.references] == ["var.a", "var.b", "x_y.b", "x_y.b"]
    assert (found.provider_alias, found.lifecycle.ignore_changes) == ("west", (("tags", "a"),))
    defaults = [
        to_json(variable.default) for variable in configuration.root_module.variables.values()
    ]
    assert defaults == [b"[1]", b'"${x}"']


def test_overrides_merge_in_the_order_of_their_names(loaded):
    configuration = loaded("""
        variable "v" {
          type    = object({ a = optional(string, "x") })
          default = {}
        }
        resource "x_y" "a" {
          size = 1
          name = "base"
          rule { port = 1 }
          dynamic "rule" {
            for_each = []
            content {}
          }
          lifecycle {
            prevent_destroy = true
            ignore_changes  = [size]
          }
        }
        --- override.tf
        variable "v" { type = object({ a = optional(string, "y"), b = optional(string, "z") }) }
        resource "x_y" "a" {
          size = 3
          lifecycle {
            create_before_destroy = true
            ignore_changes        = []
          }
        }
        --- a_override.tf.json
        {"resource": {"x_y": {"a": {"size": 2, "rule": {"port": 2}}}}}
    """)
    found = block(configuration, "x_y.a")
    texts = {
        name: [expression.range.text for expression in argument_expressions(found.body, name)]
        for name in ("size", "name", "rule")
    }
    assert texts == {"size": ["3"], "name": ['"base"'], "rule": ['{"port": 2}']}
    lifecycle = found.lifecycle
    assert lifecycle.prevent_destroy and lifecycle.create_before_destroy
    assert lifecycle.ignore_changes == (("size",),)
    variable = configuration.root_module.variables["v"]
    assert to_json(variable.type.apply(variable.default)) == b'{"a":"x","b":null}'


def test_providers_are_inherited_passed_and_implied(loaded):
    configuration = loaded(
        """
        terraform {
          required_providers {
            cloud = { source = "Acme/X", version = ">= 1.0" }
          }
        }
        provider "cloud" {}
        provider "cloud" { alias = "west" }
        module "plain" { source = "./m" }
        module "passed" {
          source    = "./m"
          providers = { x = cloud.west }
        }
        --- m/main.tf
        terraform {
          required_providers {
            x = { source = "acme/x", version = "< 2.0" }
          }
        }
        module "deep" { source = "./deep" }
        --- m/deep/main.tf
        terraform {
          required_providers {
            x = { source = "acme/x" }
          }
        }
        provider "own" { region = "a" }
        resource "x_y" "a" {}
        resource "own_y" "a" {}
        resource "implied_y" "a" {}
        resource "terraform_data" "a" {}
        """,
        hosts={("acme", "x"): "example.com"},
    )
    found = {str(k): str(v) for k, v in configuration.provider_of.items()}
    plain, passed = "module.plain.module.deep.", "module.passed.module.deep."
    default = 'provider["registry.terraform.io/hashicorp/'
    assert found[plain + "x_y.a"] == 'provider["example.com/acme/x"]'
    assert found[passed + "x_y.a"] == 'provider["example.com/acme/x"].west'
    assert found[passed + "own_y.a"] == f'{passed}{default}own"]'
    assert found[passed + "implied_y.a"] == f'{default}implied"]'
    assert found[plain + "terraform_data.a"] == 'provider["terraform.io/builtin/terraform"]'
    implied = [a.source.type for a, block in configuration.providers.items() if block is None]
    assert implied == ["implied", "terraform"]
    assert {s.type: [r.constraint for r in rs] for s, rs in configuration.requirements.items()} == {
        "x": [">= 1.0", "< 2.0"],
        "implied": [],
        "own": [],
    }
    assert configuration.modules["plain",] is configuration.modules["passed",]


def test_a_module_can_be_checked_without_its_aliases(loaded):
    text = """
        terraform {
          required_providers {
            x = { configuration_aliases = [x.west] }
          }
        }
        resource "x_y" "a" { provider = x.west }
    """
    [(address, written)] = loaded(text, as_module=True).providers.items()
    assert (address.alias, written) == ("west", None)


def test_loads_again_from_its_files_alone(write, tmp_path):
    write("""
        module "linked" { source = "./link" }
        module "empty" { source = "./empty" }
        --- empty/README
        --- real/a/main.tf
        module "b" { source = "../b/" }
        --- real/b/main.tf
        resource "x_y" "a" {}
    """)
    Path("link").symlink_to("real/a")
    first = load(HERE, TERRAFORM, Diagnostics())
    for name in ("link", "main.tf"):
        Path(name).unlink()
    for name in ("real", "empty"):
        shutil.rmtree(name)
    second = load(HERE, TERRAFORM, Diagnostics(), first.files)
    for configuration in (first, second):
        directories = [module.directory for module in configuration.modules.values()]
        assert directories == [".", "real/a", "empty", "real/b"]
        assert block(configuration, "module.linked.module.b.x_y.a")


def test_a_module_that_calls_itself(loaded):
    [found] = refusal(
        loaded,
        """module "a" { source = "./a" }
        --- a/main.tf
        module "b" { source = "./b" }
        --- a/b/main.tf
        module "again" { source = "../../a" }
        """,
    )
    assert (found.summary, str(found.subject)) == ("Module calls itself", "a/b/main.tf:1")


def test_all_errors_come_at_once_with_suggestions(loaded):
    found = refusal(
        loaded,
        """variable "region" {}
        data "x_y" "image" {}
        module "net" {
          source = "./net"
          cidrr  = var.regoin
        }
        locals {
          name = x_y.image.id
          b    = locals.name
          c    = module.net.subnet
          d    = module.nett
        }
        --- net/main.tf
        variable "cidr" { default = "" }
        output "subnets" { value = [] }
        """,
    )
    assert sorted((d.subject.line, d.detail.split('"')[-2]) for d in found) == [
        (5, "cidr"),
        (5, "region"),
        (8, "data.x_y.image"),
        (9, "local.name"),
        (10, "subnets"),
        (11, "net"),
    ]


def test_a_broken_declaration_causes_no_further_errors(loaded):
    found = refusal(
        loaded,
        """module "m" {
          source = "./m"
          a      = 1
        }
        --- m/main.tf
        variable "a" { type = strng }
        output "o" { value = var.a }
        """,
    )
    assert [str(d.subject) for d in found] == ["m/main.tf:1"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Actions", 'action "x_y" "a" {}'),
        ("Actions", 'resource "x_y" "a" {\n lifecycle {\n action_trigger {}\n}\n}'),
    ],
)
def test_what_is_lacking_is_refused_by_name(loaded, name, text):
    [found] = refusal(loaded, text)
    assert name in found.summary and found.summary.endswith("not supported yet")
    assert found.detail and found.subject


def test_moved_and_removed(loaded):
    text = """
        moved {
          from = module.a["k"].x_y.a
          to   = x_y.b[0]
        }
        removed { from = module.a }
    """
    [moved] = loaded(text).root_module.moved
    assert moved.source == parse_target('module.a["k"].x_y.a')
    assert moved.destination == parse_target("x_y.b[0]")
    assert loaded(text, TERRAFORM).root_module.removed[0].destroy
    warnings = Diagnostics()
    assert not load(HERE, OPENTOFU, warnings).root_module.removed[0].destroy
    assert [found.summary for found in warnings] == ["Missing lifecycle from the removed block"]


def test_the_backend_is_found_among_errors_but_never_guessed(write):
    write("""
        terraform {
          backend "s3" {}
        }
        resource "x_y" "a" { b = var.nope }
        --- broken.tf
        resource {{
        --- override.tf
        terraform {
          backend "local" {}
        }
    """)
    assert load_backend(HERE).type == "local"
    Path("override.tf").write_text('terraform { backend "local" {')
    with pytest.raises(DiagnosticError):
        load_backend(HERE)


def test_line_endings_and_a_byte_order_mark_do_not_matter(write):
    write("")
    Path("main.tf").write_bytes(b'\xef\xbb\xbfvariable "a" {\r\n  default = "b"\r\n}')
    assert load(HERE, TERRAFORM, Diagnostics()).root_module.variables["a"].default.data == "b"
