"""`ordino test`"""

import sys
from typing import Any

import click

from ordino.base.system.private_files import explained
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, setting, switch
from ordino.hazards import Level
from ordino.operations.project_settings import OrderMode
from ordino.operations.test.request import TestRequest
from ordino.operations.test.runner import run_tests
from ordino.output.testing import EventReporter, Reporter, Status, TextReporter, render_junit


@click.command(cls=Command)
@setting("-filter", "FILE", "Run only this test file.", multiple=True)
@shared.test_directory
@switch("-verbose", "Show each run's plan or state.")
@shared.json_events
@setting("-junit-xml", "FILE", "Also write the results to this file, as JUnit XML.")
@setting(
    "-fail-on",
    "error|warning",
    "Fail a run that meets a hazard of this severity. By default it is only reported.",
    type=click.Choice(["error", "warning"]),
)
@setting("-allow-hazard", "CODE[:ADDRESS]", "Do not count this hazard.", multiple=True)
@setting(
    "-order",
    "safe|terraform",
    "With safe, repair hazards as `ordino apply` does. By default only the clean-up does.",
    type=click.Choice([mode.value for mode in OrderMode]),
)
@shared.variables
@setting(
    "-parallelism",
    "N",
    "Work on at most this many objects at once. The default is 10.",
    type=click.IntRange(min=1),
    default=10,
)
@setting("-cloud-run", "", "", hidden=True)
@shared.messages
def test(**flags: Any) -> int:
    """Run the module's tests.

    Takes the .tftest.hcl files of this directory and of tests/. Unless a run only plans, or its
    providers are mocked, it makes real objects, and destroys them at the end of its file. The
    module's own state is left alone. Each hazard that a run meets is reported.
    """
    if flags["cloud_run"]:
        raise click.UsageError("Ordino has no -cloud-run. Leave it out to run the tests here.")
    with Console(flags, streams=flags["json"]) as console:
        request = TestRequest(
            directory=flags["test_directory"],
            files=flags["filter"],
            variables=console.project.variable_arguments,
            parallelism=flags["parallelism"],
            order_mode=OrderMode(flags["order"]) if flags["order"] else None,
            allowed=flags["allow_hazard"],
            fail_on=Level(flags["fail_on"]) if flags["fail_on"] else None,
        )
        result = run_tests(console.project, request, _reporter(console), console.report)
        console.status = int(result.status is not Status.PASS)
        if name := flags["junit_xml"]:
            with explained("Failed to write the JUnit report", f"write {name}"):
                console.root.path(name).write_bytes(render_junit(result))
    return console.status


def _reporter(console: Console) -> Reporter:
    is_verbose = console.flags["verbose"]
    if console.stream:
        return EventReporter(console.stream, console.project.dialect, is_verbose=is_verbose)
    return TextReporter(sys.stdout, sys.stderr, console.style, console.show, is_verbose=is_verbose)
