"""Configurations with encryption, and a search for what they must not leave behind."""

import base64
import zlib
from contextlib import suppress

PLANTED = "PLANTED-secret"
PHRASE = "a long enough test phrase"
ITEMS = """
variable "n" { default = 1 }
resource "terraform_data" "item" {
  count = var.n
  input = "${upper("planted")}-secret ${count.index}"
}
output "n" { value = length(terraform_data.item) }
"""


def method(name, kind="pbkdf2", settings=None):
    """`method.aes_gcm.NAME`, with a key provider of the same name. One passphrase for each name."""
    settings = settings or f'passphrase = "{PHRASE} {name}"\niterations = 200000'
    return f"""
    key_provider "{kind}" "{name}" {{
      {settings}
    }}
    method "aes_gcm" "{name}" {{ keys = key_provider.{kind}.{name} }}
    """


def uses(kind, first, fallback=None, more=""):
    """A `state` or `plan` block. The name "clear" stands for the unencrypted method."""

    def named(name):
        return f"method = method.{'unencrypted' if name == 'clear' else 'aes_gcm'}.{name}"

    second = f"fallback {{ {named(fallback)} }}" if fallback else ""
    return f"{kind} {{\n{named(first)}\n{second}\n{more}\n}}\n"


CLEAR = 'method "unencrypted" "clear" {}\n'
USUAL = method("a") + uses("state", "a")


def encrypt(project, *parts):
    text = f"terraform {{\nencryption {{\n{''.join(parts)}\n}}\n}}\n" if parts else None
    return project.write({"encryption.tf": text})


def leaks(project):
    """The files that hold the planted value: as it is, in base64, or compressed as in a plan."""

    def forms(data):
        yield data
        with suppress(zlib.error):
            yield zlib.decompress(data.partition(b"\n")[2])
        for line in data.splitlines():
            with suppress(ValueError):
                yield base64.b64decode(line)

    files = (path for path in project.path.rglob("*") if path.is_file())
    return sorted(
        f.name for f in files if any(PLANTED.encode() in x for x in forms(f.read_bytes()))
    )


def take_turns(project):
    """Each engine adds an object to what the other has written."""
    project.write(ITEMS).apply(engine="tofu")
    assert "1 added, 0 changed, 0 destroyed" in project.apply("-var=n=2").out
    project.tofu("plan", "-detailed-exitcode", "-var=n=2")
    assert "encrypted_data" in project.state and leaks(project) == []
