import asyncio
import io
import json

import pytest

from ordino.base.addresses import ObjectAddress, parse_instance
from ordino.base.diagnostics import Diagnostic
from ordino.base.dialect import TERRAFORM
from ordino.engine.changes import (
    Acting,
    Action,
    Phase,
    Progress,
    ProvisionerOutput,
    Provisioning,
    Refreshing,
)
from ordino.external.state import StoredOutput
from ordino.language.values import SENSITIVE, from_python, null, object_of, string
from ordino.output.compatible import Summary, render_applied
from ordino.output.compatible.event_stream import JsonStream
from ordino.output.progress import LiveProgress, PlainProgress
from ordino.output.style import Style

WEB = ObjectAddress(parse_instance('module.m.aws_instance.web["a"]'))
OBJECT = from_python({"id": "i-1"})
STORY = [
    Refreshing(Phase.STARTED, WEB, OBJECT),
    Refreshing(Phase.FINISHED, WEB, OBJECT),
    Progress(0, 2),
    Acting(Phase.STARTED, WEB, Action.CREATE, null()),
    Provisioning(Phase.STARTED, WEB, "local-exec"),
    ProvisionerOutput(WEB, "local-exec", "hello\x1b[2J"),
    Provisioning(Phase.FINISHED, WEB, "local-exec"),
    Acting(Phase.FINISHED, WEB, Action.CREATE, OBJECT),
    Acting(Phase.STARTED, WEB, Action.DELETE, OBJECT),
    Acting(Phase.FAILED, WEB, Action.DELETE, OBJECT),
]
VIEWS = [(PlainProgress, Style()), (LiveProgress, Style()), (JsonStream, TERRAFORM)]


def watch(view, setting, events, until=""):
    out = io.StringIO()
    observer = view(out, setting)
    observer.reminder_interval = 0.001

    async def run():
        async with asyncio.timeout(30):
            with observer:
                for event in events:
                    observer(event)
                while until not in out.getvalue():
                    await asyncio.sleep(0.001)
        # Nothing may be written once it has been left.
        written = out.getvalue()
        await asyncio.sleep(0.005)
        assert out.getvalue() == written

    asyncio.run(run())
    return out.getvalue()


def test_plain_lines():
    assert watch(PlainProgress, Style(), STORY).replace(str(WEB), "web").splitlines() == [
        "web: Refreshing state... [id=i-1]",
        "web: Creating...",
        "web: Provisioning with 'local-exec'...",
        "web (local-exec): hello\\x1b[2J",
        "web: Creation complete after 0s [id=i-1]",
        "web: Destroying... [id=i-1]",
        "web: Destruction errored after 0s",
    ]


def test_a_long_step_is_mentioned_again():
    events = [Acting(Phase.STARTED, WEB, Action.UPDATE, OBJECT)]
    assert f"{WEB}: Still modifying... [id=i-1, " in watch(PlainProgress, Style(), events, "Still")
    last = watch(JsonStream, TERRAFORM, events, "Still").splitlines()[-1]
    assert json.loads(last)["type"] == "apply_progress"


def test_the_live_display_counts_and_loses_no_line(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    shown = watch(LiveProgress, Style(), STORY[:-1], until="0 of 2 done, 1 running")
    assert f"- {WEB}  destroying" in shown
    assert shown.count("Creation complete") == 1
    assert "Creation complete" in watch(LiveProgress, Style(), STORY)


def test_the_stream_has_the_hooks():
    lines = [json.loads(line) for line in watch(JsonStream, TERRAFORM, STORY).splitlines()]
    assert [line["type"] for line in lines] == [
        *["refresh_start", "refresh_complete", "apply_start"],
        *["provision_start", "provision_progress", "provision_complete"],
        *["apply_complete", "apply_start", "apply_errored"],
    ]
    assert lines[6]["hook"] == {
        "resource": {
            "addr": 'module.m.aws_instance.web["a"]',
            "module": "module.m",
            "resource": 'aws_instance.web["a"]',
            "implied_provider": "aws",
            "resource_type": "aws_instance",
            "resource_name": "web",
            "resource_key": "a",
        },
        "action": "create",
        "id_key": "id",
        "id_value": "i-1",
        "elapsed_seconds": 0,
    }


@pytest.mark.parametrize(("view", "setting"), VIEWS)
@pytest.mark.parametrize(
    "value", [OBJECT.marked(SENSITIVE), object_of({"id": string("i-1").marked(SENSITIVE)})]
)
def test_a_sensitive_id_is_never_printed(view, setting, value):
    events = [Refreshing(Phase.STARTED, WEB, value)]
    events += [Acting(phase, WEB, Action.UPDATE, value) for phase in Phase]
    shown = watch(view, setting, events)
    assert "Modifications complete" in shown and "i-1" not in shown


def test_the_end_of_a_stream():
    out = io.StringIO()
    stream = JsonStream(out, TERRAFORM)
    stream.version()
    stream.applied(Summary(add=1, forget=2), destroying=False)
    stream.outputs({"a": StoredOutput(string("x")), "b": StoredOutput(string("y"), sensitive=True)})
    stream.diagnostics([Diagnostic("Failed")])
    version, summary, outputs, failure = map(json.loads, out.getvalue().splitlines())
    assert version["terraform"] == TERRAFORM.version
    assert summary["@message"].endswith("1 added, 0 changed, 0 destroyed, 2 forgotten.")
    assert outputs["outputs"] == {
        "a": {"sensitive": False, "type": "string", "value": "x"},
        "b": {"sensitive": True, "type": "string"},
    }
    assert (failure["@level"], failure["diagnostic"]["summary"]) == ("error", "Failed")


def test_a_destroy_reports_only_destroys():
    text = render_applied(Summary(remove=3), True, Style())
    assert text == "Destroy complete! Resources: 3 destroyed."
