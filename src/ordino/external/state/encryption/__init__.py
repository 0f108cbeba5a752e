"""OpenTofu's encryption of states and plans. docs/encryption.md has the rules.

`Encryption` gives the `Cipher` for each kind of file. That wraps bytes in an `envelope`, with one
of the `methods`, whose key the `Keyring` gets from `key_providers`.
"""

from ordino.external.state.encryption.cipher import CLEAR, Cipher, Encryption
from ordino.external.state.encryption.envelope import is_encrypted

__all__ = ["CLEAR", "Cipher", "Encryption", "is_encrypted"]
