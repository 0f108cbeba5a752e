"""A data key from the transit engine of OpenBao, or of Vault."""

import ssl
from urllib.parse import quote

import httpx
from msgspec import Struct, json

from ordino.base.diagnostics import error
from ordino.external.backends.settings import of_type
from ordino.external.network import advice, http_client, tls_context
from ordino.external.state.encryption.parts import NO_KEY, KeyProvider, invalid
from ordino.language.values import NUMBER, STRING


class _Metadata(Struct):
    ciphertext: bytes


class _Key(Struct):
    plaintext: bytes
    ciphertext: str = ""


class _Answer(Struct):
    data: _Key | None = None
    errors: list[str] = []


class OpenBao(KeyProvider):
    schema = {**of_type(STRING, "address token key_name transit_engine_path"), "key_length": NUMBER}
    required = ("key_name",)
    metadata_type = _Metadata

    def new_key(self) -> tuple[bytes, _Metadata]:
        if (length := self.settings.get("key_length") or 32) not in (16, 32, 64):
            raise invalid('The "key_length" of openbao is 16, 32 or 64.')
        key = self._call("datakey/plaintext", {"bits": length * 8})
        if not key.ciphertext:  # The state could never be read again.
            raise error(NO_KEY, "The server gave a key without its encrypted form.")
        return key.plaintext, _Metadata(key.ciphertext.encode())

    def old_key(self, metadata: _Metadata) -> bytes:
        wrapped = metadata.ciphertext.decode(errors="replace")
        return self._call("decrypt", {"ciphertext": wrapped}).plaintext

    def _variable(self, name: str) -> str:
        return self.root.variable(f"BAO_{name}") or self.root.variable(f"VAULT_{name}")

    def _call(self, operation: str, request: object) -> _Key:
        address = self.settings.get("address") or self._variable("ADDR") or "https://127.0.0.1:8200"
        engine = (self.settings.get("transit_engine_path") or "transit").strip("/")
        path = f"{engine}/{operation}/{quote(self.settings['key_name'], safe='')}"
        try:
            response = self._put(f"{address.rstrip('/')}/v1/{path}", request)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as failure:
            detail = f"OpenBao could not be asked for {path}: {failure}. {advice(failure)}"
            raise error(NO_KEY, detail) from None
        try:
            answer = json.decode(response.content, type=_Answer)
        except ValueError:
            answer = _Answer(errors=["its answer is not that of a transit engine"])
        if response.is_success and answer.data:
            return answer.data
        said = " ".join("; ".join(answer.errors).split())
        raise error(NO_KEY, f"OpenBao answered {path} with {response.status_code}: {said}.")

    def _put(self, url: str, request: object) -> httpx.Response:
        given = {
            "X-Vault-Token": (self.settings.get("token") or self._variable("TOKEN")).strip(),
            "X-Vault-Namespace": self._variable("NAMESPACE").strip(),
            "X-Vault-Request": "true",
        }
        # httpx would quote a header that it cannot send.
        if not all(value.isascii() and value.isprintable() for value in given.values()):
            raise invalid("OpenBao's token and namespace must each be one line of ASCII.")
        headers = {name: value for name, value in given.items() if value}
        with http_client(self.root, self._tls(), headers=headers, timeout=60) as client:
            response = client.put(url, json=request)
            # A standby points to the active server. The token must not lose its TLS on the way.
            if (onward := response.next_request) and onward.url.scheme in (
                "https",
                response.url.scheme,
            ):
                return client.send(onward)
            return response

    def _tls(self) -> ssl.SSLContext:
        path, authorities = self.root.path, self._variable("CACERT_BYTES")
        if file := self._variable("CACERT"):
            authorities = path(file).read_text(errors="replace")
        elif folder := self._variable("CAPATH"):
            files = (each for each in path(folder).rglob("*") if each.is_file())
            authorities = "\n".join(each.read_text(errors="replace") for each in files)
        context = tls_context(self.root, authorities)
        if certificate := self._variable("CLIENT_CERT"):
            key = self._variable("CLIENT_KEY") or certificate
            context.load_cert_chain(path(certificate), path(key), password="")
        if self._variable("SKIP_VERIFY").lower() in ("1", "t", "true"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
