"""The arguments of each provisioner, and of a `connection` block."""

from ordino.base.diagnostics import error
from ordino.language.config.configuration import Provisioner
from ordino.language.config.decoder import decode
from ordino.language.hcl import Context
from ordino.language.schema import AttributeSchema, BlockSchema
from ordino.language.values import BOOL, NUMBER, STRING, ListType, MapType, Type, Value, object_of


def _schema(*required: str, **optional: Type) -> BlockSchema:
    return BlockSchema(
        {name: AttributeSchema(STRING, required=True) for name in required}
        | {name: AttributeSchema(kind, optional=True) for name, kind in optional.items()}
    )


_STRINGS = ListType(STRING)
PROVISIONERS = {
    "local-exec": _schema(
        "command", interpreter=_STRINGS, working_dir=STRING, environment=MapType(STRING), quiet=BOOL
    ),
    "remote-exec": _schema(inline=_STRINGS, script=STRING, scripts=_STRINGS),
    "file": _schema("destination", source=STRING, content=STRING),
}
_ONE_OF = {"remote-exec": ("inline", "script", "scripts"), "file": ("source", "content")}
_OF_A_HOST = ("host", "user", "password", "private_key", "certificate", "host_key")
_CONNECTION = _schema(
    **dict.fromkeys((*_OF_A_HOST, *(f"bastion_{name}" for name in _OF_A_HOST)), STRING),
    **dict.fromkeys(
        ("type", "timeout", "script_path", "agent_identity", "target_platform"), STRING
    ),
    **dict.fromkeys(
        ("proxy_scheme", "proxy_host", "proxy_user_name", "proxy_user_password"), STRING
    ),
    **dict.fromkeys(("port", "bastion_port", "proxy_port"), NUMBER),
    **dict.fromkeys(("agent", "https", "insecure", "use_ntlm"), BOOL),
    cacert=STRING,
)


def decode_provisioner(provisioner: Provisioner, context: Context) -> tuple[Value, Value]:
    """Its arguments, and those of its connection."""
    config = decode(provisioner.body, PROVISIONERS[provisioner.type], context)
    connection = dict(_CONNECTION.empty_value().entries)
    if choices := _ONE_OF.get(provisioner.type):
        given = [config.entries[name] for name in choices if not config.entries[name].is_null]
        if not given or sum(value.is_known for value in given) > 1:
            detail = f"Set exactly one of {', '.join(choices)}."
            raise error(f"Invalid {provisioner.type} provisioner", detail, provisioner.range)
        for body in provisioner.connections:
            written = decode(body, _CONNECTION, context).entries
            connection |= {name: value for name, value in written.items() if not value.is_null}
        _refuse_what_is_lacking(connection, provisioner)
    return config, object_of(connection)


def _refuse_what_is_lacking(connection: dict[str, Value], provisioner: Provisioner) -> None:
    for name, usual, feature in (
        ("type", "ssh", "Connections other than SSH"),
        ("target_platform", "unix", "Windows targets"),
    ):
        if connection[name].is_known and connection[name].data not in (None, "", usual):
            detail = f"Remove {name} from the connection, or run a client from local-exec."
            raise error(f"{feature} are not supported yet", detail, provisioner.range)
