"""The state in a row of PostgreSQL, under an advisory lock on the row's id.

Such a lock lasts as long as its connection. So all writes go through that connection, and it is
never opened anew while the lock should be held.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec import json

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import check_size, explained, largest_state
from ordino.external.backends.backend import Backend
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.backends.lock import LockHeldError, LockInfo, LockLostError
from ordino.external.backends.settings import Settings, from_environment, of_type
from ordino.language.values import BOOL, STRING

if TYPE_CHECKING:
    import psycopg
    from psycopg import sql

    from ordino.external.backends import pg_connection
else:
    psycopg = LazyModule("psycopg")
    sql = LazyModule("psycopg.sql")
    pg_connection = LazyModule("ordino.external.backends.pg_connection")

_DEFAULTS: Settings = {
    "schema_name": "terraform_remote_state",
    "table_name": "states",
    "index_name": "states_by_name",
}
_TERRAFORM_CREATION_LOCK = -1
_SESSION_SETTINGS = """
    SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
        -- A long step leaves the connection idle, and the lock would end with it.
        ('idle_session_timeout', '0', NULL),
        -- So that the lock of a machine that vanished ends in minutes, not hours.
        ('tcp_keepalives_idle', '60', NULL),
        -- The journal is deleted after a write, so that must be durable.
        ('synchronous_commit', 'on', 'off')
    ) AS ours (name, wanted, only_if) USING (name) WHERE setting = coalesce(only_if, setting)
