"""The OpenPGP signature on a release's list of checksums."""

from collections.abc import Sequence
from contextlib import suppress

from ordino.base.addresses import ProviderSource
from ordino.base.dialect import OPENTOFU
from ordino.base.root import Root
from ordino.external.install.download import DownloadError


def may_be_unsigned(root: Root, source: ProviderSource) -> bool:
    """OpenTofu's registry lists providers whose authors have given it no key."""
    is_enforced = root.variable("OPENTOFU_ENFORCE_GPG_VALIDATION") == "true"
    return source.host == OPENTOFU.registry and not is_enforced


def signer(document: bytes, signature: bytes, armored_keys: Sequence[str]) -> str:
    """The ID of the key that signed. It may have expired, since releases outlive their keys."""
    from openpgp.composed import DetachedSignature, SignedPublicKey

    for armored in armored_keys:
        with suppress(ValueError):
            for key in SignedPublicKey.from_armor_many(armored)[0]:
                with suppress(ValueError):
                    made = DetachedSignature.from_bytes(signature).verify_signature(key, document)
                    revoked = [
                        subkey.key.key_id
                        for subkey in key.public_subkeys
                        if any(each.typ() == "subkey-revocation" for each in subkey.signatures)
                    ]
                    if key.details.revocation_signatures or {*made.issuer_key_id()} & {*revoked}:
                        raise DownloadError(
                            "The key that signed the release is revoked. Ask for another version."
                        )
                    return key.key_id.upper()
    raise DownloadError(
        "The release's checksums bear no valid signature from a key that the registry lists for "
        "it, so it may have been altered. Report this to the provider's publisher."
    )
