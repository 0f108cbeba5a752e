"""A protocol 6 plugin for tests. It shares no code with Ordino, so each checks the other.

`fake_thing` has nested attributes, a write-only `secret`, private data and an identity. A new
`name` replaces it, and its version 0 called that attribute `title`. Its `misbehave` attribute
names a fault to commit while applying, or with `plan:` before it, while planning.

It imports a thing by its name, and takes one over from a `terraform_data`. `fake_lease` is
ephemeral, and wants renewing if its text is "short". The function `join` refuses the word "bad".
`fake_echo` answers with the module's `provider_meta`, if there is one. Given "cat NAME", it
answers with that file, and given "touch NAME" it writes one. The region "rooted" is refused unless
the plugin runs beside a main.tf.

Options, as JSON in the first argument:
  journal    a file that gets a line for each call: the process id and the call's name
  needy      it does not set get_provider_schema_optional
  stubborn   it ignores the request to shut down
  bad_type   its schema holds a type that does not exist
"""

import json
import os
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue

import grpc
from msgspec import msgpack

OPTIONS = json.loads(sys.argv[1])
UNKNOWN = msgpack.Ext(0, b"\0")
REQUIRED, OPTIONAL, COMPUTED, SENSITIVE, WRITE_ONLY = 4, 5, 6, 7, 11
SINGLE, LIST, SET, MAP = 1, 2, 3, 4
stopped = threading.Event()
printed = Queue(maxsize=1)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def pack(*fields):
    """A protobuf message, from pairs of a field's number and its value."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def unpack(data):
    stream, fields = iter(data), defaultdict(bytes)

    def number():
        byte = next(stream, 0)
        return byte if byte < 128 else byte & 127 | number() << 7

    while tag := number():
        fields[tag >> 3] = bytes(next(stream) for _ in range(number())) if tag & 7 else number()
        fields.setdefault(("all", tag >> 3), []).append(fields[tag >> 3])
    return fields


def wrap(value):
    return pack((1, msgpack.encode(value)))


def unwrap(data):
    return msgpack.decode(unpack(data)[1])


def attribute(name, kind, *flags):
    described = (10, kind) if isinstance(kind, bytes) else (2, json.dumps(kind))
    return pack((1, name), described, *[(flag, 1) for flag in flags])


def nested(nesting, *attributes):
    return pack(*[(1, one) for one in attributes], (3, nesting))


def schema(version, *attributes):
    return pack((1, version), (2, pack(*[(2, one) for one in attributes])))


def problem(severity, summary, *path):
    steps = [(1, pack((3 if isinstance(step, int) else 1, step))) for step in path]
    return pack((1, severity), (2, summary), (4, pack(*steps)))


def get_schema(request):
    port, note = attribute("port", "number", REQUIRED), attribute("note", "string", OPTIONAL)
    token = attribute("token", "string", OPTIONAL, SENSITIVE)
    thing = schema(
        1,
        attribute("id", "string", COMPUTED),
        attribute("name", "strung" if OPTIONS.get("bad_type") else "string", REQUIRED),
        attribute("misbehave", "string", OPTIONAL),
        attribute("secret", "string", OPTIONAL, WRITE_ONLY),
        attribute("settings", nested(SINGLE, note, token), OPTIONAL),
        attribute("rules", nested(LIST, port, attribute("id", "string", COMPUTED)), OPTIONAL),
        attribute("members", nested(SET, port, note), OPTIONAL),
        attribute("labels", nested(MAP, port, note), OPTIONAL),
    )
    echo = schema(0, attribute("text", "string", REQUIRED), attribute("echo", "string", COMPUTED))
    word = pack((1, "word"), (2, '"string"'))
    return pack(
        (1, schema(0, attribute("region", "string", OPTIONAL))),
        (2, pack((1, "fake_thing"), (2, thing))),
        (3, pack((1, "fake_echo"), (2, echo))),
        (5, schema(0, attribute("module", "string", OPTIONAL))),
        (6, pack((1, 1), (2, not OPTIONS.get("needy")), (3, 1))),
        (7, pack((1, "join"), (2, pack((1, word), (2, word), (3, pack((1, '"string"'))))))),
        (8, pack((1, "fake_lease"), (2, echo))),
    )


def get_identity_schemas(request):
    identity = pack((1, 1), (2, pack((1, "name"), (2, '"string"'), (3, 1))))
    return pack((1, pack((1, "fake_thing"), (2, identity))))


def identity_of(thing):
    return pack((1, wrap(thing and {"name": thing["name"]})))


def configure(request):
    if unwrap(request[2])["region"] == "rooted" and not Path("main.tf").exists():
        return pack((1, problem(1, "No credentials here")))
    if unwrap(request[2])["region"] == "old":
        return pack((1, problem(2, f"Old region for {request[1].decode()}", "region")))
    return b""


def validate(request):
    thing, client = unwrap(request[2]), unpack(request[3])
    if client[1] or (thing["secret"] and not client[2]):
        return pack((1, problem(1, "Wrong client capabilities")))
    bad = [index for index, rule in enumerate(rules_of(thing)) if rule["port"] == 0]
    return pack(*[(1, problem(1, "Invalid port", "rules", index, "port")) for index in bad])


def upgrade(request):
    stored = json.loads(unpack(request[3])[1])
    if not request[2]:
        stored["name"] = stored.pop("title")
    names = ("id", "name", "misbehave", "secret", "settings", "rules", "members", "labels")
    return pack((1, wrap({name: stored.get(name) for name in names})))


def upgrade_identity(request):
    stored = json.loads(unpack(request[3])[1])
    return pack((1, identity_of({"name": stored["name" if request[2] else "title"]})))


def read(request):
    return pack((1, request[2]), (3, request[3]), (5, request[6]))


def misbehave(fault, thing):
    """A reply to give instead of the right one, if the fault is of that kind."""
    match fault:
        case "crash":
            os.write(2, b'{"@level":"debug","@message":"password hunter2"}\n')
            os.write(2, b"panic: out of cheese\n\ngoroutine 1:\n" + b"\tmain.go:1\n" * 5000)
            os._exit(2)
        case "hang":
            stopped.wait()
            return pack((3, problem(1, "Stopped")))
        case "ignore-stop":
            threading.Event().wait(120)
        case "noisy":
            for _ in range(64):
                os.write(1, b"out " * 4096 + b"\n")
                os.write(2, b"[DEBUG] " + b"err " * 4096 + b"\n")
                printed.put(b"stream " * 30000 + b"\n")
        case "raise":
            raise RuntimeError("no such luck")
        case "garbage":
            return b"\xff\xff\xff"
        case "not-msgpack":
            return pack((1, pack((1, b"\xc1"))))
        case "wrong-type":
            return pack((1, wrap({**thing, "rules": "many"})))
        case "json":
            return pack((1, pack((2, json.dumps({**thing, "id": "from-json"})))))
        case "defer":
            return pack((1, wrap(thing)), (6, pack((1, 2))))
    return None


def rules_of(thing):
    return thing["rules"] if isinstance(thing["rules"], list) else []


def plan(request):
    prior, thing = unwrap(request[2]), unwrap(request[3])
    if thing is None:
        return pack((1, wrap(None)), (3, request[5]))
    fault = str(thing["misbehave"])
    if fault.startswith("plan:") and (reply := misbehave(fault.removeprefix("plan:"), thing)):
        return reply
    thing["secret"] = None
    for part in (thing, *rules_of(thing)):
        part["id"] = part["id"] or UNKNOWN
    replace = (
        [(2, pack((1, pack((1, "name")))))] if prior and prior["name"] != thing["name"] else []
    )
    return pack((1, wrap(thing)), (3, "planned"), (7, request[8]), *replace)


def apply(request):
    thing = unwrap(request[3])
    if thing is None:
        return pack((1, wrap(None)))
    if reply := misbehave(thing["misbehave"], thing):
        return reply
    for part, name in [(thing, thing["name"]), *[(rule, rule["port"]) for rule in rules_of(thing)]]:
        if not isinstance(part["id"], str):
            part["id"] = f"id-{name}"
    private = json.dumps([request[5].decode(), bool(unwrap(request[4])["secret"])])
    return pack((1, wrap(thing)), (2, private), (5, identity_of(thing)))


def read_data(request):
    text = unwrap(request[2])["text"]
    module = ((request[3] and unwrap(request[3])) or {}).get("module")
    match text.split():
        case ["cat", name]:
            module = Path(name).read_text() if Path(name).exists() else "no such file"
        case ["touch", name]:
            Path(name).write_text("touched")
    return pack((1, wrap({"text": text, "echo": module or text * 2})))


def named(name):
    others = ("misbehave", "secret", "settings", "rules", "members", "labels")
    return {"id": f"id-{name}", "name": name, **dict.fromkeys(others)}


def import_thing(request):
    name = request[2].decode() or unwrap(unpack(request[4])[1])["name"]
    if name == "absent":
        return b""
    return pack((1, pack((1, request[1]), (2, wrap(named(name))), (4, identity_of(named(name))))))


def move(request):
    thing = named(json.loads(unpack(request[4])[1])["input"]["value"])
    return pack((1, wrap(thing)), (4, identity_of(thing)))


def open_lease(request):
    text = unwrap(request[2])["text"]
    soon = [(2, pack((1, int(time.time()) + 1)))] if text == "short" else []
    return pack(*soon, (3, wrap({"text": text, "echo": text * 2})), (4, "first"))


def call_function(request):
    words = [unwrap(each) for each in request["all", 2]]
    if "bad" in words:
        return pack((2, pack((1, f"{words} has a bad word"), (2, words.index("bad")))))
    return pack((1, wrap("-".join(words))))


def stop(request):
    stopped.set()
    return b""


def shut_down(request):
    if OPTIONS.get("stubborn"):
        time.sleep(3600)
    os._exit(0)


CALLS = {
    "GetProviderSchema": get_schema,
    "GetResourceIdentitySchemas": get_identity_schemas,
    "ValidateProviderConfig": lambda request: b"",
    "ConfigureProvider": configure,
    "ValidateResourceConfig": validate,
    "ValidateDataResourceConfig": lambda request: b"",
    "UpgradeResourceState": upgrade,
    "UpgradeResourceIdentity": upgrade_identity,
    "ReadResource": read,
    "PlanResourceChange": plan,
    "ApplyResourceChange": apply,
    "ReadDataSource": read_data,
    "ImportResourceState": import_thing,
    "MoveResourceState": move,
    "ValidateEphemeralResourceConfig": lambda request: b"",
    "OpenEphemeralResource": open_lease,
    "RenewEphemeralResource": lambda request: pack((3, "renewed")),
    "CloseEphemeralResource": lambda request: b"",
    "CallFunction": call_function,
    "StopProvider": stop,
}


def handler(name, function):
    def handle(request, context):
        if "journal" in OPTIONS:
            with Path(OPTIONS["journal"]).open("a") as journal:
                journal.write(f"{os.getpid()} {name}\n")
        return function(unpack(request))

    return grpc.unary_unary_rpc_method_handler(handle)


def stream_output(request, context):
    while True:
        yield pack((1, 1), (2, printed.get()))


def main():
    services = {
        "tfplugin6.Provider": {name: handler(name, call) for name, call in CALLS.items()},
        "plugin.GRPCController": {"Shutdown": handler("Shutdown", shut_down)},
        "plugin.GRPCStdio": {"StreamStdio": grpc.unary_stream_rpc_method_handler(stream_output)},
    }
    handlers = [grpc.method_handlers_generic_handler(*service) for service in services.items()]
    server = grpc.server(ThreadPoolExecutor(32), handlers)
    socket = Path(os.environ.get("PLUGIN_UNIX_SOCKET_DIR", "/tmp"), f"fake{os.getpid()}")
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|6|unix|{socket}|grpc|", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
