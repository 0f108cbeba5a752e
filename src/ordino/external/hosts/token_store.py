"""Where `login` keeps a token: with the credentials helper, or in `credentials.tfrc.json`."""

from typing import Any

from msgspec import json

from ordino.base.system.private_files import replace_file
from ordino.external.hosts.cli_config import CliConfig, settings_directory
from ordino.external.hosts.credentials import helper_of, run_helper
from ordino.external.hosts.failures import DownloadError


class TokenStore:
    def __init__(self, config: CliConfig, host: str) -> None:
        self._root, self._host = config.root, host
        self._file = settings_directory(config.root) / "credentials.tfrc.json"
        block = config.of_host("credentials", host)
        if block and block.file.resolve() != self._file.resolve():
            raise DownloadError(f"Its token is set in {block.file}. Change it there, or remove it.")
        self._helper = None if block else helper_of(config)
        self.name = f'the helper "{self._helper.name}"' if self._helper else str(self._file)

    def save(self, token: str) -> None:
        if self._helper:
            run_helper(self._root, self._helper, "store", self._host, json.encode({"token": token}))
        else:
            self._rewrite({self._host: {"token": token}})

    def forget(self) -> bool:
        """Returns False if there was none, which a helper does not tell."""
        if self._helper:
            run_helper(self._root, self._helper, "forget", self._host)
            return True
        return self._rewrite({})

    def _rewrite(self, entry: dict[str, Any]) -> bool:
        text = self._file.read_bytes() if self._file.exists() else b""
        try:
            content = json.decode(text.decode("utf-8-sig").strip() or "{}", type=dict[str, Any])
            before = dict(content.get("credentials") or {})
        except (ValueError, TypeError):
            raise DownloadError(f"{self._file} is not the JSON that login writes.") from None
        others = {k: v for k, v in before.items() if k.lower().removesuffix(":443") != self._host}
        if (after := others | entry) != before:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            written = json.format(json.encode(content | {"credentials": after}))
            replace_file(self._file.resolve(), written + b"\n")
        return after != before
