"""A `conn_str` as Terraform's driver reads it, turned into what libpq takes.

That driver hands every parameter that it does not know to the server, as a setting of the session:
`search_path`, `statement_timeout`. libpq refuses them, so they are set once it has connected.
"""

import re
from urllib.parse import parse_qsl

import psycopg
from msgspec import Struct
from psycopg import conninfo, pq

from ordino.base.root import Root
from ordino.external.backends.settings import invalid
from ordino.external.network import bundle_file

_URL = re.compile(r"(postgres(?:ql)?://(?:[^@/]*@)?[^?]*)\??(.*)", re.DOTALL)
_PAIR = re.compile(r"\s*([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(?!')((?:\\.|[^\s\\])*))", re.DOTALL)
_OF_THE_GO_DRIVER = ("binary_parameters", "disable_prepared_binary_result")


class Target(Struct, frozen=True):
    options: dict[str, str]
    session_settings: dict[str, str]

    def connect(self) -> "psycopg.Connection[tuple[object, ...]]":
        address = conninfo.make_conninfo("", **self.options)
        connection = psycopg.connect(address, autocommit=True, prepare_threshold=None)
        try:
            for setting in self.session_settings.items():
                connection.execute("SELECT set_config(%s, %s, false)", setting)
        except BaseException:
            connection.close()
            raise
        return connection


def read_target(text: str, root: Root) -> Target:
    try:
        given = _parameters(text.strip())
    except (psycopg.Error, ValueError):  # Its message would quote the password.
        raise invalid(
            'The pg backend\'s "conn_str" must be like postgres://user@host/database.'
        ) from None
    if given.pop("sslinline", "") == "true":
        raise invalid("The pg backend has no sslinline. Put the certificates in files.")
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    options = {
        "connect_timeout": root.variable("PGCONNECT_TIMEOUT") or "30",
        "client_encoding": "utf8",
        "keepalives_idle": "60",  # Or a firewall may forget the connection during a long step.
        **{name: value for name, value in given.items() if name in known},
    }
    others = {k: v for k, v in given.items() if k not in known and k not in _OF_THE_GO_DRIVER}
    return Target(options | _verification(options, root), others)


def _parameters(text: str) -> dict[str, str]:
    if url := _URL.fullmatch(text):
        found = {name: str(value) for name, value in conninfo.conninfo_to_dict(url[1]).items()}
        return found | dict(parse_qsl(url[2]))
    if _PAIR.sub("", text):
        raise ValueError
    pairs = _PAIR.findall(text)
    return {name: re.sub(r"(?s)\\(.)", r"\1", quoted or bare) for name, quoted, bare in pairs}


def _verification(options: dict[str, str], root: Root) -> dict[str, str]:
    """As in Terraform: encrypted unless the user says otherwise, and with the system's store."""
    authorities = options.get("sslrootcert") or root.variable("PGSSLROOTCERT")
    mode = options.get("sslmode") or root.variable("PGSSLMODE")
    mode = mode or ("verify-full" if authorities == "system" else "require")
    has_own = (root.home / ".postgresql/root.crt").exists() or "service" in options
    if mode.startswith("verify-") and (authorities == "system" or not (authorities or has_own)):
        return {"sslmode": mode, "sslrootcert": bundle_file(root)}
    return {"sslmode": mode}
