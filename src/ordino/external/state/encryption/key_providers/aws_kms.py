"""A data key from AWS KMS, which signs in as the s3 backend does."""

from typing import Any

from msgspec import Struct

from ordino.external.backends import aws
from ordino.external.backends.s3 import S3Backend
from ordino.external.backends.settings import of_type
from ordino.external.state.encryption.parts import NO_KEY, KeyProvider, invalid
from ordino.language.values import STRING

_AS_IN_S3 = """access_key secret_key token profile region sts_region endpoints max_retries
    skip_credentials_validation skip_requesting_account_id skip_metadata_api_check http_proxy
    https_proxy no_proxy insecure use_dualstack_endpoint use_fips_endpoint custom_ca_bundle
    ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode shared_credentials_files
    shared_config_files assume_role assume_role_with_web_identity allowed_account_ids
    forbidden_account_ids retry_mode"""


class _Metadata(Struct):
    ciphertext_blob: bytes


class AwsKms(KeyProvider):
    schema = {
        **of_type(STRING, "kms_key_id key_spec"),
        **{name: S3Backend.schema[name] for name in _AS_IN_S3.split()},
    }
    required = ("kms_key_id", "key_spec")
    blocks = ("endpoints",)
    metadata_type = _Metadata

    def new_key(self) -> tuple[bytes, _Metadata]:
        if (spec := self.settings["key_spec"]) not in ("AES_128", "AES_256"):
            raise invalid('The "key_spec" of aws_kms is "AES_256" or "AES_128".')
        made = self._call("generate_data_key", KeySpec=spec)
        return made["Plaintext"], _Metadata(made["CiphertextBlob"])

    def old_key(self, metadata: _Metadata) -> bytes:
        return bytes(self._call("decrypt", CiphertextBlob=metadata.ciphertext_blob)["Plaintext"])

    def _call(self, operation: str, **request: object) -> Any:
        key = self.settings["kms_key_id"]
        with aws.calling(NO_KEY, f"use the KMS key {key}"):
            client = aws.Clients(self.settings, self.root).client("kms")
            return getattr(client, operation)(KeyId=key, **request)
