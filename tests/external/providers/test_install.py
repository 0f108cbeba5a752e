import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support import fake_provider, tools
from support.fake_provider import SOURCE

from ordino.base.addresses import BUILT_IN, Mode, ProviderSource
from ordino.base.diagnostics import DiagnosticError
from ordino.external.install.lockfile import check_locked, locked_providers
from ordino.external.install.providers.provider_packages import PLATFORM

NULL = ProviderSource("registry.opentofu.org", "hashicorp", "null")
VERSIONS = ("1.0.0", "1.2.0", "1.2.5", "1.10.0", "2.0.0", "2.1.0-beta.1")


def stock(mirror, *versions):
    for version in versions:
        fake_provider.add_script(mirror, f"echo {version}", version)


def pack(mirror, files):
    path = mirror / str(SOURCE) / f"terraform-provider-fake_3.0.0_{PLATFORM}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def require(constraint):
    entry = {"source": str(SOURCE), **({"version": constraint} if constraint else {})}
    Path("main.tf.json").write_text(json.dumps({"terraform": {"required_providers": {"f": entry}}}))
    return {SOURCE: [constraint] if constraint else []}


@pytest.mark.tools
@pytest.mark.parametrize(
    "constraint",
    [
        "",
        "~> 1",
        "~> 1.2.0, ~> 1.2, >= 1.2",
        "< 3, != 2.0.0, > 1",
        ">= 2.0.0-alpha, <= 2.9",
        "2.1.0-beta.1, >= 2.0",
        "= 1.2",
    ],
)
def test_the_selection_and_the_lock_file_are_the_references(folder, constraint):
    stock(folder.mirror, *VERSIONS)
    pack(folder.mirror, {"terraform-provider-fake": "x", "docs/b c.txt": "y", "docs.txt": "z"})
    requirements = require(constraint)
    folder.tofu("init", f"-plugin-dir={folder.mirror}")
    expected = folder.lock.read_bytes()
    folder.lock.unlink()
    folder.install(requirements, folder.mirror)
    assert folder.lock.read_bytes() == expected

    # Both leave the file alone when only the constraint changes.
    [version] = locked_providers(folder.lock).values()
    assert "previously-installed" in folder.install(require(version), folder.mirror)
    assert folder.lock.read_bytes() == expected
    assert "previously-installed" in folder.tofu("init", f"-plugin-dir={folder.mirror}")
    assert folder.lock.read_bytes() == expected


@pytest.mark.tools
def test_either_tool_takes_over_from_the_other(folder):
    Path("main.tf").write_text('resource "null_resource" "a" {}')
    folder.install({NULL: [], BUILT_IN: []}, tools.mirror())
    assert "1 to add" in folder.tofu("plan", "-no-color")

    shutil.rmtree(folder.data)
    folder.lock.unlink()
    folder.tofu("init", f"-plugin-dir={tools.mirror()}")
    provider = folder.run(lambda providers: providers.start(NULL))
    assert "null_resource" in provider.schema.type_names(Mode.MANAGED)
    assert "previously-installed" in folder.install({NULL: []})


def test_a_locked_version_stays_until_an_upgrade(folder):
    stock(folder.mirror, "1.0.0")
    folder.install({SOURCE: []}, folder.mirror)
    stock(folder.mirror, "2.0.0")
    shutil.rmtree(folder.data)
    folder.install({SOURCE: []}, folder.mirror)
    assert locked_providers(folder.lock) == {SOURCE: "1.0.0"}
    for attempt in (
        lambda r: folder.install(r, folder.mirror),
        lambda r: check_locked(r, folder.lock),
    ):
        with pytest.raises(DiagnosticError, match="ordino init -upgrade"):
            attempt({SOURCE: [">= 2"]})
    folder.install({SOURCE: [">= 2"]}, folder.mirror, upgrade=True)
    assert locked_providers(folder.lock) == {SOURCE: "2.0.0"}
    folder.install({BUILT_IN: []}, folder.mirror)
    assert locked_providers(folder.lock) == {}


def test_a_package_must_match_the_lock_file(folder):
    archive = pack(folder.mirror, {"terraform-provider-fake_v3": "good"})
    zipped = f"zh:{hashlib.sha256(archive.read_bytes()).hexdigest()}"
    entry = f'provider "{SOURCE}" {{\n version = "3.0.0"\n hashes = ["{zipped}", "h1:other"]\n}}'
    folder.lock.write_bytes(b"\xef\xbb\xbf" + entry.replace("\n", "\r\n").encode())
    folder.install({SOURCE: []}, folder.mirror)
    recorded = folder.lock.read_text()
    assert zipped in recorded and "h1:other" in recorded and recorded.count("h1:") == 2

    [binary] = folder.data.rglob("terraform-provider-*")
    binary.write_text("altered")
    folder.install({SOURCE: []}, folder.mirror)
    assert binary.read_text() == "good"

    shutil.rmtree(folder.data)
    pack(folder.mirror, {"terraform-provider-fake_v3": "bad"})
    with pytest.raises(DiagnosticError, match="matches none of the checksums"):
        folder.install({SOURCE: []}, folder.mirror)
    assert not list(folder.data.rglob("terraform-*")) and folder.lock.read_text() == recorded


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"terraform-provider-fake": "", "../outside": ""}, "lies outside the package"),
        ({"terraform-provider-faker": ""}, "holds no program"),
        (None, "cannot be unpacked"),
    ],
)
def test_a_bad_archive_installs_nothing(folder, files, words):
    archive = pack(folder.mirror, files or {})
    if files is None:
        archive.write_text("<html>")
    with pytest.raises(DiagnosticError, match=words):
        folder.install({SOURCE: []}, folder.mirror)
    assert [path for path in Path().rglob("*") if not path.is_dir()] == []


