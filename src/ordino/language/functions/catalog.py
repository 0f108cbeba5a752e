"""Which functions exist, and where. A family is imported when one of its members is first used."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib import import_module

from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.functions.calling import (
    Builtin,
    Environment,
    Parameter,
    Signature,
    declaration,
)
from ordino.language.hcl import Function
from ordino.language.values import BOOL, DYNAMIC, Value

_FAMILIES = {
    "arithmetic": "abs ceil floor log max min parseint pow range signum sum",
    "conversions": """convert ephemeralasnull issensitive nonsensitive sensitive list map
        tobool tolist tomap tonumber toset tostring""",
    "crypto": """base64sha256 base64sha512 bcrypt filebase64sha256 filebase64sha512 filemd5
        filesha1 filesha256 filesha512 md5 rsadecrypt sha1 sha256 sha512 uuid uuidv5""",
    "encodings": """base64decode base64encode base64gunzip base64gzip csvdecode jsondecode
        jsonencode textdecodebase64 textencodebase64 urldecode urlencode""",
    "files": "abspath basename dirname file filebase64 fileexists fileset pathexpand",
    "format_verbs": "format formatlist",
    "mappings": "keys lookup merge transpose values zipmap",
    "networks": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "patterns": "regex regexall replace",
    "searches": "alltrue anytrue coalesce coalescelist contains index length matchkeys one",
    "sequences": "chunklist compact concat distinct element flatten reverse slice sort",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": """chomp endswith indent join lower split startswith strcontains strrev substr
        title trim trimprefix trimspace trimsuffix upper""",
    "templates": "templatefile templatestring",
    "tfvars": """provider::terraform::decode_tfvars provider::terraform::encode_expr
        provider::terraform::encode_tfvars""",
    "times": "formatdate plantimestamp timeadd timecmp timestamp",
    "yaml_text": "yamldecode yamlencode",
}
_ONLY_IN = {
    "base64gunzip": OPENTOFU,
    "cidrcontains": OPENTOFU,
    "urldecode": OPENTOFU,
    "convert": TERRAFORM,
}


class _Library(Mapping[str, Builtin]):
    def __init__(self, environment: Environment, *, files: bool) -> None:
        self._environment = environment
        self._loaded: dict[str, Builtin] = {}
        self._families = {
            spelling: family
            for family, names in _FAMILIES.items()
            for name in names.split()
            if _ONLY_IN.get(name, environment.dialect) == environment.dialect
            if files or not name.startswith("file")
            for spelling in ((name,) if "::" in name else (name, f"core::{name}"))
        }

    def __getitem__(self, name: str) -> Builtin:
        if name not in self._loaded:
            import_module(f"ordino.language.functions.{self._families[name]}")
            declared = declaration(name.removeprefix("core::"), self._environment.dialect)
            self._loaded[name] = Builtin(declared, self._environment)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._families

    def __iter__(self) -> Iterator[str]:
        return iter(self._families)

    def __len__(self) -> int:
        return len(self._families)


@lru_cache(maxsize=8)
def library(environment: Environment) -> Mapping[str, Function]:
    """The dialect's functions by name."""
    return _Library(environment, files=True)


@lru_cache(maxsize=8)
def library_without_files(environment: Environment) -> Mapping[str, Function]:
    return _Library(environment, files=False)


def signatures(environment: Environment) -> dict[str, Signature]:
    """With `can` and `try`, which the evaluator does itself, and without any provider's."""
    functions = _Library(environment, files=True)
    removed = ("list", "map", "core::list", "core::map")
    listed = (name for name in functions if "provider::" not in name and name not in removed)
    found = {name: functions[name].signature for name in listed}
    for prefix in ("", "core::"):
        found[f"{prefix}can"] = Signature([Parameter("expression", Value)], None, BOOL)
        if "convert" in found:  # Its second argument is a type, and is not evaluated.
            both = [Parameter("value", Value), Parameter("type", Value)]
            found[f"{prefix}convert"] = Signature(both, None, DYNAMIC)
        found[f"{prefix}try"] = Signature([], Parameter("expressions", Value), DYNAMIC)
    return found
