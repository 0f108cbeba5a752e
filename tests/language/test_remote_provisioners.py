"""`file` and `remote-exec`, against an SSH server that the test runs on loopback."""

import asyncio
import json
import threading
from types import SimpleNamespace

import asyncssh
import pytest


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Its user `me` has a password and a key, and runs commands in the directory `home`."""
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    home, tunnels = tmp_path / "home", []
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
