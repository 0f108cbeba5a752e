import asyncio
import os
import shutil

import pytest
from support import fake_provider, tools
from support.fake_provider import SOURCE

from ordino.base.addresses import Mode, ProviderSource
from ordino.base.diagnostics import DiagnosticError
from ordino.external.install.providers import provider_packages


def type_names(folder, source=SOURCE):
    return list(folder.run(lambda providers: providers.schema(source)).type_names(Mode.MANAGED))


@pytest.mark.parametrize(("needy", "asked"), [(False, 1), (True, 4)])
def test_a_schema_is_asked_for_once_unless_each_process_needs_it(folder, needy, asked):
    async def story(providers):
        await asyncio.gather(providers.schema(SOURCE), *[providers.start(SOURCE) for _ in "ab"])

    folder.install_fake(needy=needy)
    folder.run(story)
    folder.run(story)
    assert type_names(folder) == ["fake_thing"]
    assert len(folder.calls("GetProviderSchema")) == asked
    assert len(folder.calls("Shutdown")) == 4


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data.replace(b"fake_thing", b"fake_think")]
)
def test_a_damaged_cache_is_rebuilt(folder, damage):
    folder.install_fake()
    type_names(folder)
    [entry] = folder.cache.glob("ordino/v1/schemas/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert type_names(folder) == type_names(folder) == ["fake_thing"]
    assert len(folder.calls("GetProviderSchema")) == 2


def test_an_unwritable_cache_is_done_without(folder):
    folder.cache.write_text("not a directory")
    folder.install_fake()
    assert type_names(folder) == ["fake_thing"]


@pytest.mark.tools
def test_a_new_binary_behind_the_same_script_has_its_own_schema(folder):
    binary = folder.home / "binary"
    fake_provider.add_script(folder.mirror, f'exec "{binary}"')
    folder.install({SOURCE: []}, folder.mirror)
    for name, expected in [("null", "null_resource"), ("time", "time_sleep")]:
        directory = tools.mirror() / str(ProviderSource("registry.opentofu.org", "hashicorp", name))
        shutil.copy(next(directory.rglob("terraform-provider-*")), binary)
        assert expected in type_names(folder)


@pytest.fixture
def hashed(monkeypatch):
    """The name of each file that is read to be hashed."""
    names, read_digest = [], provider_packages.read_digest
    monkeypatch.setattr(
        provider_packages, "read_digest", lambda p: names.append(p.name) or read_digest(p)
    )
    return names


def test_a_cache_that_is_switched_off_is_neither_written_nor_read(folder, hashed, monkeypatch):
    def work_with(setting):
        monkeypatch.setenv("ORDINO_NO_CACHE", setting)
        hashed.clear()
        folder.journal.write_text("")
        assert type_names(folder) == ["fake_thing"]
        return hashed.count("large"), len(folder.calls("GetProviderSchema"))

    monkeypatch.setenv("ORDINO_NO_CACHE", "1")
    fake_provider.add(folder.mirror).with_name("large").write_bytes(b"a" * 2**21)
    folder.install_fake()
    assert work_with("1") == (1, 1)
    assert not folder.cache.exists()
    assert [work_with(setting) for setting in ("", "0", "1")] == [(1, 1), (0, 0), (1, 1)]


def test_a_large_file_is_hashed_once_and_a_change_is_caught(folder, hashed):
    large = fake_provider.add(folder.mirror).with_name("large")
    large.write_bytes(b"a" * 2**21)
    folder.install({SOURCE: []}, folder.mirror)
    folder.install({SOURCE: []}, folder.mirror)
    type_names(folder)
    assert hashed.count("large") == 1

    before = large.stat()
    with large.open("r+b") as file:
        file.write(b"b")
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(DiagnosticError, match="matches none of the checksums"):
        type_names(folder)


def test_an_archive_is_hashed_while_it_is_unpacked(folder, hashed, monkeypatch):
    package = fake_provider.add(folder.home / "unpacked").parent
    (package / "large").write_bytes(bytes(range(256)) * 50_000)
    archive = folder.mirror / str(SOURCE) / f"terraform-provider-fake_1.0.0_{package.name}"
    shutil.make_archive(archive, "zip", package)
    folder.install({SOURCE: []}, folder.mirror)
    assert "large" not in hashed
    monkeypatch.setenv("ORDINO_NO_CACHE", "1")
    assert type_names(folder) == ["fake_thing"] and "large" in hashed
