"""Speaks both of OpenTofu's protocols for external programs. It is no real encryption."""

import base64
import hashlib
import itertools
import json
import os
import sys

kind = {"key": "Key-Provider", "method": "Encryption-Method"}[sys.argv[1]]
print(json.dumps({"magic": f"OpenTofu-External-{kind}", "version": 1}), flush=True)
request = json.load(sys.stdin)


def key_for(salt):
    return base64.b64encode(hashlib.sha256(salt.encode()).digest()).decode()


if kind == "Key-Provider":
    salt = os.urandom(8).hex()
    keys = {"encryption_key": key_for(salt)}
    if stored := request["external_data"]:
        keys["decryption_key"] = key_for(stored["salt"])
    print(json.dumps({"keys": keys, "meta": {"external_data": {"salt": salt}}}))
else:
    key, payload = (base64.b64decode(request[name]) for name in ("key", "payload"))
    mixed = bytes(a ^ b for a, b in zip(payload, itertools.cycle(key)))
    print(json.dumps({"payload": base64.b64encode(mixed).decode()}))
