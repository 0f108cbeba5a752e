"""The part of the plan's protobuf, format 3, that Ordino reads.

The two tools number these fields alike, or only one of them has the field. Field 22 of a plan
means something else in each, and is not read. An enum is read as its number.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

Message = Any
"""Its class is made at run time."""

# Each field is `number:name:type`, and `*` marks a repeated one.
_MESSAGES = {
    "Heading": "1:format:uint64",
    "Plan": (
        "2:variables:*Variable 3:changes:*Resource 4:outputs:*Output 5:targets:*string "
        "6:excludes:*string 13:backend:Backend 14:version:string 15:relevant:*Relevant "
        "17:mode:int32 18:drift:*Resource 20:errored:bool 21:timestamp:string "
        "25:applyable:bool 26:complete:bool 27:deferred:*bytes 30:invocations:*bytes "
        "500000000:execution_graph:bytes"
    ),
    "Variable": "1:name:string 2:value:Value",
    "Backend": "3:workspace:string",
    "Relevant": "1:address:string 2:path:Path",
    "Resource": (
        "7:deposed:string 8:provider:string 9:change:Change 10:private:bytes "
        "11:replace_paths:*Path 12:reason:int32 13:address:string 14:previous_address:string"
    ),
    "Output": "1:name:string 2:change:Change 3:sensitive:bool",
    "Change": (
        "1:action:int32 2:values:*Value 3:before_sensitive:*Path 4:after_sensitive:*Path "
        "5:importing:Importing 7:before_identity:Value 8:after_identity:Value"
    ),
    "Importing": "1:id:string",
    "Value": "1:msgpack:bytes",
    "Path": "1:steps:*Step",
    "Step": "1:attribute:string 2:key:Value",
}


@cache
def _pool() -> descriptor_pool.DescriptorPool:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="plan.proto", package="plan", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, label, kind in (each.split(":") for each in fields.split()):
            added = message.field.add(name=label, number=int(number))
            added.label = field.LABEL_REPEATED if kind[0] == "*" else field.LABEL_OPTIONAL
            if (kind := kind.lstrip("*")) in _MESSAGES:
                added.type, added.type_name = field.TYPE_MESSAGE, f".plan.{kind}"
            else:
                added.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def parse(name: str, data: bytes) -> Message:
    """Raises ValueError."""
    kind = message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"plan.{name}"))
    try:
        return kind.FromString(data)
    except DecodeError:
        raise ValueError("its list of changes cannot be decoded") from None
