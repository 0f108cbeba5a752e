"""Past a limit the refusal is clear, and needs little memory. Below it, nothing overflows."""

import resource
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.project import finish

GIGABYTE = 1 << 30
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


def output(expression):
    return f'output "o" {{\n  value = {expression}\n}}\n'


def chain(first, step, length):
    """Locals, of which each is `step` with the one before in place of @."""
    lines = (f"l{n} = {step.replace('@', f'local.l{n - 1}')}\n" for n in range(1, length + 1))
    return f"locals {{\nl0 = {first}\n{''.join(lines)}}}\n{output(f'local.l{length}')}"


def loops(body, depth=3, form="[for x in local.all : @]"):
    for _ in range(depth):
        body = form.replace("@", body)
    return body


def looping(expression):
    return "locals { all = range(1000) }\n" + output(expression)


def modules(depth, calls="m"):
    call = "".join(f'module "{name}" {{ source = "../@" }}\n' for name in calls)
    files = {f"m{n}/main.tf": call.replace("@", f"m{n + 1}") for n in range(depth - 1)}
    files[f"m{depth - 1}/main.tf"] = 'resource "terraform_data" "a" {}'
    return files | {"main.tf": 'module "m" { source = "./m0" }'}


def capped(project, *arguments, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (GIGABYTE, GIGABYTE))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return finish(project.start("ordino", *arguments, preexec_fn=cap), status)


PAST = {
    "brackets": (output("[" * 100_000 + "]" * 100_000), "nest"),
    "json brackets": ({"main.tf.json": '{"locals":{"a":' + "[" * 100_000}, "nest"),
    "count": ('resource "terraform_data" "a" { count = 1e9 }', "1,000,000"),
    "counts that multiply": (
        {
            "main.tf": 'module "m" {\nsource = "./m"\ncount = 1000\n}',
            "m/main.tf": 'resource "terraform_data" "a" { count = 999999 }',
        },
        "1,000,000",
    ),
    "number": (output("1e999999999"), "number"),
    "module that calls itself": ('module "m" { source = "./" }', "itself"),
    "module depth": (modules(300), "deep"),
    "modules that double": (modules(40, "ab"), "module calls"),
    "setproduct": (output(f"setproduct({', '.join(['range(1000)'] * 4)})"), "1,000,000"),
    "yaml aliases": ({"main.tf": output('yamldecode(file("y"))'), "y": ALIASES}, "1,000,000"),
    "string that doubles": (chain('"xx"', '"${@}${@}"', 40), "100,000,000"),
    "value that doubles": (chain("1", "[@, @]", 40), "too large"),
    "value that deepens": (chain("1", "[@]", 30_000), "too deeply"),
    "loops": (looping(f"try({loops('x')}, 0)"), "5,000,000"),
    "loops that build": (looping(loops("{ a = x }")), "200 mb"),
    "loops that fail": (looping(loops("x.a")), "200 mb"),
    "loops of long texts": (looping(loops('format("%999999d", x)', 2)), "200 mb"),
    "template loops": (
        looping(f'"{loops("text " * 100, form="%{for x in local.all}@%{endfor}")}"'),
        "200 mb",
    ),
    "state": ({"main.tf": "", "terraform.tfstate": "[" * 5_000_000}, "nested too deeply"),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit(project, name):
    files, words = PAST[name]
    assert words in capped(project.write(files), "plan", status=1).text.lower()


@pytest.mark.parametrize("name", ["main.tf", "terraform.tfvars", "terraform.tfstate", "data"])
def test_a_file_that_is_too_large(project, name):
    project.write(output('file("data")'))
    with (project / name).open("wb") as sparse:
        sparse.truncate(4 * GIGABYTE)
    assert "MiB" in capped(project, "plan", status=1).text


@pytest.mark.parametrize("is_announced", [True, False])
def test_a_remote_state_that_is_too_large(project, is_announced):
    class Endless(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if is_announced:
                self.send_header("Content-Length", str(4 * GIGABYTE))
            self.end_headers()
            with suppress(OSError):
                while not is_announced:
                    self.wfile.write(bytes(1 << 20))

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        config = f'config = {{ address = "http://127.0.0.1:{server.server_port}" }}'
        project.write(f'data "terraform_remote_state" "a" {{\nbackend = "http"\n{config}\n}}')
        assert "larger than 512 MiB" in capped(project, "plan", status=1).text


BELOW = {
    "loops": looping(f"length({loops('x', 2)})"),
    "brackets": f'resource "terraform_data" "a" {{ input = {"[" * 250}1{"]" * 250} }}',
    "module depth": modules(100),
    "value depth": chain("1", "{ a = @ }", 510)
    + 'resource "terraform_data" "a" { input = local.l510 }',
    "references": chain("1", "@ + 1", 5_000),
    "operators": output(" + ".join(["1"] * 30_000)),
}


@pytest.mark.parametrize("name", BELOW)
def test_below_the_limits(project, name):
    project.write(BELOW[name])
    capped(project, "apply", "-auto-approve", status=0)
    capped(project, "plan", "-detailed-exitcode", status=0)
