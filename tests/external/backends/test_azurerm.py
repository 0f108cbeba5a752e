"""The azurerm backend against Azurite, and the ways to sign in to Azure."""

import base64
import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from support import clouds, store_servers
from support.roots import root_at

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import State, StoredOutput, open_store
from ordino.language.values import string

APPLICATION = {"ARM_CLIENT_ID": "client", "ARM_TENANT_ID": "tenant"}
OIDC = APPLICATION | {"ARM_USE_OIDC": "True"}


def save(store, *texts):
    with store.session("", version="1.0.0") as session:
        for text in texts:
            session.save(State(outputs={"o": StoredOutput(string(text))}))


@pytest.fixture
def container(place, azurite_port):
    return store_servers.azure_container(azurite_port, place.settings["container_name"])


def test_each_kind_of_access_can_write(place, *, on="azurerm"):
    from azure.storage.blob import generate_container_sas

    sas = generate_container_sas(
        clouds.ACCOUNT,
        place.settings["container_name"],
        clouds.ACCOUNT_KEY,
        permission="racwdl",
        expiry=datetime.now(UTC) + timedelta(hours=1),
    )
    secret = {"client_id": "client", "tenant_id": "tenant", "client_secret": "secret"}
    for access in (
        {"sas_token": f"?{sas}"},
        secret | {"use_azuread_auth": True},
        secret | {"resource_group_name": "group", "subscription_id": "subscription"},
    ):
        save(place.open(access_key="", **access), str(access))
        assert place.open().read().outputs["o"].value.data == str(access)
    with pytest.raises(DiagnosticError, match="AuthorizationFailure") as caught:
        save(place.open(access_key="", sas_token=sas.replace("sig=", "sig=hush")))
    assert "hush" not in str(caught.value)


def test_a_run_takes_one_snapshot_and_keeps_the_metadata(place, container, *, on="azurerm"):
    save(place.open(snapshot=True), "first")
    (blob := container.get_blob_client("a/b.tfstate")).set_blob_metadata({"Owner": "us"})
    save(place.open(snapshot=True), "second", "third")
    (snapshot,) = filter(
        None, (each.snapshot for each in container.list_blobs(include="snapshots"))
    )
    assert b"first" in container.get_blob_client(blob.blob_name, snapshot).download_blob().readall()
    assert blob.get_blob_properties().metadata == {"Owner": "us"}


def test_a_lease_without_a_holder_has_a_cure(place, container, *, on="azurerm"):
    save(place.open(), "first")
    container.get_blob_client("a/b.tfstate").acquire_lease()
    for attempt in (lambda: save(place.open()), lambda: place.open().backend.force_unlock("a")):
        with pytest.raises(DiagnosticError, match="az storage blob lease break"):
            attempt()


def test_a_broken_lease_ends_the_writes(place, container, *, on="azurerm"):
    from azure.storage.blob import BlobLeaseClient

    with (
        pytest.raises(DiagnosticError, match="lock was lost"),
        place.open().session("", version="1.0.0") as session,
    ):
        BlobLeaseClient(container.get_blob_client("a/b.tfstate")).break_lease(0)
        session.save(session.state)
    save(place.open(), "free")


def test_a_missing_container_is_no_empty_state(place, *, on="azurerm"):
    with pytest.raises(DiagnosticError, match="ContainerNotFound"):
        place.open(container_name="absent").read()


@pytest.fixture
def read(cloud, tmp_path):
    """Gives the request for the blob."""

    def read(variables, **settings):
        where = {"storage_account_name": clouds.ACCOUNT, "container_name": "states", "key": "k"}
        where |= {"metadata_host": clouds.MANAGER_HOST, "use_azuread_auth": True, "use_cli": False}
        store = open_store(root_at(tmp_path, **variables), "azurerm", where | settings)
        try:
            assert store.backend.fetch() == b""
        finally:
            store.close()
        return cloud.asked("/states/k")[-1]

    return read


@pytest.mark.parametrize(
    ("variables", "field", "value"),
    [
        (APPLICATION | {"ARM_CLIENT_SECRET": "secret"}, "client_secret", "secret"),
        (APPLICATION | {"ARM_CLIENT_SECRET_FILE_PATH": "file"}, "client_secret", "from-file"),
        (OIDC | {"ARM_OIDC_TOKEN": "given"}, "client_assertion", "given"),
        (OIDC | {"ARM_OIDC_TOKEN_FILE_PATH": "file"}, "client_assertion", "from-file"),
        (
            {"ARM_USE_AKS_WORKLOAD_IDENTITY": "1", "AZURE_FEDERATED_TOKEN_FILE": "file"}
            | {"AZURE_CLIENT_ID": "client", "AZURE_TENANT_ID": "tenant"},
            "client_assertion",
            "from-file",
        ),
    ],
)
def test_an_application(read, cloud, tmp_path, variables, field, value):
    (tmp_path / "file").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    assert read(variables).headers["Authorization"].startswith("Bearer ey")
    (asked,) = cloud.asked("/tenant/oauth2/v2.0/token")
    assert (asked.form["client_id"], asked.form[field]) == ("client", value)
    assert asked.form["scope"] == "https://storage.azure.com/.default"


