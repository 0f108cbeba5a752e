"""The types of `key_provider` block. A new one is a file in this package, and a row here."""

from importlib import import_module

from ordino.external.state.encryption.parts import KeyProvider

KEY_PROVIDERS = {
    "pbkdf2": "Pbkdf2",
    "aws_kms": "AwsKms",
    "gcp_kms": "GcpKms",
    "azure_vault": "AzureVault",
    "openbao": "OpenBao",
    "external": "External",
}
"""Each class is in the file that is named after its type, which is imported only if it is used."""


def key_provider_class(type_name: str) -> type[KeyProvider]:
    module = import_module(f"{__name__}.{type_name}")
    found: type[KeyProvider] = getattr(module, KEY_PROVIDERS[type_name])
    return found