"""
_HOLDER = """
    SELECT application_name, usename, host(client_addr), pid,
           to_char(backend_start AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND datname = current_database()
      AND (classid::bigint << 32 | objid::bigint) = %s
"""


def _fnv32(data: bytes) -> int:
    digest = 0x811C9DC5
    for byte in data:
        digest = (digest * 0x01000193 & 0xFFFFFFFF) ^ byte
    return digest


def _require_driver() -> None:
    try:
        import_module("psycopg")
    except ImportError:
        detail = "The pg backend needs psycopg. Install it with: pip install 'ordino[pg]'"
        raise error("Missing PostgreSQL driver", detail) from None


class PgBackend(Backend):
    schema = {
        **of_type(STRING, "conn_str schema_name table_name index_name"),
        **of_type(BOOL, "skip_schema_creation skip_table_creation skip_index_creation"),
    }
    missing_settings = {"terraform": {"table_name", "index_name"}}

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        _require_driver()
        environ = root.environment
        defaults = _DEFAULTS | from_environment("pg", self.schema, environ, "PG_")
        self._settings = settings = defaults | settings
        self._target = pg_connection.read_target(settings.get("conn_str", ""), root)
        given = self._target.options
        host, port, database = (
            given.get(name) or environ.get(variable, "")
            for name, variable in (("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDATABASE"))
        )
        schema, table = settings["schema_name"], settings["table_name"]
        name = f"postgres://{host}:{port or 5432}/{database}/{schema}.{table}/{workspace}"
        self.name = self.location = name
        self._workspace = workspace
        self._names = {
            "schema": sql.Identifier(schema),
            "table": sql.Identifier(schema, table),
            "index": sql.Identifier(settings["index_name"]),
        }
        # Until a row exists, Terraform and OpenTofu each take a lock of their own instead.
        self._creation_locks = (_TERRAFORM_CREATION_LOCK, -_fnv32(f"{schema}\0{table}".encode()))
        self._connection: psycopg.Connection[Any] | None = None
        self._is_locked = self._lacks_row = False

    @property
    def _database(self) -> psycopg.Connection[Any]:
        if self._connection is None or (self._connection.closed and not self._is_locked):
            self._connection = self._target.connect()
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _run(self, query: str, *values: object) -> list[Any]:
        cursor = self._database.execute(sql.SQL(query).format(**self._names), values or None)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _calling(self, summary: str, attempt: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as failure:
            if self._is_locked and self._database.closed:
                raise LockLostError(self.name, "the connection that held the lock ended") from None
            # Only the first line, since the details of an error can quote the row.
            cause = str(failure).partition("\n")[0].rstrip(".")
            raise error(summary, f"Could not {attempt} {self.name}: {cause}.") from None

    def _select(self, query: str, *values: object) -> list[Any]:
        with suppress(psycopg.errors.UndefinedTable):
            return self._run(query, *values)
        return []

    def fetch(self) -> bytes:
        with self._calling("Failed to read the state", "read"):
            rows = self._select(
                "SELECT octet_length(data), CASE WHEN octet_length(data) <= %s THEN data END"
                " FROM {table} WHERE name = %s",
                largest_state(),
                self._workspace,
            )
        size, text = rows[0] if rows else (0, "")
        with explained("Failed to read the state", f"read {self.name}"):
            check_size(size or 0)
        return str(text or "").encode()

    def put(self, data: bytes) -> None:
        with self._calling("Failed to save the state", "write"):
            with self._database.transaction():
                ((row,),) = self._run(
                    "INSERT INTO {table} (name, data) VALUES (%s, %s)"
                    " ON CONFLICT (name) DO UPDATE SET data = excluded.data RETURNING id",
                    self._workspace,
                    data.decode(),
                )
                if self._lacks_row:  # Before anybody else can see the row.
                    self._run("SELECT pg_advisory_lock(%s::bigint)", row)
            if self._lacks_row:
                self._end_creation()

    @contextmanager
    def hold(self, lock: LockInfo | None) -> Iterator[None]:
        try:
            with self._calling("Error acquiring the state lock", "lock"):
                self._run(_SESSION_SETTINGS)
                self._create_table()
                if lock:
                    self._acquire(lock)
            yield
        finally:
            self._is_locked = self._lacks_row = False
            if self._connection:
                with suppress(psycopg.Error):  # A connection that has failed holds nothing.
                    self._connection.execute("SELECT pg_advisory_unlock_all()")

    def _acquire(self, lock: LockInfo) -> None:
        label = f"Ordino {lock.operation} {lock.who}"
        self._run("SELECT set_config('application_name', %s, false)", label)
        for key in self._creation_locks:
            # Runs in other workspaces hold these too, for a moment.
            self._take(key, attempts=5)
        rows = self._run("SELECT id FROM {table} WHERE name = %s", self._workspace)
        self._lacks_row = not rows
        if rows:
            self._take(rows[0][0], attempts=1)
            self._end_creation()
        self._is_locked = True

    def _end_creation(self) -> None:
        self._lacks_row = False
        for key in self._creation_locks:
            self._run("SELECT pg_advisory_unlock(%s::bigint)", key)

    def _take(self, key: int, attempts: int) -> None:
        for attempt in range(attempts):
            time.sleep(0.02 * attempt)
            if self._run("SELECT pg_try_advisory_lock(%s::bigint)", key)[0][0]:
                return
        for program, user, host, process, since in self._run(_HOLDER, key):
            holder = LockInfo(
                who=f"{user}@{host}" if host else user or "",
                created=since or "",
                info=f"{program or 'A client'}, through the server's process {process}",
            )
            raise LockHeldError(json.encode(holder))
        raise LockHeldError

    def _create_table(self) -> None:
        table, skips = self._names["table"].as_string(self._database), self._settings
        if self._run("SELECT to_regclass(%s)", table)[0][0]:
            return
        with self._database.transaction():
            # IF NOT EXISTS alone fails when two run it at once.
            self._run("SELECT pg_advisory_xact_lock(hashtext('ordino'), 0)")
            # Even with IF NOT EXISTS, creating a schema needs a right that few users have.
            exists = self._run(
                "SELECT 1 FROM pg_namespace WHERE nspname = %s", skips["schema_name"]
            )
            if not exists and not skips.get("skip_schema_creation"):
                self._run("CREATE SCHEMA IF NOT EXISTS {schema}")
            if not skips.get("skip_table_creation"):
                self._run("CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint")
                self._run(
                    "CREATE TABLE IF NOT EXISTS {table} (id bigint PRIMARY KEY"
                    " DEFAULT nextval('public.global_states_id_seq'), name text UNIQUE, data text)"
                )
            if not skips.get("skip_index_creation"):
                self._run("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)")

    def force_unlock(self, id: str) -> None:
        raise error(
            "Failed to unlock the state",
            "A lock in PostgreSQL ends with its holder's connection, so none is ever left behind."
            " Stop the holder, or end its connection with pg_terminate_backend.",
        )

    def other_workspaces(self) -> list[str]:
        with self._calling("Failed to list the workspaces", "list the workspaces beside"):
            rows = self._select("SELECT name FROM {table} WHERE name <> 'default'")
        return sorted(name for (name,) in rows)

    def delete(self) -> None:
        with self._calling("Failed to delete the workspace", "delete"):
            self._run("DELETE FROM {table} WHERE name = %s", self._workspace)
