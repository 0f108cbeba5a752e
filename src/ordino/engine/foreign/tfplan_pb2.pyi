from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Header(_message.Message):
    __slots__ = ("format",)
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    format: int
    def __init__(self, format: _Optional[int] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("variables", "changes", "outputs", "targets", "excludes", "backend", "version", "relevant_attributes", "mode", "drift", "errored", "timestamp", "applyable", "complete", "deferred", "invocations", "execution_graph")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDES_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RELEVANT_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    ERRORED_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    APPLYABLE_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    DEFERRED_FIELD_NUMBER: _ClassVar[int]
    INVOCATIONS_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_GRAPH_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedCompositeFieldContainer[Variable]
    changes: _containers.RepeatedCompositeFieldContainer[ResourceChange]
    outputs: _containers.RepeatedCompositeFieldContainer[OutputChange]
    targets: _containers.RepeatedScalarFieldContainer[str]
    excludes: _containers.RepeatedScalarFieldContainer[str]
    backend: Backend
    version: str
    relevant_attributes: _containers.RepeatedCompositeFieldContainer[RelevantAttribute]
    mode: int
    drift: _containers.RepeatedCompositeFieldContainer[ResourceChange]
    errored: bool
    timestamp: str
    applyable: bool
    complete: bool
    deferred: _containers.RepeatedScalarFieldContainer[bytes]
    invocations: _containers.RepeatedScalarFieldContainer[bytes]
    execution_graph: bytes
    def __init__(self, variables: _Optional[_Iterable[_Union[Variable, _Mapping]]] = ..., changes: _Optional[_Iterable[_Union[ResourceChange, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[OutputChange, _Mapping]]] = ..., targets: _Optional[_Iterable[str]] = ..., excludes: _Optional[_Iterable[str]] = ..., backend: _Optional[_Union[Backend, _Mapping]] = ..., version: _Optional[str] = ..., relevant_attributes: _Optional[_Iterable[_Union[RelevantAttribute, _Mapping]]] = ..., mode: _Optional[int] = ..., drift: _Optional[_Iterable[_Union[ResourceChange, _Mapping]]] = ..., errored: _Optional[bool] = ..., timestamp: _Optional[str] = ..., applyable: _Optional[bool] = ..., complete: _Optional[bool] = ..., deferred: _Optional[_Iterable[bytes]] = ..., invocations: _Optional[_Iterable[bytes]] = ..., execution_graph: _Optional[bytes] = ...) -> None: ...

class Variable(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: DynamicValue
    def __init__(self, name: _Optional[str] = ..., value: _Optional[_Union[DynamicValue, _Mapping]] = ...) -> None: ...

class Backend(_message.Message):
    __slots__ = ("type", "config", "workspace")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    WORKSPACE_FIELD_NUMBER: _ClassVar[int]
    type: str
    config: DynamicValue
    workspace: str
    def __init__(self, type: _Optional[str] = ..., config: _Optional[_Union[DynamicValue, _Mapping]] = ..., workspace: _Optional[str] = ...) -> None: ...

class RelevantAttribute(_message.Message):
    __slots__ = ("address", "path")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    address: str
    path: Path
    def __init__(self, address: _Optional[str] = ..., path: _Optional[_Union[Path, _Mapping]] = ...) -> None: ...

class ResourceChange(_message.Message):
    __slots__ = ("deposed", "provider", "change", "private", "replace_paths", "reason", "address", "previous_address")
    DEPOSED_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_PATHS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    deposed: str
    provider: str
    change: Change
    private: bytes
    replace_paths: _containers.RepeatedCompositeFieldContainer[Path]
    reason: int
    address: str
    previous_address: str
    def __init__(self, deposed: _Optional[str] = ..., provider: _Optional[str] = ..., change: _Optional[_Union[Change, _Mapping]] = ..., private: _Optional[bytes] = ..., replace_paths: _Optional[_Iterable[_Union[Path, _Mapping]]] = ..., reason: _Optional[int] = ..., address: _Optional[str] = ..., previous_address: _Optional[str] = ...) -> None: ...

class OutputChange(_message.Message):
    __slots__ = ("name", "change", "sensitive")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    SENSITIVE_FIELD_NUMBER: _ClassVar[int]
    name: str
    change: Change
    sensitive: bool
    def __init__(self, name: _Optional[str] = ..., change: _Optional[_Union[Change, _Mapping]] = ..., sensitive: _Optional[bool] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("action", "values", "before_sensitive", "after_sensitive", "importing", "before_identity", "after_identity")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    BEFORE_SENSITIVE_FIELD_NUMBER: _ClassVar[int]
    AFTER_SENSITIVE_FIELD_NUMBER: _ClassVar[int]
    IMPORTING_FIELD_NUMBER: _ClassVar[int]
    BEFORE_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    AFTER_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    action: int
    values: _containers.RepeatedCompositeFieldContainer[DynamicValue]
    before_sensitive: _containers.RepeatedCompositeFieldContainer[Path]
    after_sensitive: _containers.RepeatedCompositeFieldContainer[Path]
    importing: Importing
    before_identity: DynamicValue
    after_identity: DynamicValue
    def __init__(self, action: _Optional[int] = ..., values: _Optional[_Iterable[_Union[DynamicValue, _Mapping]]] = ..., before_sensitive: _Optional[_Iterable[_Union[Path, _Mapping]]] = ..., after_sensitive: _Optional[_Iterable[_Union[Path, _Mapping]]] = ..., importing: _Optional[_Union[Importing, _Mapping]] = ..., before_identity: _Optional[_Union[DynamicValue, _Mapping]] = ..., after_identity: _Optional[_Union[DynamicValue, _Mapping]] = ...) -> None: ...

class Importing(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class DynamicValue(_message.Message):
    __slots__ = ("msgpack",)
    MSGPACK_FIELD_NUMBER: _ClassVar[int]
    msgpack: bytes
    def __init__(self, msgpack: _Optional[bytes] = ...) -> None: ...

class Path(_message.Message):
    __slots__ = ("steps",)
    STEPS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[PathStep]
    def __init__(self, steps: _Optional[_Iterable[_Union[PathStep, _Mapping]]] = ...) -> None: ...

class PathStep(_message.Message):
    __slots__ = ("attribute", "key")
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    attribute: str
    key: DynamicValue
    def __init__(self, attribute: _Optional[str] = ..., key: _Optional[_Union[DynamicValue, _Mapping]] = ...) -> None: ...