def test_a_missing_provider_says_where_we_looked(folder):
    stock(folder.mirror, "1.0.0", "1.2.0")
    fake_provider.add_script(folder.mirror, "", "1.5.0", platform="plan9_mips")
    with pytest.raises(DiagnosticError) as caught:
        folder.install({SOURCE: ["> 2"], NULL: []}, folder.mirror, "elsewhere")
    first, second = (found.detail for found in caught.value.diagnostics)
    assert f"{folder.mirror}\n  elsewhere\nThe versions there are 1.0.0, 1.2.0, 1.5.0." in first
    assert str(NULL) in second
    with pytest.raises(DiagnosticError, match=f"for plan9_mips, but not for {PLATFORM}"):
        folder.install({SOURCE: []}, folder.mirror)


def test_a_provider_that_is_not_installed_asks_for_init(folder):
    def start():
        folder.run(lambda providers: providers.start(SOURCE))

    for attempt in (start, lambda: check_locked({SOURCE: []}, folder.lock)):
        with pytest.raises(DiagnosticError, match=r"selects no version(.|\n)*ordino init"):
            attempt()
    folder.install_fake()
    shutil.rmtree(folder.mirror)
    with pytest.raises(DiagnosticError, match=r"is missing(.|\n)*ordino init"):
        start()


@pytest.mark.parametrize(
    "directory",
    [
        "terraform.d/plugins",
        "../home/.terraform.d/plugins",
        "../home/.local/share/terraform/plugins",
        "../share/terraform/plugins",
    ],
)
def test_implied_directories(folder, directory):
    stock(directory, "1.0.0")
    folder.install({SOURCE: []})
    assert locked_providers(folder.lock) == {SOURCE: "1.0.0"}


HCL = """\
plugin_cache_dir = "$HOME/cache" // a comment
credentials "example.com" { token = "abc" }
/* two mirrors */
provider_installation {
  dev_overrides { "example.com/test/other" = "/nowhere" }
  filesystem_mirror {
    path    = "new"
    exclude = ["example.com/*/*",]
  }
  filesystem_mirror { path = "old", include = ["Example.com/test/*"] }
  direct { exclude = ["*/*/*"] }
}"""
JSON = """{"provider_installation": {"filesystem_mirror": [
  {"path": "new", "include": ["test/fake"]}, {"path": "old"}]}}"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".terraformrc", HCL),
        (".tofurc", "\ufeff" + HCL.replace("\n", "\r\n")),
        (".terraform.d/mirrors.tfrc.json", JSON),
    ],
)
def test_configured_mirrors(folder, name, text):
    stock("old", "1.0.0")
    stock("new", "2.0.0")
    stock("terraform.d/plugins", "3.0.0")
    (folder.home / name).parent.mkdir(exist_ok=True)
    (folder.home / name).write_bytes(text.encode())
    folder.install({SOURCE: []})
    assert locked_providers(folder.lock) == {SOURCE: "1.0.0"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('network_mirror { url = "ftp://localhost/" }', "must start with https://"),
        ('oci_mirror { repository_template = "x" }', "repository_template needs"),
        ('filesystem_miror { path = "x" }', 'Did you mean "filesystem_mirror"'),
        ("filesystem_mirror {}", "needs a string for path"),
        ('direct { include = ["fake"] }', "is not a provider pattern"),
        ('direct { include = ["a/b"] }', "No installation method in rc includes it"),
        ('\ndirect { token = "secret }', "Expected a value at rc:2"),
        ("direct {", "Expected a name at rc:1"),
        ("} provider_installation {", "Merge them"),
    ],
)
def test_a_configuration_that_cannot_serve_is_explained(folder, monkeypatch, body, words):
    Path("rc").write_text(f"provider_installation {{ {body} }}")
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", "rc")
    with pytest.raises(DiagnosticError, match=words) as caught:
        folder.install({SOURCE: []})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        'provider "a/b" { version = "1.0.0" }',
        'provider "../b/c" { version = "1.0.0" }',
        'provider "a/b/c" {}',
        'provider "a/b/c" { version = 1 }',
        'provider "a/b/c" { version = "../x" }',
        "<<<<<<< HEAD",
    ],
)
def test_a_bad_lock_file_names_its_line(folder, text):
    folder.lock.write_text(f"\n{text}\n")
    with pytest.raises(DiagnosticError, match=r"^\.terraform\.lock\.hcl:2: "):
        locked_providers(folder.lock)
