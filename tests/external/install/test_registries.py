import shutil
import signal
import threading

import pytest
from support import fake_provider
from support.project import finish
from support.registry import MIRRORED, PLATFORMS, Answer, zipped
from support.roots import HERE

from ordino.base.addresses import ProviderSource
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.external.install.download import DownloadError
from ordino.external.install.providers.provider_packages import PLATFORM
from ordino.external.install.providers.signatures import may_be_unsigned, signer

LOCK = ".terraform.lock.hcl"
ARCHIVE = f"/files/terraform-provider-a_1.0.0_{PLATFORM}.zip"
DOWNLOAD = f"/p/test/a/1.0.0/download/{PLATFORM.replace('_', '/')}"
SUMS = "/files/a_1.0.0_SHA256SUMS"
REFERENCES = pytest.mark.parametrize(
    ("engine", "dialect"), [("tofu", "opentofu"), ("terraform", "terraform")]
)


def require(project, registry, **constraints):
    entries = "".join(
        f'{name} = {{ source = "{registry.host}/test/{name}", version = "{constraint}" }}\n'
        for name, constraint in constraints.items()
    )
    project.write(f"terraform {{\nrequired_providers {{\n{entries}}}\n}}")


def use_mirror(project, registry):
    method = f'network_mirror {{ url = "{registry.url}/mirror/" }}'
    project.write({"rc": f"provider_installation {{\n{method}\n}}"})
    project.write((project / "main.tf").read_text().replace(registry.host, MIRRORED))


def installed(project):
    return [path.name for path in (project / ".terraform").rglob("*") if not path.is_dir()]


@pytest.fixture
def published(project, registry, key):
    registry.add_provider("a", "1.0.0", key)
    require(project, registry, a="~> 1.0")


@pytest.mark.tools
@REFERENCES
@pytest.mark.parametrize("mirrored", [False, True])
def test_taking_turns_with_a_reference(project, registry, key, engine, dialect, mirrored):
    for name, version in [("a", "1.0.0"), ("a", "1.1.0"), ("a", "2.0.0"), ("b", "0.1.0")]:
        registry.add_provider(name, version, key)
    require(project, registry, a="~> 1.0", b=">= 0.1")
    project.write({".ordino.toml": f'dialect = "{dialect}"'})
    if mirrored:
        use_mirror(project, registry)
    twin = project.copy("twin")

    def both(*arguments):
        ours = project.ordino(*arguments)
        twin.run(engine, *arguments)
        assert (project / LOCK).read_bytes() == (twin / LOCK).read_bytes()
        return ours.text

    trust = "verified checksum" if mirrored else f"signed, key ID {key.fingerprint[-16:]}"
    assert f"test/a v1.1.0 ({trust})" in both("init")
    locked, downloads = (project / LOCK).read_bytes(), registry.count(".zip")
    project.run(engine, "init")
    twin.ordino("init")
    assert registry.count(".zip") == downloads
    assert (project / LOCK).read_bytes() == (twin / LOCK).read_bytes() == locked

    registry.add_provider("a", "1.2.0", key)
    assert "test/a v1.2.0" in both("init", "-upgrade")
    source = [f"-net-mirror={registry.url}/mirror/"] if mirrored else []
    assert "has updated" in both("providers", "lock", *source, "-platform=plan9_mips")
    assert (project / LOCK).read_text().count("h1:") == 4


@pytest.mark.tools
def test_a_mirror_is_filled_as_opentofu_fills_it(project, registry, published):
    def filled(engine):
        for platform in PLATFORMS:
            project.run(engine, "providers", "mirror", f"-platform={platform}", engine)
        root = project / engine
        return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    ours = filled("ordino")
    assert len(ours) == 4 and ours == filled("tofu")
    registry.routes.clear()
    project.ordino("init", "-plugin-dir=ordino")


def alter_the_archive(routes):
    routes[ARCHIVE] = zipped({"terraform-provider-a": "other"})


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (alter_the_archive, "does not have the checksum that was published"),
        (lambda r: r[DOWNLOAD].update(shasum="0" * 64), "is not on the release's list"),
        (lambda r: r.update({SUMS: r[SUMS] + b"\n"}), "no valid signature"),
        (lambda r: r[DOWNLOAD].update(signing_keys=None), "no valid signature"),
        (lambda r: r[DOWNLOAD].update(protocols=["4.0"]), "speaks plugin protocol 4.0"),
        (lambda r: r[DOWNLOAD].update(download_url="file:///x"), "is not an HTTP address"),
        (lambda r: r.pop(DOWNLOAD), "Incompatible provider version"),
        (lambda r: r.pop("/p/test/a/versions"), "Found no release"),
        (lambda r: r.update({"/p/test/a/versions": b"<html>"}), "does not follow the protocol"),
        (lambda r: r.clear(), "offers no providers.v1 service"),
    ],
)
def test_a_bad_release_installs_nothing(project, registry, published, damage, words):
    damage(registry.routes)
    assert words in project.ordino("init", status=1).text
    assert installed(project) == [] and not (project / LOCK).exists()


