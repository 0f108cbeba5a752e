"""From a `method` block to a method with its key, by way of the key providers that it names.

To write, each key provider makes a new key, and metadata that is stored beside the data. To read,
it gets the old key from that metadata. OpenTofu always does both. Doing only one halves the cost of
a passphrase, and lets a role that may only decrypt read the state.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec import json
from msgspec.structs import replace

from ordino.base.addresses import quote
from ordino.base.diagnostics import DiagnosticError, did_you_mean, error
from ordino.base.root import Root
from ordino.external.backends.settings import Schema, Settings, decode
from ordino.external.state.encryption.envelope import Metadata
from ordino.external.state.encryption.key_providers import KEY_PROVIDERS, key_provider_class
from ordino.external.state.encryption.methods import METHODS, Method
from ordino.external.state.encryption.parts import INVALID, KEYS, Part, invalid
from ordino.language.config import Definition, EncryptionBlock, unquoted
from ordino.language.hcl import Attr, Expression, as_native, as_traversal, traversals
from ordino.language.values import SENSITIVE, Value, from_python, object_of

Evaluate = Callable[[Expression, Mapping[str, Value]], Value]
"""With the root module's variables and locals, and these further names."""


class Keyring:
    """It remembers each key, since one takes a call to a server or a good part of a second."""

    def __init__(self, block: EncryptionBlock, root: Root, evaluate: Evaluate) -> None:
        self.block, self.root, self.evaluate = block, root, evaluate
        self._writers: dict[Definition, tuple[Method, Metadata]] = {}
        self._readers: dict[tuple[Definition, frozenset[tuple[str, bytes]]], Method] = {}

    def for_writing(self, method: Definition) -> tuple[Method, Metadata]:
        if method not in self._writers:
            keys = _Keys(self, None)
            self._writers[method] = keys.method(method), keys.metadata
        return self._writers[method]

    def for_reading(self, method: Definition, metadata: Metadata) -> Method:
        name = method, frozenset(metadata.items())
        if name not in self._readers:
            self._readers[name] = _Keys(self, metadata).method(method)
        return self._readers[name]


class _Keys:
    """The keys of one file: new ones, or those that its metadata stands for."""

    def __init__(self, keyring: Keyring, stored: Metadata | None) -> None:
        self._keyring, self._is_new = keyring, stored is None
        self.metadata = dict(stored or {})
        self._found: dict[Definition, Value] = {}
        self._begun: set[Definition] = set()

    def method(self, definition: Definition) -> Method:
        with unquoted(), _at(definition):
            _require_known(definition, METHODS)
            kind = METHODS[definition.type]
            return kind(self._settings(definition, kind), self._keyring.root)

    def _keys_of(self, definition: Definition) -> Value:
        if definition not in self._found:
            with _at(definition):
                if definition in self._begun:
                    raise invalid(f"{definition} is computed from itself. Remove a reference.")
                self._begun.add(definition)
                key = list(self._provide(definition))
            keys = {"encryption_key": key, "decryption_key": None if self._is_new else key}
            self._found[definition] = from_python(keys).marked(SENSITIVE)
        return self._found[definition]

    def _provide(self, definition: Definition) -> bytes:
        _require_known(definition, KEY_PROVIDERS)
        kind, name = key_provider_class(definition.type), definition.alias or str(definition)
        if self._is_new == (name in self.metadata):
            raise self._misnamed(name)
        provider = kind(self._settings(definition, kind), self._keyring.root)
        if self._is_new:
            key, metadata = provider.new_key()
            if name in self.metadata:  # One that this one is chained to has taken it meanwhile.
                raise self._misnamed(name)
            self.metadata[name] = json.encode(metadata)
            return key
        try:
            stored = json.decode(self.metadata[name], type=provider.metadata_type)
        except ValueError:
            raise invalid(f"What is stored for {name} is not from this type of provider.") from None
        return provider.old_key(stored)

    def _misnamed(self, name: str) -> DiagnosticError:
        if self._is_new:
            return invalid(f"Two key providers store their metadata as {quote(name)}. Rename one.")
        return invalid(
            f"The key came from {', '.join(self.metadata) or 'no key provider'}, and not {name}."
            " After a rename, set encrypted_metadata_alias to the old name."
        )

    def _settings(self, definition: Definition, kind: type[Part]) -> Settings:
        nested, rest = definition.body.partial((), dict.fromkeys(kind.blocks, ()))
        given = self._values(rest.just_attributes(), kind.schema)
        for block in nested.blocks:
            given[block.type] = object_of(self._values(block.body.just_attributes(), {}))
        settings = decode(kind.schema, given, str(definition))
        for name in kind.required:
            if not settings.get(name):
                raise invalid(f"{definition} needs {quote(name)}.")
        return {
            name: self._key(value, name) if kind.schema[name] is KEYS else value
            for name, value in settings.items()
        }

    def _key(self, keys: Settings, setting: str) -> bytes:
        wanted = "encryption_key" if self._is_new else "decryption_key"
        try:
            return bytes(keys[wanted])
        except (KeyError, TypeError, ValueError):
            raise invalid(f"{quote(setting)} has no {wanted}. Name a key_provider.") from None

    def _values(self, attributes: Mapping[str, Any], schema: Schema) -> dict[str, Value]:
        values = {}
        for name, attribute in attributes.items():
            expression = attribute.expression
            if schema.get(name) is KEYS and as_traversal(expression):
                expression = as_native(expression)  # JSON may give the reference as a bare string.
            values[name] = self._keyring.evaluate(expression, self._named_in(expression))
        return values

    def _named_in(self, expression: Expression) -> dict[str, Value]:
        types: dict[str, dict[str, Value]] = {}
        for found in traversals(expression):
            match found.root, found.steps:
                case "key_provider", [Attr(type), Attr(name), *_]:
                    definition = self._keyring.block.named(found.root, type, name, found.range)
                    types.setdefault(type, {})[name] = self._keys_of(definition)
                case "key_provider", _:
                    raise error("Invalid reference", "Write key_provider.TYPE.NAME.", found.range)
        return {"key_provider": object_of({type: object_of(v) for type, v in types.items()})}


def _require_known(definition: Definition, known: Mapping[str, object]) -> None:
    if definition.type not in known:
        raise invalid(
            f"There is no {definition.kind} of the type {quote(definition.type)}, only"
            f" {', '.join(known)}.{did_you_mean(definition.type, known)}"
        )


@contextmanager
def _at(definition: Definition) -> Iterator[None]:
    """Key providers sign in with the backends' code, whose errors are titled for a backend."""
    try:
        yield
    except DiagnosticError as failure:
        located = (
            replace(
                each,
                summary=INVALID if "backend" in each.summary else each.summary,
                subject=each.subject or definition.range,
            )
            for each in failure.diagnostics
        )
        raise DiagnosticError(*located) from None
