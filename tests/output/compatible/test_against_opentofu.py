"""Given the changes that OpenTofu planned, our views must show what it shows."""

import io
import json
import os
import re
import subprocess
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
from support import tools
from support.roots import HERE

from ordino.base.addresses import Mode, ProviderAddress, ProviderSource, parse_instance
from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import OPENTOFU
from ordino.engine.changes import Action, Change, OutputChange, Plan, PlanMode, PlanOptions, Reason
from ordino.engine.lifecycle import decode_stored
from ordino.engine.scope import Inputs
from ordino.external.state import parse_state
from ordino.language import values as v
from ordino.language.config import load
from ordino.language.schema import (
    AttributeSchema,
    BlockSchema,
    NestedSchema,
    Nesting,
    ResourceSchema,
)
from ordino.output.compatible import outputs_json, render_outputs, render_plan, render_state
from ordino.output.compatible.event_stream import JsonStream
from ordino.output.compatible.plan_json import plan_json
from ordino.output.compatible.state_json import state_json
from ordino.output.style import Style

pytestmark = pytest.mark.tools
STORIES = Path(__file__).parent / "stories"

# The sentences that we word in our own way.
OUR_WORDS = {
    " (current -> planned)": "",
    "so it must be": "so must be",
    "from the OpenTofu state": "from the state",
}