def test_a_mirror_is_held_to_its_hashes(project, registry, published):
    use_mirror(project, registry)
    alter_the_archive(registry.routes)
    assert "does not have the checksum" in project.ordino("init", status=1).text
    assert installed(project) == []


def test_a_release_that_was_replaced_fails_the_lock_file(project, registry, key, published):
    project.ordino("init")
    shutil.rmtree(project / ".terraform")
    registry.add_provider("a", "1.0.0", key, script="another")
    assert "matches none of the checksums" in project.ordino("init", status=1).text
    assert installed(project) == []


def test_which_keys_count(new_key, key):
    lapsed = new_key("2y")
    signature = lapsed.sign(b"sums")
    assert signer(b"sums", signature, [key.armored, lapsed.armored]) == lapsed.fingerprint[-16:]
    lapsed.gpg("--quick-set-expire", lapsed.fingerprint, "30y")
    assert signer(b"sums", signature, [lapsed.armored]) == lapsed.fingerprint[-16:]
    for arguments in [(signature, [key.armored, "nonsense"]), (b"nonsense", [lapsed.armored])]:
        with pytest.raises(DownloadError, match="no valid signature"):
            signer(b"sums", *arguments)
    for revoked, is_subkey in [(lapsed, False), (new_key(), True)]:
        signature = revoked.sign(b"sums")
        revoked.revoke(is_subkey)
        with pytest.raises(DownloadError, match="revoked"):
            signer(b"sums", signature, [revoked.armored])


def test_only_opentofus_registry_may_offer_no_key(monkeypatch):
    assert may_be_unsigned(HERE, ProviderSource(OPENTOFU.registry, "a", "b"))
    assert not may_be_unsigned(HERE, ProviderSource(TERRAFORM.registry, "a", "b"))
    monkeypatch.setenv("OPENTOFU_ENFORCE_GPG_VALIDATION", "true")
    assert not may_be_unsigned(HERE, ProviderSource(OPENTOFU.registry, "a", "b"))


def test_an_unknown_authority_is_refused(project, registry, published):
    del project.env["SSL_CERT_FILE"]
    assert "$SSL_CERT_FILE" in project.ordino("init", status=1).text
    assert registry.requests == []


@pytest.mark.parametrize("place", ["environment", "block", "helper"])
def test_a_token_goes_only_to_its_own_host(project, registry, elsewhere, published, place):
    if place == "environment":
        project.env[f"TF_TOKEN_{registry.host.replace('.', '_')}"] = "secret"
        project.write({"rc": f'credentials "{registry.host}" {{ token = "older" }}'})
    elif place == "block":
        project.write({"rc": f'credentials "{registry.host}" {{ token = "secret" }}'})
    else:
        helper = "home/.terraform.d/plugins/terraform-credentials-vault"
        script = (
            f"""[ "$*" = "-x get {registry.host}" ] && echo '{{"token":"secret"}}' || echo {{}}"""
        )
        project.write(
            {helper: f"#!/bin/sh\n{script}", "rc": 'credentials_helper "vault" { args = ["-x"] }'}
        )
        (project / helper).chmod(0o755)
        project.env["HOME"] = str(project / "home")
    for path in ("/p/test/a/versions", ARCHIVE):
        elsewhere.routes[path] = registry.routes[path]
        registry.routes[path] = Answer(302, b"", {"Location": elsewhere.url + path})
    assert "secret" not in project.ordino("init").text
    assert (DOWNLOAD, "Bearer secret") in registry.requests
    assert elsewhere.requests == [("/p/test/a/versions", None), (ARCHIVE, None)]


def test_a_registry_s_token_goes_where_its_discovery_points(project, registry, elsewhere, key):
    elsewhere.add_provider("a", "1.0.0", key)
    elsewhere.add_module("m", "1.0.0", "/m.zip")
    elsewhere.routes["/m.zip"] = zipped({"main.tf": ""})
    services = {"providers.v1": f"{elsewhere.url}/p/", "modules.v1": f"{elsewhere.url}/m/"}
    registry.routes["/.well-known/terraform.json"] = services
    require(project, registry, a="1.0.0")
    project.write({"m.tf": f'module "m" {{ source = "{registry.host}/test/m/any" }}'})
    project.write({"rc": f'credentials "{registry.host}" {{ token = "secret" }}'}).ordino("init")
    sent = {(path.split("/")[1], token) for path, token in elsewhere.requests}
    assert sent == {
        ("p", "Bearer secret"),
        ("m", "Bearer secret"),
        ("files", None),
        ("m.zip", None),
    }


