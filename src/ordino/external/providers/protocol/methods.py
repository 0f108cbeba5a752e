"""A provider's gRPC methods, each with the types of its request and reply."""

from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeVar

from google.protobuf.message import Message
from msgspec import Struct

from ordino.external.providers.protocol import calls_pb2 as pb

RequestT = TypeVar("RequestT", bound=Message)
ReplyT = TypeVar("ReplyT", bound=Message)


class Method(Struct, Generic[RequestT, ReplyT], frozen=True, dict=True):
    name: str
    """In protocol 6, and in what we tell the user."""
    request: type[RequestT]
    reply: type[ReplyT]
    name_in_5: str | None = None

    @cached_property
    def routes(self) -> Mapping[int, str]:
        """By protocol."""
        names = {5: self.name_in_5 or self.name, 6: self.name}
        return {
            protocol: f"/tfplugin{protocol}.Provider/{name}" for protocol, name in names.items()
        }


GET_SCHEMA = Method("GetProviderSchema", pb.Empty, pb.GetProviderSchemaReply, "GetSchema")
GET_IDENTITY_SCHEMAS = Method("GetResourceIdentitySchemas", pb.Empty, pb.GetIdentitySchemasReply)
VALIDATE_PROVIDER = Method(
    "ValidateProviderConfig",
    pb.ValidateProviderRequest,
    pb.ValidateProviderReply,
    "PrepareProviderConfig",
)
CONFIGURE = Method("ConfigureProvider", pb.ConfigureRequest, pb.DiagnosticsReply, "Configure")
STOP = Method("StopProvider", pb.Empty, pb.Empty, "Stop")

VALIDATE_RESOURCE = Method(
    "ValidateResourceConfig",
    pb.ValidateResourceRequest,
    pb.DiagnosticsReply,
    "ValidateResourceTypeConfig",
)
UPGRADE_STATE = Method("UpgradeResourceState", pb.UpgradeRequest, pb.UpgradeStateReply)
UPGRADE_IDENTITY = Method("UpgradeResourceIdentity", pb.UpgradeRequest, pb.UpgradeIdentityReply)
READ = Method("ReadResource", pb.ReadRequest, pb.ReadReply)
PLAN = Method("PlanResourceChange", pb.PlanRequest, pb.PlanReply)
APPLY = Method("ApplyResourceChange", pb.ApplyRequest, pb.ApplyReply)
IMPORT = Method("ImportResourceState", pb.ImportRequest, pb.ImportReply)
MOVE = Method("MoveResourceState", pb.MoveRequest, pb.MoveReply)

VALIDATE_DATA = Method(
    "ValidateDataResourceConfig",
    pb.ValidateResourceRequest,
    pb.DiagnosticsReply,
    "ValidateDataSourceConfig",
)
READ_DATA = Method("ReadDataSource", pb.ReadDataRequest, pb.ReadDataReply)

VALIDATE_EPHEMERAL = Method(
    "ValidateEphemeralResourceConfig", pb.ValidateResourceRequest, pb.DiagnosticsReply
)
OPEN = Method("OpenEphemeralResource", pb.OpenRequest, pb.OpenReply)
RENEW = Method("RenewEphemeralResource", pb.LeaseRequest, pb.RenewReply)
CLOSE = Method("CloseEphemeralResource", pb.LeaseRequest, pb.DiagnosticsReply)

CALL_FUNCTION = Method("CallFunction", pb.CallFunctionRequest, pb.CallFunctionReply)
