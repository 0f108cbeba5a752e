"""Modules and providers in an OCI registry on this machine."""

import json
import os

import pytest
from support.oci_registry import BASIC, Oci
from support.registry import MIRRORED, zipped
from support.roots import root_at

from ordino.base.dialect import OPENTOFU
from ordino.external.install.download import DownloadError, Web
from ordino.external.install.modules.module_packages import fetch
from ordino.external.install.modules.source_addresses import parse_source

PASSWORD = 'oci_credentials "HOST" {\nusername = "ann"\npassword = "hush"\n}\n'
AUTH = json.dumps({"auth": BASIC.split()[1]})
HELPER = """#!/bin/sh\n[ "$(cat)" = https://HOST ] && echo '{"Username":"ann","Secret":"hush"}'"""


@pytest.fixture
def oci(registry, elsewhere, project):
    project.env |= {"HOME": str(project.path), "ORDINO_DIALECT": "opentofu", "DOCKER_CONFIG": ""}
    project.write({"rc": PASSWORD.replace("HOST", registry.host)})
    made = Oci(registry, elsewhere)
    made.add_module("team/net", "latest", {"main.tf": "# latest"})
    return made


@pytest.fixture
def pull(project, oci):
    def pull_it(rest="team/net"):
        root = root_at(project.path, **project.env, PATH=f"{project.path}:{os.defpath}")
        with Web(root, OPENTOFU) as web:
            fetch(parse_source(f"oci://{oci.registry.host}/{rest}"), project / "got", web, "m")
        return (project / "got/main.tf").read_text()

    return pull_it


@pytest.mark.tools
def test_opentofu_installs_the_same(project, oci, elsewhere):
    host = oci.registry.host
    digest = oci.add_module("team/net", "v1", {"main.tf": "# v1", "sub/main.tf": "# sub"})
    for tag in ("1.0.0", "1.1.0_b", "2.0.0", "latest"):
        oci.add_provider("mirror/test/a", tag)
    sources = ["", "?tag=v1", f"//sub?digest={digest}"]
    text = [
        f'module "m{n}" {{ source = "oci://{host}/team/net{s}" }}' for n, s in enumerate(sources)
    ]
    need = f'a = {{ source = "{MIRRORED}/test/a", version = "~> 1.0" }}'
    project.write("\n".join([*text, f"terraform {{\nrequired_providers {{\n{need}\n}}\n}}"]))
    mirror = f'repository_template = "{host}/mirror/${{namespace}}/${{type}}"'
    method = f'oci_mirror {{\n{mirror}\ninclude = ["{MIRRORED}/*/*"]\n}}'
    project.write({"rc": (project / "rc").read_text() + f"provider_installation {{\n{method}\n}}"})
    twin = project.copy("twin")
    project.ordino("init")
    assert {token for _, token in elsewhere.requests} == {None}
    twin.tofu("init")

    def files(folder):
        found = [*folder.path.glob(".terraform/modules/**/*"), folder / ".terraform.lock.hcl"]
        return {p.relative_to(folder.path): p.read_bytes() for p in found if p.is_file()}

    assert files(project) == files(twin)
    assert b"1.1.0+b" in (project / ".terraform.lock.hcl").read_bytes()


@pytest.mark.parametrize(
    "files",
    [
        {".docker/config.json": f'\ufeff{{"auths": {{"https://HOST/v1/": {AUTH}}}}}'},
        {".config/containers/auth.json": '{"auths": {"HOST": {"identitytoken": "fresh"}}}'},
        {".docker/config.json": '{"auths": {"HOST": {}}, "credsStore": "mine"}'},
        {".docker/config.json": '{"credHelpers": {"HOST": "mine"}, "credsStore": "absent"}'},
        {"rc": 'oci_default_credentials { docker_credentials_helper = "mine" }'},
        {"rc": 'oci_credentials "HOST" {\naccess_token = "issued"\nrefresh_token = "x"\n}'},
        {
            "rc": PASSWORD.replace("hush", "old") + PASSWORD.replace("HOST", "HOST/team/ne"),
            ".docker/config.json": f'{{"auths": {{"HOST/team": {AUTH}}}}}',
        },
    ],
)
def test_each_place_for_credentials(project, oci, pull, files):
    files = {"rc": "", "docker-credential-mine": HELPER} | files
    project.write({name: text.replace("HOST", oci.registry.host) for name, text in files.items()})
    (project / "docker-credential-mine").chmod(0o755)
    assert pull() == "# latest"


def test_a_registry_that_wants_the_password_itself(oci, pull):
    oci.scheme = "Basic"
    assert pull() == "# latest"


def test_without_credentials(project, oci, pull):
    docker = f'{{"auths": {{"{oci.registry.host}": {AUTH}}}}}'
    off = "oci_default_credentials { discover_ambient_credentials = false }"
    project.write({"rc": off, ".docker/config.json": docker})
    with pytest.raises(DownloadError, match="docker login"):
        pull()


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("team/net?tag=v9", "has no v9"),
        ("team/net?tag=../x", "A tag has only"),
        ("team/net?digest=abc", "A digest is"),
        ("team/net?ref=v1", "and nothing else"),
        ("team/net:v1", "is not like"),
        ("provider?tag=1.0.0", "must be application/vnd.opentofu.modulepkg"),
    ],
)
def test_a_bad_source(oci, pull, rest, words):
    oci.add_provider("provider", "1.0.0")
    with pytest.raises(DownloadError, match=words):
        pull(rest)


@pytest.mark.parametrize("altered", ["archive/zip", "manifest"])
def test_altered_content_is_refused(oci, pull, altered):
    pinned = oci.add_module("team/net", "v1", {"main.tf": ""})
    for digest, (media_type, body) in oci.content.items():
        if altered in media_type:
            other = zipped({"main.tf": "# other"}) if "zip" in altered else body + b" "
            oci.content[digest] = media_type, other
    with pytest.raises(DownloadError, match="damaged or altered"):
        pull(f"team/net?digest={pinned}")