def test_a_refusal_names_the_cure_and_no_secret(project, registry, published):
    registry.routes[DOWNLOAD]["download_url"] = "/gone?signature=secret"
    text = project.ordino("init", status=1).text
    assert "404" in text and "secret" not in text
    registry.routes["/p/test/a/versions"] = Answer(401)
    assert "wants a token (401). Set a valid one in $TF_TOKEN_127_0_0_1" in (
        project.ordino("init", status=1).text
    )


def test_a_host_block_replaces_discovery(project, registry, published):
    del registry.routes["/.well-known/terraform.json"]
    services = f'services = {{ "providers.v1" = "{registry.url}/p/" }}'
    project.write({"rc": f'host "{registry.host}" {{ {services} }}'}).ordino("init")
    assert installed(project) == ["terraform-provider-a_v1.0.0"]


def test_downloads_run_together_and_are_retried(project, registry, key, published):
    registry.add_provider("b", "1.0.0", key)
    require(project, registry, a="1.0.0", b="1.0.0")
    together = threading.Barrier(2, timeout=30)

    def flaky(archive):
        cut_short = Answer(200, archive[:50], {"Content-Length": len(archive)})
        answers = iter([Answer(503), cut_short, archive])
        return lambda _: (together.wait(), next(answers))[1]

    for path in (ARCHIVE, ARCHIVE.replace("-a_", "-b_")):
        registry.routes[path] = flaky(registry.routes[path])
    project.ordino("init")
    assert len(installed(project)) == 2 and registry.count(".zip") == 6


def test_an_interrupt_leaves_nothing_half_installed(project, registry, published):
    started, ended = threading.Event(), threading.Event()

    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        while not ended.wait(0.02):
            handler.wfile.write(b"x" * 1000)
            started.set()

    registry.routes[ARCHIVE] = endless
    process = project.start("ordino", "init")
    assert started.wait(60)
    process.send_signal(signal.SIGINT)
    finish(process, status=1)
    ended.set()
    assert installed(project) == [] and not (project / LOCK).exists()


def test_a_read_only_lock_file(project, registry, published):
    assert "changes detected" in project.ordino("init", "-lockfile=readonly", status=1).text
    assert not (project / LOCK).exists()
    project.ordino("providers", "lock", "-platform=plan9_mips")
    locked = (project / LOCK).read_bytes()
    assert "lock file not updated" in project.ordino("init", "-lockfile=readonly").text
    assert (project / LOCK).read_bytes() == locked and len(installed(project)) == 1


@pytest.mark.tools
def test_the_plugin_cache_is_shared(project, registry, published, tmp_path):
    (tmp_path / "cache").mkdir()
    project.env["TF_PLUGIN_CACHE_DIR"] = str(tmp_path / "cache")
    unlocked = project.copy("unlocked")
    project.ordino("init")
    for engine in ("tofu", "ordino"):
        shutil.rmtree(project / ".terraform")
        project.run(engine, "init")
        [package] = project.path.glob(f".terraform/providers/*/test/a/1.0.0/{PLATFORM}")
        assert package.resolve().is_relative_to(tmp_path / "cache")
    assert registry.count(".zip") == 1

    unlocked.copy("hasty").ordino(
        "init", env={"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"}
    )
    assert registry.count(".zip") == 1
    unlocked.ordino("init")
    assert registry.count(".zip") == 2
    assert (unlocked / LOCK).read_bytes() == (project / LOCK).read_bytes()

    [program] = package.iterdir()
    program.write_text("altered")
    project.ordino("init")
    assert program.read_text().startswith("#!/bin/sh")


def test_a_development_override_needs_no_installation(project, registry):
    source = ProviderSource(registry.host, "test", "fake")
    build = fake_provider.add(project / "build", source=source).parent
    require(project, registry, fake="9.9.9")
    project.write({"rc": f'provider_installation {{ dev_overrides {{ "{source}" = "{build}" }} }}'})
    for command in ("validate", "plan", "init"):
        assert "development overrides are in effect" in project.ordino(command).text
    assert str(source) in project.ordino("providers", "schema", "-json").json["provider_schemas"]
    assert registry.requests == [] and not (project / LOCK).exists()
    shutil.rmtree(build)
    assert "Build it there" in project.ordino("providers", "schema", "-json", status=1).text
