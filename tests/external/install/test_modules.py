import hashlib
import json
import os
import shutil
import subprocess

import pytest
from botocore.session import Session
from support import tools
from support.registry import Answer, tarred, zipped

from ordino.external.install.download import DownloadError
from ordino.external.install.modules.source_addresses import parse_source

MANIFEST = ".terraform/modules/modules.json"


def module(text):
    return f'output "o" {{ value = "{text} in ${{path.module}}" }}\n'


def calls(**sources):
    """A source may be a pair with its version constraint."""
    text = ""
    for name, source in sources.items():
        source, *version = [source] if isinstance(source, str) else source
        constraint = "".join(f'version = "{each}"\n' for each in version)
        text += f'module "{name}" {{\nsource = "{source}"\n{constraint}}}\n'
        text += f'output "{name}" {{ value = module.{name}.o }}\n'
    return text


def outputs(project, engine="ordino"):
    project.apply(engine=engine)
    return {name: output["value"] for name, output in project.state["outputs"].items()}


@pytest.fixture
def net(registry):
    for version in ("1.0.0", "1.1.0", "1.2.0-rc1", "2.0.0"):
        files = {"main.tf": module(version) + calls(part="./parts/a"), "parts/a/a.tf": module("a")}
        registry.routes[f"/net-{version}.tgz"] = tarred({f"top/{k}": v for k, v in files.items()})
        location = f"/net-{version}.tgz//top"
        registry.add_module("net", version, location)
    return f"{registry.host}/test/net/any"


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_taking_turns_with_a_reference(project, registry, repository, net, engine):
    first = repository.commit({"main.tf": module("one"), "sub/main.tf": module("sub")}, "v1")
    repository.commit({"main.tf": module("two")})
    archive = registry.routes["/a.zip"] = registry.routes["/a"] = zipped({"x-1/m.tf": module("z")})
    registry.routes["/page"] = Answer(200, b"", {"X-Terraform-Get": f"{registry.url}/a.zip//x-1"})
    if engine == "tofu":  # Terraform reads only the header
        registry.routes["/m/test/net/any/2.0.0/download"] = {"location": "/net-2.0.0.tgz//top"}
    git, checksum = f"git::{repository.url}", hashlib.sha256(archive).hexdigest()
    sources = {
        "newest": net,
        "ranged": (net, "~> 1.0"),
        "early": (net, "1.2.0-rc1"),
        "inner": (f"{net}//parts/a", "1.0.0"),
        "head": git,
        "commit": f"{git}?ref={first}",
        "shallow": f"{git}//sub?ref=v1&depth=1",
        "glob": f"{registry.url}/a.zip//*?checksum=sha256:{checksum}",
        "typed": f"{registry.url}/a//x-1?archive=zip",
        "pointed": f"{registry.url}/page",
        "absolute": str(repository.path / "sub"),
        "local": "./local/../local/",
    }
    project.write({"main.tf": calls(**sources), "local/main.tf": module("l") + calls(deep=git)})
    twin = project.copy("twin")
    project.ordino("init")
    twin.run(engine, "init")
    assert (project / MANIFEST).read_text() == (twin / MANIFEST).read_text()

    asked = len(registry.requests)
    assert outputs(project, engine) == outputs(twin)
    assert outputs(project)["ranged"] == "1.1.0 in .terraform/modules/ranged/top"
    assert "Downloading" not in project.run(engine, "init").text + twin.ordino("init").text
    assert len(registry.requests) == asked


@pytest.mark.tools
def test_a_reference_needs_no_init_for_local_modules(project):
    project.write({"main.tf": calls(a="./a"), "a/a.tf": module("a") + calls(b="../b")})
    project.write({"b/b.tf": module("b")}).ordino("get")
    assert outputs(project, "tofu") == {"a": "a in a"}


def test_a_changed_call_asks_for_init(project, registry, net):
    def refusal(source):
        text = project.write(calls(a=source)).ordino("plan", status=1).text
        assert "ordino init" in text and "main.tf" in text
        return text

    assert "Module not installed" in refusal((net, "1.0.0"))
    project.ordino("init", "-get=false", status=1)
    project.ordino("init")
    assert "version requirements have changed" in refusal((net, "2.0.0"))
    assert "source has changed" in refusal(f"{net}//parts/a")
    project.write(calls(a=(net, "< 2"))).ordino("init")
    assert outputs(project)["a"].startswith("1.0.0")
    project.ordino("get", "-update")
    project.ordino("plan", "-out=saved")
    project.ordino("apply", "saved")
    assert project.state["outputs"]["a"]["value"].startswith("1.1.0")
    shutil.rmtree(project / ".terraform/modules/a")
    assert "Module not installed" in refusal(net)
    project.write({MANIFEST: "{"})
    assert "Delete it" in project.ordino("init", status=1).text


