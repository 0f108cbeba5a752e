"""`file` and `remote-exec`, against an SSH server that the test runs on loopback."""

import asyncio
import json
import signal
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select
from types import SimpleNamespace

import asyncssh
import pytest
from support.project import finish


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Its user `me` has a password and a key, and runs commands in the directory `home`."""
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    home, tunnels, commands = tmp_path / "home", [], []
    home.mkdir()
    own, users = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == ("me", "hunter2")

        def connection_requested(self, dest_host, dest_port, orig_host, orig_port):
            tunnels.append(dest_port)
            return (dest_host, dest_port) == ("127.0.0.1", server.get_port())

    async def run(process):
        commands.append(asyncio.current_task())
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        child = await asyncio.create_subprocess_shell(process.command, cwd=home, **pipes)
        out, err = await child.communicate(
            await process.stdin.read() if "cat" in process.command else b""
        )
        process.stdout.write(out)
        process.stderr.write(err)
        process.exit(child.returncode)

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Server,
            server_host_keys=[own],
            authorized_client_keys=asyncssh.import_authorized_keys(
                users.export_public_key().decode()
            ),
            process_factory=run,
            encoding=None,
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def resource(provisioners, **settings):
        usual = {"host": "127.0.0.1", "port": server.get_port(), "user": "me", "timeout": "20s"}
        settings = usual | {"script_path": f"{home}/run_%RAND%.sh"} | settings
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        return f'resource "terraform_data" "a" {{\nconnection {{\n{lines}}}\n{provisioners}\n}}'

    yield SimpleNamespace(
        home=home,
        resource=resource,
        tunnels=tunnels,
        public=own.export_public_key().decode(),
        stranger=users.export_public_key().decode(),
        private=users.export_private_key().decode(),
    )
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    if commands:
        loop.run_until_complete(asyncio.wait(commands, timeout=10))
    loop.close()


def inline(*lines):
    return f'provisioner "remote-exec" {{ inline = [{", ".join(lines)}] }}\n'


def copy(argument, destination):
    return f'provisioner "file" {{\n {argument}\n destination = "{destination}"\n}}\n'


def test_files_are_copied_and_scripts_run(project, host):
    provisioners = (
        copy('content = "made"', "a b.txt")
        + copy('source = "tree/deep/leaf"', "single")
        + copy('source = "tree"', "whole")
        + copy('source = "tree/"', "inside")
        + 'provisioner "remote-exec" { script = "script.sh" }\n'
        + inline('"echo one"', '"echo two"')
        + inline('sensitive("echo hush")')
    )
    text = host.resource(provisioners, private_key=host.private, host_key=host.public)
    files = {"tree/deep/leaf": "leaf", "tree/empty": "", "script.sh": "printf ran > ran"}
    out = project.write({"main.tf": text, **files}).apply().out
    assert "(remote-exec): one\nterraform_data.a (remote-exec): two" in out and "hush" not in out
    found = {
        str(p.relative_to(host.home)): p.read_text() for p in host.home.rglob("*") if p.is_file()
    }
    assert found == {
        "a b.txt": "made",
        "single": "leaf",
        "whole/tree/deep/leaf": "leaf",
        "whole/tree/empty": "",
        "inside/deep/leaf": "leaf",
        "inside/empty": "",
        "ran": "ran",
    }


def test_through_a_bastion_with_a_password(project, host):
    project.write(
        host.resource(inline('"touch here"'), password="hunter2", bastion_host="127.0.0.1")
    )
    project.apply()
    assert (host.home / "here").exists() and len(host.tunnels) == 1


@pytest.fixture
def proxy():
    """An HTTP proxy for the user `p`, which leads only to loopback. It lists what it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.path)
            if self.headers["Proxy-Authorization"] != "Basic cDpodW50ZXI1":
                self.send_error(407)
                return
            with socket.create_connection(("127.0.0.1", self.path.split(":")[1])) as far:
                # The host's greeting comes in one packet with the reply, as it may by chance.
                self.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + far.recv(65536))
                other = {far: self.connection, self.connection: far}
                with suppress(OSError):
                    while data := (ready := select(other, [], [])[0][0]).recv(65536):
                        other[ready].sendall(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        settings = {"proxy_host": "127.0.0.1", "proxy_port": server.server_port}
        yield SimpleNamespace(asked=asked, settings=settings | {"proxy_user_name": "p"})
        server.shutdown()


def test_through_a_proxy(project, host, proxy):
    def resource(**settings):
        return host.resource(
            inline('"touch here"'), password="hunter2", **proxy.settings, **settings
        )

    project.write(resource(proxy_user_password="hunter6", timeout="2s"))
    refused = project.apply(status=1).text
    assert "the proxy refused it (code 407)" in refused and "hunter" not in refused
    proxy.asked.clear()
    project.write(resource(proxy_user_password="hunter5", bastion_host="127.0.0.1")).apply()
    assert (host.home / "here").exists()
    assert len(proxy.asked) == len(host.tunnels) == 1


def test_a_failing_script_taints(project, host):
    project.write(host.resource(inline('"exit 3"'), password="hunter2"))
    assert "exit status 3" in project.apply(status=1).text
    assert project.objects["terraform_data.a"]["status"] == "tainted"


def test_no_connection_runs_nothing(project, host):
    for settings, message in [
        ({"password": "hunter3", "timeout": "2s"}, "the login was refused"),
        ({"password": "hunter2", "host_key": host.stranger}, "not the one in host_key"),
        ({"private_key": "hunter4"}, "a key cannot be read"),
        ({"type": "winrm"}, "Connections other than SSH are not supported"),
    ]:
        text = project.write(host.resource(inline('"touch here"'), **settings)).apply(status=1).text
        assert message in text and "hunter" not in text
    assert not list(host.home.iterdir())


def interrupt_when(project, is_busy):
    apply = project.start("ordino", "apply", "-auto-approve")
    deadline = time.monotonic() + 60
    while not is_busy(apply):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    apply.send_signal(signal.SIGINT)
    apply.wait(20)
    assert "Provisioner interrupted" in finish(apply, 1).text
    assert project.objects["terraform_data.a"]["status"] == "tainted"


def test_an_interrupt_leaves_a_script_and_removes_it(project, host):
    wait = '"for i in $(seq 600); do test -e started || exit; sleep 0.1; done"'
    project.write(host.resource(inline('"touch started"', wait), password="hunter2"))
    started = host.home / "started"
    try:
        interrupt_when(project, lambda _: started.exists())
        assert list(host.home.iterdir()) == [started]
    finally:
        started.unlink(missing_ok=True)


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "unanswered"])
def test_an_interrupt_gives_up_a_connection(project, host, is_listening):
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if is_listening:
            mute.listen()
        project.write(host.resource(inline('"true"'), port=mute.getsockname()[1], timeout="5m"))
        interrupt_when(project, lambda apply: "Connecting to" in apply.stdout.readline())
