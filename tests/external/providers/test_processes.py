import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import fake_provider, tools
from support.fake_provider import SOURCE

from ordino.base.diagnostics import DiagnosticError
from ordino.external.providers import process

HOST = """
import asyncio, os, signal, sys
from pathlib import Path
from ordino.base.root import Root
from ordino.base.addresses import ProviderSource
from ordino.base.dialect import OPENTOFU
from ordino.external.providers import Providers

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    async with Providers(Root(Path(), os.environ), OPENTOFU) as providers:
        source = ProviderSource("example.com", "test", "fake")
        provider = await providers.start(source)
        await providers.start(source)
        print("started", flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        print(await provider.configure(provider.schema.configuration.empty_value()))

asyncio.run(main())
"""


def running(pid):
    """An orphan that has died may stay a zombie, where nothing reaps it."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.fixture
def host(folder, monkeypatch, tmp_path_factory):
    """A program that has started two providers, and uses one after a line on its stdin."""
    folder.install_fake(needy=True)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", HOST], start_new_session=True, **pipes) as child:
        assert child.stdout.readline() == b"started\n", child.stderr.read()
        yield child
        child.kill()


def test_ctrl_c_spares_providers(folder, host):
    os.killpg(host.pid, signal.SIGINT)
    assert host.communicate(b"\n", timeout=60) == (b"()\n", b"")
    assert len(folder.calls("Shutdown")) == 2
    assert not any(map(running, folder.calls("Shutdown")))


if sys.platform == "linux":

    def test_providers_do_not_outlive_kill_9(folder, host):
        providers = folder.calls("GetProviderSchema")
        assert len(providers) == 2 and all(map(running, providers))
        host.kill()
        deadline = time.monotonic() + 30
        while any(map(running, providers)):
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_provider_that_ignores_the_shutdown_is_killed(folder, monkeypatch):
    monkeypatch.setattr("ordino.external.providers.connection.GRACE_SECONDS", 0.2)
    folder.install_fake(stubborn=True)
    folder.run(lambda providers: providers.start(SOURCE))
    [pid] = folder.calls("GetProviderSchema")
    assert not running(pid)


def test_a_crash_is_reported_with_the_start_of_the_panic(folder):
    async def story(providers):
        provider = await providers.start(SOURCE)
        for _ in ("the call that crashes it", "a later one"):
            with pytest.raises(DiagnosticError) as caught:
                await folder.create(provider, "fake_thing", name="a", misbehave="crash")
            text = str(caught.value)
            assert "example.com/test/fake crashed: it exited with status 2" in text
            assert "panic: out of cheese" in text
            assert "hunter2" not in text and len(text) < 2000
        await providers.stop_all()

    folder.install_fake()
    folder.run(story)


def test_stop_ends_a_call_that_hangs(folder):
    async def story(providers):
        provider = await providers.start(SOURCE)
        call = asyncio.create_task(
            folder.create(provider, "fake_thing", name="a", misbehave="hang")
        )
        while not folder.calls("ApplyResourceChange"):
            await asyncio.sleep(0.01)
        await providers.stop_all()
        return await call

    folder.install_fake()
    assert [problem.summary for problem in folder.run(story).problems] == ["Stopped"]


@pytest.mark.parametrize(("level", "logged"), [("", False), ("warn", False), ("DEBUG", True)])
def test_output_is_drained_and_shown_only_on_request(folder, monkeypatch, capfd, level, logged):
    async def story(providers):
        provider = await providers.start(SOURCE)
        return await folder.create(provider, "fake_thing", name="a", misbehave="noisy")

    monkeypatch.setenv("TF_LOG", level)
    folder.install_fake()
    assert folder.run(story).problems == ()
    out, err = capfd.readouterr()
    assert (out, bool(err), "[DEBUG] err" in err) == ("", logged, logged)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'no licence' >&2; exit 3", r"exited with status 3\.\n\n.*\n  no licence"),
        ("kill -9 $$", "was ended by signal 9"),
        ("echo hello; exec sleep 60", r"did not greet us(.|\n)*hello"),
        ("exec sleep 60", "did not answer within 1 seconds"),
        (
            'echo "1|4|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"; exec sleep 60',
            "speaks plugin protocol 4",
        ),
        ('echo "1|5|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc|MIIC"; exec sleep 60', "cannot be read"),
        ('echo "1|5|tcp|example.invalid:1|grpc|"; exec sleep 60', "a socket on this machine"),
        ('echo "1|5|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc|"; exit 1', "exited with status 1"),
        ('echo "1|5|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc|"; exec sleep 60', "does not listen"),
        ('ls -ld "$PLUGIN_UNIX_SOCKET_DIR"', "drwx------"),
    ],
)
def test_a_failed_start_is_explained(folder, monkeypatch, script, words):
    if script == "exec sleep 60":
        monkeypatch.setattr(process, "HANDSHAKE_SECONDS", 1)
    fake_provider.add_script(folder.mirror, f'echo $$ "$PLUGIN_UNIX_SOCKET_DIR" >seen; {script}')
    folder.install({SOURCE: []}, folder.mirror)
    with pytest.raises(DiagnosticError, match=words):
        folder.run(lambda providers: providers.start(SOURCE))
    pid, sockets = Path("seen").read_text().split()
    assert not running(int(pid)) and not Path(sockets).exists()


def test_a_file_that_cannot_be_run_is_explained(folder):
    fake_provider.add_script(folder.mirror, "").write_bytes(b"\0\0")
    folder.install({SOURCE: []}, folder.mirror)
    with pytest.raises(DiagnosticError, match="cannot be run: Exec format error"):
        folder.run(lambda providers: providers.start(SOURCE))


def test_leaving_during_a_start_ends_the_process(folder):
    async def story(providers):
        starting = asyncio.create_task(providers.start(SOURCE))
        while not Path("pid").exists():
            await asyncio.sleep(0.01)
        starting.cancel()

    fake_provider.add_script(folder.mirror, "echo $$ >new; mv new pid; exec sleep 60")
    folder.install({SOURCE: []}, folder.mirror)
    folder.run(story)
    assert not running(int(Path("pid").read_text()))


@pytest.mark.tools
@pytest.mark.parametrize("without", ["exit 1", 'PLUGIN_CLIENT_CERT="any"'])
def test_a_provider_that_insists_on_tls(folder, without):
    """A real one turns TLS on when it is given a certificate, and then checks its client's."""
    program = next(tools.mirror().glob("registry.terraform.io/hashicorp/random/*/*/terraform-*"))
    script = f'[ "$PLUGIN_CLIENT_CERT" ] || {without}\nexport PLUGIN_CLIENT_CERT\nexec {program}'
    fake_provider.add_script(folder.mirror, script)
    folder.install({SOURCE: []}, folder.mirror)
    large = {"k": "x" * 3_000_000}  # More than a socket holds.

    async def story(providers):
        provider = await providers.start(SOURCE)
        return await folder.create(provider, "random_pet", keepers=large)

    answer = folder.run(story)
    assert answer.problems == ()