@pytest.mark.parametrize("host", ["registry.terraform.io", "registry.opentofu.org"])
def test_a_short_address_is_served_by_either_tools_download(project, host):
    record = {"Key": "a", "Source": f"{host}/test/net/any", "Version": "1.0.0", "Dir": "kept"}
    project.write({MANIFEST: json.dumps({"Modules": [record]}), "kept/main.tf": module("a")})
    assert outputs(project.write(calls(a="test/net/any"))) == {"a": "a in kept"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{url}/up.zip", "lies outside the package"),
        ("{url}/link.tgz", "is both a link and"),
        ("{url}/text.tgz", "cannot be unpacked"),
        ("{url}/good.zip?checksum=sha256:00", "not the one in the source"),
        ("{url}/good.zip//absent", "has no directory absent"),
        ("{url}/good.zip//../..", "leads outside"),
        ("{url}/loop", "without end"),
        ("https://me:secret@{host}/absent.zip?key=secret", "404"),
        ("{host}/test/absent/any", "has no module test/absent/any"),
        ("git::{git}?ref=absent", "Check the source's ref"),
        ("git::{git}?ref=--force", "ref must name"),
        ("svn::{url}/x", "cannot download svn sources"),
        ("modules/a", "start it with ./"),
    ],
)
def test_a_failed_download_keeps_the_earlier_one(project, registry, repository, source, words):
    repository.commit({"main.tf": ""})
    registry.routes |= {
        "/good.zip": zipped({"main.tf": module("good")}),
        "/up.zip": zipped({"../../up.tf": ""}),
        "/link.tgz": tarred({"out/up.tf": ""}, links={"out": str(project.path)}),
        "/text.tgz": b"<html>",
        "/loop": b'<meta name="terraform-get" content="/loop">',
    }
    earlier = project / ".terraform/modules/a/main.tf"
    project.write({str(earlier): "# earlier"})
    source = source.format(url=registry.url, host=registry.host, git=repository.url)
    project.write(calls(a=source))
    before = sorted(project.path.rglob("*"))
    result = project.ordino("get", status=1)
    assert words in result.text and "main.tf" in result.text
    assert "secret" not in result.text.replace(source, "")  # the report quotes the user's own line
    assert sorted(project.path.rglob("*")) == before and earlier.read_text() == "# earlier"


def test_a_local_call_stays_in_its_package(project, registry):
    registry.routes["/a.zip"] = zipped({"main.tf": module("a") + calls(b="../../../b")})
    project.write({"main.tf": calls(a=f"{registry.url}/a.zip"), "b/b.tf": module("b")})
    assert "escapes module package" in project.ordino("get", status=1).text


def test_an_archive_behind_a_password_is_downloaded_once(project, registry):
    registry.routes["/a.tar.xz"] = tarred({"m": module("a")}, {"main.tf": "m"}, compression="xz")
    project.write({"netrc": "machine 127.0.0.1 login me password secret"})
    project.write(calls(a=f"{registry.url}/a.tar.xz", b=f"{registry.url}/a.tar.xz"))
    project.ordino("get", env={"NETRC": "netrc"})
    assert registry.requests == [("/a.tar.xz", "Basic bWU6c2VjcmV0")]
    assert outputs(project)["b"] == "a in .terraform/modules/b"


SHORT_FORMS = {
    "github.com/acme/network": "git::https://github.com/acme/network.git",
    "github.com/acme/network.git//sub?ref=a/b": "git::https://github.com/acme/network.git//sub?ref=a/b",
    "github.com/acme/network/sub": "git::https://github.com/acme/network.git//sub",
    "git@github.com:acme/network.git": "git::ssh://git@github.com/acme/network.git",
    "git::git@github.com:acme/network.git//sub?ref=a/b&depth=1": (
        "git::ssh://git@github.com/acme/network.git//sub?depth=1&ref=a%2Fb"
    ),
}