def test_github_actions(read, cloud):
    url = "https://ci.test/github?api-version=2"
    read(OIDC | {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"})
    (asked,) = cloud.asked("/github")
    assert asked.query == {"api-version": "2", "audience": "api://AzureADTokenExchange"}
    assert asked.headers["Authorization"] == "Bearer job"
    assert cloud.asked("/v2.0/token")[0].form["client_assertion"] == "from-github"


def test_azure_pipelines(read, cloud):
    job = {"SYSTEM_OIDCREQUESTURI": "https://ci.test/pipelines", "SYSTEM_ACCESSTOKEN": "job"}
    read(OIDC | job, ado_pipeline_service_connection_id="connection")
    (asked,) = cloud.asked("/pipelines")
    assert (asked.method, asked.query["serviceConnectionId"]) == ("POST", "connection")
    assert cloud.asked("/v2.0/token")[0].form["client_assertion"] == "from-pipelines"


def test_a_certificate(read, cloud, tmp_path):
    key = serialization.load_pem_private_key(store_servers.private_key_pem(), None)
    name, now = x509.Name.from_rfc4514_string("CN=ci"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    sealed = serialization.BestAvailableEncryption(b"word")
    certificate = builder.sign(key, hashes.SHA256())
    pfx = pkcs12.serialize_key_and_certificates(b"ci", key, certificate, None, sealed)
    (tmp_path / "ci.pfx").write_bytes(pfx)
    variables = APPLICATION | {"ARM_CLIENT_CERTIFICATE_PASSWORD": "word"}
    read(variables, client_certificate_path="ci.pfx")
    read(variables, client_certificate=base64.b64encode(pfx).decode())
    assert [each.form["client_assertion"].count(".") for each in cloud.asked("/token")] == [2, 2]
    with pytest.raises(DiagnosticError, match="PKCS12"):
        read(APPLICATION, client_certificate_path="ci.pfx")


def test_a_managed_identity(read, cloud, monkeypatch):
    monkeypatch.setenv("AZURE_POD_IDENTITY_AUTHORITY_HOST", cloud.url)
    read({"ARM_USE_MSI": "true"}, client_id="client")
    read(
        {"ARM_USE_MSI": "true"},
        client_id="client",
        msi_endpoint=f"{cloud.url}/identity/oauth2/token",
    )
    asked = cloud.asked("/identity/oauth2/token")
    assert [(r.query["client_id"], r.headers["Metadata"]) for r in asked] == [
        ("client", "true")
    ] * 2


def test_the_cli_looks_up_the_key_and_the_address(read, cloud, tmp_path, monkeypatch):
    granted = json.dumps({"accessToken": "from-cli", "expires_on": 4102444800})
    (tmp_path / "az").write_text(f"#!/bin/sh\n[ $2 = show ] && echo current || echo '{granted}'\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    cloud.blob_address = "https://zone.azure.test/"
    settings = {"use_cli": True, "use_azuread_auth": False, "resource_group_name": "group"}
    headers = read({}, **settings).headers
    assert headers["Authorization"].startswith("SharedKey") and headers["Host"] == "zone.azure.test"
    (asked,) = cloud.asked("/listKeys")
    assert asked.path.startswith("/subscriptions/current/resourceGroups/group/")
    assert asked.headers["Authorization"] == "Bearer from-cli"
    cloud.refusals[f"/storageAccounts/{clouds.ACCOUNT}"] = (403, {})
    assert read({}, **settings).headers["Host"] == clouds.BLOB_HOST


def test_a_customers_key_is_sent(read):
    key = base64.b64encode(bytes(32)).decode()
    asked = read({"ARM_SAS_TOKEN": "sv=1&sig=s", "ARM_CUSTOMER_PROVIDED_KEY": key})
    assert (asked.headers["x-ms-encryption-key"], asked.query["sig"]) == (key, "s")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({}, "no Azure credentials"),
        ({"ARM_CLIENT_SECRET": "hush"}, 'needs "client_id" and "tenant_id"'),
        (APPLICATION | {"ARM_CLIENT_SECRET": "hush"}, "AADSTS7000215"),
        (APPLICATION | {"ARM_CLIENT_SECRET_FILE_PATH": "absent"}, "absent cannot be read"),
        (
            OIDC | {"ARM_OIDC_REQUEST_URL": "https://ci.test/no", "ARM_OIDC_REQUEST_TOKEN": "hush"},
            "404",
        ),
        ({"ARM_USE_OIDC": "hush"}, "ARM_USE_OIDC"),
    ],
)
def test_bad_credentials(read, cloud, variables, words):
    refusal = {"error": "invalid_client", "error_description": "AADSTS7000215: Invalid secret."}
    cloud.refusals["/v2.0/token"] = (401, refusal)
    with pytest.raises(DiagnosticError, match=words) as caught:
        read(variables)
    assert "hush" not in str(caught.value)