def tofu(*arguments):
    environment = {**os.environ, "CHECKPOINT_DISABLE": "1"}
    command = [tools.tofu(), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exact(text):
    return json.loads(text, parse_float=Decimal)


def block_schema(data):
    def attribute(data):
        flags = {flag: data.get(flag, False) for flag in ("sensitive", "write_only")}
        if inner := data.get("nested_type"):
            nested = NestedSchema(Nesting(inner["nesting_mode"]), block_schema(inner))
            return AttributeSchema(nested.attribute_type, nested=nested, **flags)
        return AttributeSchema(v.type_from_json(data["type"]), **flags)

    return BlockSchema(
        {name: attribute(inner) for name, inner in data.get("attributes", {}).items()},
        {
            name: NestedSchema(Nesting(inner["nesting_mode"]), block_schema(inner["block"]))
            for name, inner in data.get("block_types", {}).items()
        },
    )


def read_schemas():
    return {
        (ProviderSource(*source.split("/")), mode, name): ResourceSchema(
            block_schema(schema["block"]), schema["version"]
        )
        for source, provider in exact(tofu("providers", "schema", "-json"))[
            "provider_schemas"
        ].items()
        for mode, kind in [(Mode.MANAGED, "resource_schemas"), (Mode.DATA, "data_source_schemas")]
        for name, schema in provider.get(kind, {}).items()
    }


def value_of(data, declared=v.DYNAMIC, unknown=False, sensitive=False):
    """The value that `show -json` has taken apart into its known part and two masks."""
    marks = v.SENSITIVE if sensitive is True else 0
    if unknown is True:
        like = {dict: v.MapType(v.DYNAMIC), list: v.ListType(v.DYNAMIC)}.get(type(sensitive))
        return v.unknown(like or declared).marked(marks)
    if not isinstance(data, dict | list):
        text = str(data) if isinstance(data, Decimal) else json.dumps(data)
        return (v.null(declared) if data is None else v.from_json(text)).marked(marks)

    def part(key):
        def at(tree):
            if isinstance(tree, dict):
                return tree.get(key)
            return tree[key] if isinstance(tree, list) else None

        inner = getattr(declared, "element", None) or at(getattr(declared, "attributes", None))
        return value_of(at(data), inner or v.DYNAMIC, at(unknown), at(sensitive))

    if isinstance(data, list):
        return v.tuple_of([part(index) for index in range(len(data))]).marked(marks)
    return v.object_of({key: part(key) for key in {*data, *(unknown or ())}}).marked(marks)


def sides(details, declared=v.DYNAMIC):
    masks = details["after_unknown"], details["after_sensitive"]
    return {
        "action": Action.REPLACE if details["actions"][1:] else Action(details["actions"][0]),
        "before": value_of(details["before"], declared, False, details["before_sensitive"]),
        "after": value_of(details.get("after"), declared, *masks),
    }


def change_of(entry, schemas):
    address, details = parse_instance(entry["address"]), entry["change"]
    source = ProviderSource(*entry["provider_name"].split("/"))
    schema = schemas[source, address.resource.mode, address.resource.type]
    moved, reason = entry.get("previous_address"), entry.get("action_reason")
    return Change(
        address=address,
        provider=ProviderAddress(source),
        deposed=entry.get("deposed"),
        previous_address=moved and parse_instance(moved),
        create_first=details["actions"] == ["create", "delete"],
        reason=reason and Reason(reason),
        replace_paths=tuple(map(tuple, details.get("replace_paths", []))),
        **sides(details, schema.block.type),
    )


def plan_of(shown, schemas, mode):
    with zipfile.ZipFile("saved") as saved:
        state = parse_state(saved.read("tfstate"), "tfstate")
    variables = {name: value_of(it["value"]) for name, it in shown.get("variables", {}).items()}
    return Plan(
        configuration=load(HERE, OPENTOFU, Diagnostics()),
        options=PlanOptions(mode=mode),
        inputs=Inputs(variables=variables, timestamp=shown["timestamp"], start_directory="."),
        previous_state=state,
        prior_state=state,
        changes=tuple(change_of(entry, schemas) for entry in shown.get("resource_changes", [])),
        drift=tuple(change_of(entry, schemas) for entry in shown.get("resource_drift", [])),
        outputs=tuple(
            OutputChange(name=name, **sides(details))
            for name, details in shown.get("output_changes", {}).items()
        ),
        relevant_attributes=tuple(
            (parse_instance(it["resource"]), tuple(it["attribute"]))
            for it in shown.get("relevant_attributes", [])
        ),
        schemas=schemas,
    )


def diff_lines(text):
    """The lines of the diff itself, without the prose around it."""
    for theirs, ours in OUR_WORDS.items():
        text = text.replace(theirs, ours)
    pattern = r"[ +}-].*|Plan:.*|Changes to Outputs:|No changes\..*"
    return [line for line in text.split("\n") if re.fullmatch(pattern, line)]


def comparable(shown):
    """Without Terraform's additions, and what cannot be recovered from OpenTofu's JSON."""
    left_out = "applyable", "complete", "checks"
    shown = {key: part for key, part in shown.items() if key not in left_out}
    for resource in shown["planned_values"]["root_module"].get("resources", []):
        # OpenTofu forgets the schema's marks here when it replaces. `after_sensitive` has them.
        del resource["sensitive_values"]
    for output in shown["planned_values"].get("outputs", {}).values():
        output.pop("type", None)
    shown.get("relevant_attributes", []).sort(key=str)
    shown.get("prior_state", {}).pop("checks", None)
    return shown


def plan_events(stream):
    kinds = "resource_drift", "planned_change", "change_summary", "outputs"
    events = [json.loads(line) | {"@timestamp": None} for line in stream.splitlines()]
    return sorted(json.dumps(event, sort_keys=True) for event in events if event["type"] in kinds)


def check_plan(schemas, *flags, mode=PlanMode.NORMAL):
    events = tofu("plan", "-json", "-out=saved", *flags)
    shown = exact(tofu("show", "-json", "saved"))
    plan = plan_of(shown, schemas, mode)
    theirs = diff_lines(tofu("show", "-no-color", "saved"))
    assert theirs
    assert diff_lines(render_plan(plan, Style())) == theirs
    assert comparable(exact(plan_json(plan))) == comparable(shown)
    stream = io.StringIO()
    JsonStream(stream, OPENTOFU).plan(plan)
    assert plan_events(stream.getvalue()) == plan_events(events)


def check_state(schemas):
    state = parse_state(Path("terraform.tfstate").read_bytes(), "terraform.tfstate")
    values = {}
    for address, stored in state.objects.items():
        resource = address.instance.resource
        schema = schemas[stored.provider.source, resource.mode, resource.type]
        values[address] = decode_stored(stored, schema)
    ours = render_state(state, values, schemas, Style())
    assert [*filter(None, ours.split("\n"))] == [
        *filter(None, tofu("show", "-no-color").split("\n"))
    ]
    assert exact(state_json(state, values, schemas, OPENTOFU)) == exact(tofu("show", "-json"))
    assert render_outputs(state.outputs, Style()) + "\n" == tofu("output", "-no-color")
    assert outputs_json(state.outputs).decode() + "\n" == tofu("output", "-json")


@pytest.fixture
def start(tmp_path, monkeypatch):
    def start(story):
        monkeypatch.chdir(tmp_path)
        Path("main.tf").write_text((STORIES / f"{story}.tf").read_text())
        Path("part").mkdir()
        Path("part/main.tf").write_text((STORIES / "part.tf").read_text())
        tofu("init", f"-plugin-dir={tools.launchers()}")
        return read_schemas()

    return start


@pytest.mark.parametrize("story", ["values", "providers"])
def test_creating_changing_and_destroying(start, story):
    schemas = start(story)
    check_plan(schemas)
    tofu("apply", "saved")
    check_state(schemas)
    check_plan(schemas, "-var=later=true")
    check_plan(schemas, "-destroy", mode=PlanMode.DESTROY)


def test_reasons_and_drift(start):
    schemas = start("reasons_before")
    tofu("apply", "-auto-approve")
    check_plan(schemas)
    tofu("taint", "terraform_data.tainted")
    check_state(schemas)
    Path("watched.txt").unlink()
    Path("unwatched.txt").unlink()
    check_plan(schemas, "-refresh-only", mode=PlanMode.REFRESH_ONLY)
    Path("main.tf").write_text((STORIES / "reasons_after.tf").read_text())
    check_plan(schemas, "-replace=terraform_data.requested")
