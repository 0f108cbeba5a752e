"""AWS's own descriptions: botocore's service models, and CloudFormation's resource schemas."""

import json
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

import botocore.session
from botocore.model import ServiceModel

from scripts.install_tools import TOOLS, ensure, from_pip

_CFN_LINT = "cfn-lint==1.64.0"


@cache
def services() -> Mapping[str, ServiceModel]:
    """By the id that the provider's errors give, such as "Route 53"."""
    session = botocore.session.get_session()
    models = map(session.get_service_model, session.get_available_services())
    return {model.service_id: model for model in models}


@cache
def _cloudformation_types() -> Mapping[str, list[dict[str, Any]]]:
    ensure("cfn-lint", [_CFN_LINT], from_pip)
    schemas = next(TOOLS.glob("cfn-lint/lib/*/site-packages/cfnlint/data/schemas"))
    found = defaultdict(list)
    for file in json.loads((schemas / "providers/us-east-1.json").read_text()).values():
        schema = json.loads((schemas / f"resources/{file}.json").read_text())
        for permission in schema.get("handlers", {}).get("create", {}).get("permissions", ()):
            found[permission.lower()].append(schema)
    return found


def cloudformation_type(service: ServiceModel, operation: str) -> dict[str, Any] | None:
    """The one whose create calls this operation and is named for it, as Topic for CreateTopic."""
    callers = _cloudformation_types().get(f"{service.signing_name}:{operation}".lower(), ())
    noun = operation.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ").lstrip("abcdefghijklmnopqrstuvwxyz")
    named = {
        s["typeName"]: s for s in callers if s["typeName"].lower().endswith(f":{noun.lower()}")
    }
    return next(iter(named.values())) if len(named) == 1 else None
