"""The gcp_kms and azure_vault key providers.

Neither service has an emulator from its makers, so these stand-ins follow the public descriptions
of their APIs. OpenTofu takes turns on Azure's. It cannot be pointed at another KMS than Google's.
"""

import base64
import json
import os

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import clouds, store_servers
from support.encrypted import ITEMS, PLANTED, encrypt, leaks, method, take_turns, uses

pytestmark = [pytest.mark.tools, pytest.mark.slow]
ON = uses("state", "a")
KMS_HOST, KEY = "cloudkms.google.test", "projects/p/locations/global/keyRings/r/cryptoKeys/k"
VAULT_HOST = "keys.vault.azure.test"


@pytest.fixture
def cloud(project):
    with clouds.running() as running:
        project.env |= running.environment
        yield running


class Safe(dict):
    """It keeps each key, and hands out a random ticket for it."""

    def wrap(self, name, key):
        self[name, ticket := b"\xfb\xff" + os.urandom(20)] = key
        return ticket


def test_gcp_kms(project, cloud):
    safe, tokens = Safe(), []

    def over_rest(request):
        tokens.append(request.headers["Authorization"])
        name, _, verb = request.path.removeprefix("/v1/").partition(":")
        if name != KEY:
            return 403, {"error": {"message": "Permission denied on the key"}}
        given = {name: base64.b64decode(text) for name, text in json.loads(request.body).items()}
        if verb == "encrypt":
            return 200, {
                "ciphertext": base64.b64encode(safe.wrap(name, given["plaintext"])).decode()
            }
        return 200, {"plaintext": base64.b64encode(safe[name, given["ciphertext"]]).decode()}

    account = {"type": "service_account", "client_email": "ci@google.test"}
    account |= {"private_key": store_servers.private_key_pem().decode()}
    account |= {
        "token_uri": "https://oauth2.google.test/google/token",
        "universe_domain": "google.test",
    }
    project.env |= {"GOOGLE_CREDENTIALS": json.dumps(account)}
    project.env |= {"GOOGLE_CLOUD_UNIVERSE_DOMAIN": "google.test"}
    settings = f'kms_encryption_key = "{KEY}"\nkey_length = 32\n'
    encrypt(project.write(ITEMS), method("a", "gcp_kms", settings), ON)
    with clouds.serving(over_rest, clouds.server_context()) as server:
        cloud.routes[KMS_HOST] = server.server_port
        project.apply()
        assert leaks(project) == []
        # Read as OpenTofu lays it out, with none of Ordino's code.
        stored = json.loads(base64.b64decode(project.state["meta"]["key_provider.gcp_kms.a"]))
        key = safe[KEY, base64.b64decode(stored["ciphertext"])]
        data = base64.b64decode(project.state["encrypted_data"])
        assert PLANTED.encode() in AESGCM(key).decrypt(data[:12], data[12:], None)

        project.ordino("output", env={"GOOGLE_IMPERSONATE_SERVICE_ACCOUNT": "keys@google.test"})
        assert tokens[-1] == "Bearer borrowed"
        assert b"auth/cloudkms" in cloud.asked(":generateAccessToken")[-1].body
        encrypt(project, method("a", "gcp_kms", settings.replace("/k", "/other")), ON)
        assert "Permission denied on the key" in project.ordino("output", status=1).text


@pytest.fixture
def vault(cloud):
    safe, requests = Safe(), []

    def text(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def answer(request):
        if not request.headers["Authorization"]:
            challenge = 'authorization="https://login.azure.test/tenant"'
            challenge += ', resource="https://vault.azure.test"'
            return 401, b"", {"WWW-Authenticate": f"Bearer {challenge}"}
        requests.append(request)
        given = json.loads(request.body)
        value = base64.urlsafe_b64decode(given["value"] + "==")
        more = {"iv": "-_-_", "tag": "_-_-"} if given["alg"].endswith("GCM") else {}
        made = {"kid": f"https://{VAULT_HOST}/keys/state/v7"}
        if request.path.replace("//", "/") == "/keys/state/encrypt":
            return 200, made | more | {"value": text(safe.wrap(given["alg"], value))}
        assert request.path == "/keys/state/v7/decrypt" and more.items() <= given.items()
        return 200, made | {"value": text(safe[given["alg"], value])}

    with clouds.serving(answer, clouds.server_context()) as server:
        cloud.routes[VAULT_HOST] = server.server_port
        yield requests


AZURE = f'vault_uri = "https://{VAULT_HOST}/"\nvault_key_name = "state"\nkey_length = 32\n'


@pytest.mark.parametrize("more", ["", "symmetric = true\nsymmetric_key_size = 256"])
def test_azure_vault_with_the_command_line(project, vault, tmp_path, more):
    granted = {"accessToken": "from-az", "expires_on": 32503680000}
    granted["expiresOn"] = "2999-01-01 00:00:00.000000"
    (az := tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(granted)}'\n")
    az.chmod(0o755)
    project.env |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "ARM_SUBSCRIPTION_ID": "paid"}
    take_turns(encrypt(project, method("a", "azure_vault", AZURE + more), ON))
    assert {request.headers["Authorization"] for request in vault} == {"Bearer from-az"}


def test_azure_vault_with_a_client_secret(project, cloud, vault):
    project.env |= {"ARM_CLIENT_ID": "c", "ARM_TENANT_ID": "tenant", "ARM_CLIENT_SECRET": "hush"}
    settings = f'{AZURE}metadata_host = "{clouds.MANAGER_HOST}"\nuse_cli = false'
    encrypt(project.write(ITEMS), method("a", "azure_vault", settings), ON).apply()
    assert project.ordino("output", "-raw", "n").out == "1" and leaks(project) == []
    assert cloud.asked("/v2.0/token")[-1].form["scope"] == "https://vault.azure.test/.default"
    told = project.ordino("output", env={"ARM_CLIENT_SECRET": ""}, status=1).text
    assert "there are no Azure credentials" in told
