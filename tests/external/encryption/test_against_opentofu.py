"""OpenTofu and Ordino take turns on one encrypted state."""

import json
import os
import sys
from pathlib import Path

import httpx
import pytest
from hazards.live.servers import new_vault
from support.encrypted import ITEMS, PHRASE, USUAL, encrypt, method, take_turns, uses

pytestmark = pytest.mark.tools
ON = uses("state", "a")


def helper(kind):
    return json.dumps(
        [sys.executable, "-SP", str(Path(__file__).with_name("helper_program.py")), kind]
    )


def test_a_passphrase(project):
    take_turns(encrypt(project, method("a", settings=f'passphrase = "{PHRASE} é"'), ON))


@pytest.mark.slow
def test_a_chain_with_an_alias_and_associated_data(project):
    chained = f"""
        key_provider "external" "inner" {{ command = {helper("key")} }}
        key_provider "pbkdf2" "a" {{
          chain                    = key_provider.external.inner
          encrypted_metadata_alias = "ours"
          hash_function            = "sha256"
          iterations               = 200000
          key_length               = 16
          salt_length              = 8
        }}
        method "aes_gcm" "a" {{
          keys = key_provider.pbkdf2.a
          aad  = [1, 2, 255]
        }}
    """
    take_turns(encrypt(project, chained, ON))
    assert set(project.state["meta"]) == {"ours", "key_provider.external.inner"}


def test_an_external_method_and_key_provider(project):
    external = f"""
        key_provider "external" "a" {{ command = {helper("key")} }}
        method "external" "a" {{
          keys            = key_provider.external.a
          encrypt_command = {helper("method")}
          decrypt_command = {helper("method")}
        }}
        state {{ method = method.external.a }}
    """
    take_turns(encrypt(project, external))


@pytest.mark.slow
def test_an_override_and_json_in_the_environment_are_merged_in(project):
    override = 'terraform {\nencryption {\nkey_provider "pbkdf2" "a" { key_length = 16 }\n}\n}'
    encrypt(project.write({"a_override.tf": override}), USUAL)
    project.env["TF_ENCRYPTION"] = json.dumps(
        {
            "key_provider": {"pbkdf2": {"a": {"passphrase": PHRASE.upper()}}},
            "method": {"aes_gcm": {"b": {"keys": "${key_provider.pbkdf2.a}"}}},
            "state": {"method": "method.aes_gcm.b"},
        }
    )
    take_turns(project)


@pytest.mark.aws
@pytest.mark.slow
def test_aws_kms(project, moto):
    from botocore.session import Session

    key = Session().create_client("kms").create_key()["KeyMetadata"]["KeyId"]
    settings = f"""
        kms_key_id  = "{key}"
        key_spec    = "AES_256"
        endpoints {{ sts = "{moto}" }}
    """
    take_turns(encrypt(project, method("a", "aws_kms", settings), ON))
    encrypt(project, method("a", "aws_kms", settings.replace(key, "alias/none")), ON)
    assert "Could not use the KMS key alias/none" in project.apply("-state=new", status=1).text


@pytest.mark.live
@pytest.mark.slow
def test_the_transit_engine_of_a_real_vault(project, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("VAULT_", "BAO_"))]:
        monkeypatch.delenv(name)
    with new_vault(tmp_path / "log") as vault:
        address = vault["VAULT_ADDR"]
        with httpx.Client(base_url=f"{address}/v1", headers={"X-Vault-Token": "root"}) as admin:
            admin.post("sys/mounts/ours", json={"type": "transit"}).raise_for_status()
            admin.post("ours/keys/state").raise_for_status()
        project.env |= {"BAO_ADDR": address, "VAULT_TOKEN": "root"}
        settings = 'key_name = "state"\ntransit_engine_path = "/ours"'
        take_turns(encrypt(project, method("a", "openbao", settings), ON))
        told = project.apply(env={"BAO_TOKEN": "not-the-token"}, status=1).text
        assert "403" in told and "permission denied" in told and "not-the-token" not in told


def test_its_encrypted_plan_is_checked_and_shown(project):
    encrypt(project.write(ITEMS), method("a"), uses("plan", "a")).tofu("plan", "-out=saved")
    assert project.ordino("order", "-json", "saved").json["steps"]
    project.ordino("check", "saved")
    assert "item[0] will be created" in project.ordino("show", "saved").out
    assert "No encryption key" in encrypt(project).ordino("check", "saved", status=1).text


@pytest.mark.slow
def test_each_remote_state_is_read_with_its_own_key(project):
    for name in "ab":
        other = project.copy(name).write(f'output "o" {{ value = "{name}" }}')
        encrypt(other, method(name), uses("state", name)).apply(engine="tofu")

    def source(name, directory, more=""):
        return f"""data "terraform_remote_state" "{name}" {{
          backend = "local"
          config  = {{ path = "../{directory}/terraform.tfstate" }}
          {more}
        }}
        """

    root = source("usual", "a") + 'module "m" { source = "./m" }\n'
    root += 'output "o" { value = "${data.terraform_remote_state.usual.outputs.o}${module.m.o}" }'
    inner = source("own", "b", "count = 1")
    inner += 'output "o" { value = data.terraform_remote_state.own[0].outputs.o }'
    project.write({"main.tf": root, "m/main.tf": inner})
    assert "No encryption key" in project.ordino("plan", status=1).text
    readers = uses("default", "a") + uses('remote_state_data_source "m.own[0]"', "b")
    encrypt(project, method("a"), method("b"), f"remote_state_data_sources {{\n{readers}}}")
    project.tofu("init")
    for engine in ("tofu", "ordino"):
        assert '+ o = "ab"' in project.run(engine, "plan", "-no-color").out
