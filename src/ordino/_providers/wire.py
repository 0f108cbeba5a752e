"""The part of plugin protocols 5 and 6 that Ordino speaks.

Each message is a line of `number:name:type` fields, and `*` marks a repeated one. Messages of
the same shape share a name. An enum is read as its number, and a map as its list of pairs.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any
"""Its class is made at run time."""

_PARTS = {
    "Empty": "",
    "Value": "1:msgpack:bytes 2:json:bytes",
    "Identity": "1:data:Value",
    "Pair": "1:key:string 2:value:bytes",
    "Stored": "1:json:bytes 2:flat:*Pair",
    "Step": "1:attribute:string 2:key:string 3:index:int64",
    "Path": "1:steps:*Step",
    "Problem": "1:severity:int32 2:summary:string 3:detail:string 4:path:Path",
    "Client": "2:write_only:bool",
    "Server": "1:plans_destroys:bool 2:schema_optional:bool 3:moves:bool",
    "Output": "2:data:bytes",
    "Schema": "1:version:int64 2:block:Block",
    "Block": "2:attributes:*Attribute 3:blocks:*NestedBlock 6:deprecated:bool",
    "NestedBlock": "1:name:string 2:block:Block 3:nesting:int32 4:least:int64 5:most:int64",
    "NestedObject": "1:attributes:*Attribute 3:nesting:int32",
    "IdentitySchema": "1:version:int64 2:attributes:*IdentityAttribute",
    "IdentityAttribute": "1:name:string 2:type:bytes 3:required:bool",
    "Function": "1:parameters:*Parameter 2:variadic:Parameter 3:result:Result",
    "Parameter": "1:name:string 2:type:bytes 3:takes_null:bool 4:takes_unknown:bool",
    "Result": "1:type:bytes",
    "Refusal": "1:text:string 2:argument:int64",
    "Imported": "1:type_name:string 2:value:Value 3:private:bytes 4:identity:Identity",
    "Time": "1:seconds:int64 2:nanos:int32",
}
_ATTRIBUTE = (
    "1:name:string 2:type:bytes 4:required:bool 5:optional:bool 6:computed:bool "
    "7:sensitive:bool 9:deprecated:bool "
)
_ATTRIBUTE_TAILS = {5: "10:write_only:bool", 6: "10:nested:NestedObject 11:write_only:bool"}

CALLS = {
    # Under its name in protocol 6: the request, then the reply.
    "GetProviderSchema": (
        "",
        "1:provider:bytes 2:resources:*Pair 3:data_sources:*Pair 4:problems:*Problem "
        "5:meta:Schema 6:server:Server 7:functions:*Pair 8:ephemerals:*Pair",
    ),
    "GetResourceIdentitySchemas": ("", "1:identities:*Pair 2:problems:*Problem"),
    "ValidateProviderConfig": ("1:config:Value", "2:problems:*Problem"),
    "ConfigureProvider": ("1:version:string 2:config:Value 3:client:Client", "1:problems:*Problem"),
    "ValidateResourceConfig": (
        "1:type_name:string 2:config:Value 3:client:Client",
        "1:problems:*Problem",
    ),
    "ValidateDataResourceConfig": ("1:type_name:string 2:config:Value", "1:problems:*Problem"),
    "UpgradeResourceState": (
        "1:type_name:string 2:version:int64 3:stored:Stored",
        "1:value:Value 2:problems:*Problem",
    ),
    "UpgradeResourceIdentity": (
        "1:type_name:string 2:version:int64 3:stored:Stored",
        "1:identity:Identity 2:problems:*Problem",
    ),
    "ReadResource": (
        "1:type_name:string 2:current:Value 3:private:bytes 4:meta:Value 5:client:Client "
        "6:identity:Identity",
        "1:value:Value 2:problems:*Problem 3:private:bytes 4:deferred:Empty 5:identity:Identity",
    ),
    "PlanResourceChange": (
        "1:type_name:string 2:prior:Value 3:proposed:Value 4:config:Value 5:private:bytes "
        "6:meta:Value 7:client:Client 8:identity:Identity",
        "1:value:Value 2:requires_replace:*Path 3:private:bytes 4:problems:*Problem "
        "5:legacy:bool 6:deferred:Empty 7:identity:Identity",
    ),
    "ApplyResourceChange": (
        "1:type_name:string 2:prior:Value 3:planned:Value 4:config:Value 5:private:bytes "
        "6:meta:Value 7:identity:Identity",
        "1:value:Value 2:private:bytes 3:problems:*Problem 4:legacy:bool 5:identity:Identity",
    ),
    "ReadDataSource": (
        "1:type_name:string 2:config:Value 3:meta:Value 4:client:Client",
        "1:value:Value 2:problems:*Problem 3:deferred:Empty",
    ),
    "ImportResourceState": (
        "1:type_name:string 2:id:string 3:client:Client 4:identity:Identity",
        "1:objects:*Imported 2:problems:*Problem 3:deferred:Empty",
    ),
    "MoveResourceState": (
        "1:old_provider:string 2:old_type_name:string 3:version:int64 4:stored:Stored "
        "5:type_name:string 6:private:bytes 7:identity:Stored 8:identity_version:int64",
        "1:value:Value 2:problems:*Problem 3:private:bytes 4:identity:Identity",
    ),
    "ValidateEphemeralResourceConfig": ("1:type_name:string 2:config:Value", "1:problems:*Problem"),
    "OpenEphemeralResource": (
        "1:type_name:string 2:config:Value 3:client:Client",
        "1:problems:*Problem 2:renew_at:Time 3:value:Value 4:private:bytes 5:deferred:Empty",
    ),
    "RenewEphemeralResource": (
        "1:type_name:string 2:private:bytes",
        "1:problems:*Problem 2:renew_at:Time 3:private:bytes",
    ),
    "CloseEphemeralResource": ("1:type_name:string 2:private:bytes", "1:problems:*Problem"),
    "CallFunction": ("1:name:string 2:arguments:*Value", "1:value:Value 2:refusal:Refusal"),
    "StopProvider": ("", ""),
}
_NAMES_IN_5 = {
    "GetProviderSchema": "GetSchema",
    "ValidateProviderConfig": "PrepareProviderConfig",
    "ConfigureProvider": "Configure",
    "ValidateResourceConfig": "ValidateResourceTypeConfig",
    "ValidateDataResourceConfig": "ValidateDataSourceConfig",
    "StopProvider": "Stop",
}


def route(protocol: int, call: str) -> str:
    name = _NAMES_IN_5.get(call, call) if protocol == 5 else call
    return f"/tfplugin{protocol}.Provider/{name}"


@cache
def _pool(protocol: int) -> descriptor_pool.DescriptorPool:
    layouts = {**_PARTS, "Attribute": _ATTRIBUTE + _ATTRIBUTE_TAILS[protocol]}
    for call, (request, reply) in CALLS.items():
        layouts |= {f"{call}Request": request, f"{call}Reply": reply}
    return pool_of(layouts)


def pool_of(layouts: dict[str, str]) -> descriptor_pool.DescriptorPool:
    # proto2 has the same encoding, and tells an index of 0 from no index.
    file = descriptor_pb2.FileDescriptorProto(name="plugin.proto", syntax="proto2")
    for name, layout in layouts.items():
        fields = file.message_type.add(name=name).field
        for number, field_name, kind in (entry.split(":") for entry in layout.split()):
            field = fields.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = field.Type.Value(f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind.removeprefix('*')}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


@cache
def message_class(protocol: int, name: str) -> Message:
    return message_factory.GetMessageClass(_pool(protocol).FindMessageTypeByName(name))
