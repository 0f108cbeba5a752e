"""`metadata functions -json`"""

from collections.abc import Mapping

from ordino.language.functions.calling import Parameter, Signature
from ordino.language.values import type_to_json
from ordino.output.json_values import Json, document, filled


def functions_json(signatures: Mapping[str, Signature]) -> bytes:
    described = {
        name: filled(
            return_type=type_to_json(signature.returns),
            parameters=[*map(_parameter, signature.required)],
            variadic_parameter=signature.further and _parameter(signature.further),
        )
        for name, signature in sorted(signatures.items())
    }
    return document({"format_version": "1.0", "function_signatures": described})


def _parameter(parameter: Parameter) -> Json:
    kind = type_to_json(parameter.type)
    return filled(name=parameter.name, is_nullable=parameter.takes_null, type=kind)