@pytest.mark.tools
def test_short_forms_of_git_are_spelled_as_opentofu_does(project, repository):
    repository.commit({"main.tf": module("top"), "sub/main.tf": module("sub")}, "a/b")
    # git may use no transport but files, and finds these addresses in the local repository.
    project.write(
        {
            "gitconfig": f"""
        [url "{repository.url}"]
        insteadOf = https://github.com/acme/network.git
        insteadOf = ssh://git@github.com/acme/network.git
    """
        }
    )
    project.env |= {"GIT_CONFIG_GLOBAL": str(project / "gitconfig")}
    project.write(calls(**{f"m{number}": source for number, source in enumerate(SHORT_FORMS)}))
    twin = project.copy("twin")
    project.ordino("get", env={"GIT_INDEX_FILE": str(project / "index")})
    twin.tofu("get")
    assert (project / MANIFEST).read_text() == (twin / MANIFEST).read_text()
    assert not (project / "index").exists()


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        *SHORT_FORMS.items(),
        ("Example.com:443/Acme/net/aws//a/./b", "example.com/Acme/net/aws//a/b"),
        ("git::file:///a/b.git", "git::file:///a/b.git"),
        ("bitbucket.org/acme/net", "git::https://bitbucket.org/acme/net.git"),
        ("s3.amazonaws.com/b/k.zip", "s3::https://s3.amazonaws.com/b/k.zip"),
        ("b.s3-eu-west-1.amazonaws.com/k.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/k.zip"),
        ("b.s3.eu-west-1.amazonaws.com/k.zip", "s3::https://s3.eu-west-1.amazonaws.com/b/k.zip"),
        (
            "https://example.com/a.zip?next=https://b//c",
            "https://example.com/a.zip?next=https://b//c",
        ),
    ],
)
def test_spellings(written, spelled):
    assert str(parse_source(written)) == spelled == str(parse_source(spelled))


@pytest.mark.parametrize(
    "written", ["", "a", "a/b", "github.com/a", "a/b/c//../d", "-.invalid/a/b/c"]
)
def test_what_is_no_source(written):
    with pytest.raises(DownloadError):
        parse_source(written)


@pytest.mark.aws
def test_modules_in_s3(project, moto):
    s3 = Session().create_client("s3", endpoint_url=moto)
    s3.create_bucket(Bucket="modules")
    s3.put_object(Bucket="modules", Key="a.zip", Body=zipped({"sub/main.tf": module("zip")}))
    s3.put_object(Bucket="modules", Key="b/main.tf", Body=module("folder").encode())
    s3.put_object(Bucket="modules", Key="bb/main.tf", Body=b"another")
    project.write(calls(a=f"s3::{moto}/modules/a.zip//sub", b=f"s3::{moto}/modules/b")).ordino(
        "get"
    )
    assert outputs(project) == {
        "a": "zip in .terraform/modules/a/sub",
        "b": "folder in .terraform/modules/b",
    }
    project.write(calls(a=f"s3::{moto}/modules/absent.zip"))
    assert "cannot serve modules/absent.zip" in project.ordino("get", status=1).text


def test_links_within_an_archive_are_kept_and_others_left_out(project, registry):
    inside = {"current": "v1", "v1/o.tf": "../o.txt", "v1/here": ".", "round": "round"}
    outside = {"python": "/usr/bin/python3", "up": "..", "sly": "v1/here/../.."}
    registry.routes["/m.tgz"] = tarred({"o.txt": module("linked")}, inside | outside)
    project.write(calls(a=f"{registry.url}/m.tgz//current")).ordino("init")
    assert outputs(project)["a"].startswith("linked in")
    package = project / ".terraform/modules/a"
    assert {path.name for path in package.iterdir()} == {"current", "v1", "o.txt", "round"}


@pytest.mark.tools
@pytest.mark.parametrize(
    ("installer", "runner"), [("ordino", "terraform"), ("terraform", "ordino")]
)
def test_a_tests_released_module(project, registry, net, installer, runner):
    project.write(
        {
            "main.tf": module("unreleased"),
            "tests/a.tftest.hcl": f"""
                run "released" {{
                  module {{
                    source  = "{net}"
                    version = "1.0.0"
                  }}
                  assert {{
                    condition     = startswith(output.o, "1.0.0 in .terraform/modules/test.")
                    error_message = output.o
                  }}
                }}
            """,
        }
    )
    assert "Module not installed" in project.ordino("test", status=1).text
    project.run(installer, "init")
    assert "1 passed" in project.run(runner, "test", "-no-color").out


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["ordino", "tofu"])
def test_mercurial(project, tmp_path, engine):
    hg, repository = tools.installed("mercurial/bin/hg"), tmp_path / "repository"
    subprocess.run([hg, "init", repository], check=True)
    for text in ("one", "two"):
        (repository / "main.tf").write_text(module(text))
        for words in (["commit", "--addremove", "-m", text], ["tag", text]):
            subprocess.run([hg, "-q", *words, "--user=test"], cwd=repository, check=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/hg").symlink_to(hg)
    project.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    source = f"hg::{repository.as_uri()}"
    project.write(calls(head=source, tagged=f"{source}?rev=one")).run(engine, "get")
    assert outputs(project) == {
        "head": "two in .terraform/modules/head",
        "tagged": "one in .terraform/modules/tagged",
    }
    project.write(calls(lost=f"{source}?rev=three")).run(engine, "get", status=1)
