"""OpenTofu's `encryption` block, with its overrides and $TF_ENCRYPTION merged into it.

Nothing is evaluated here: `external/state/encryption` does that when a key is first needed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, SourceFile, error
from ordino.base.dialect import OPENTOFU, Dialect
from ordino.base.root import Root
from ordino.language.config.bodies import BlockTypes, Overridden
from ordino.language.config.file_sources import is_override, root_files_with
from ordino.language.config.literals import at_most_one, check_name, flag, optional_text
from ordino.language.hcl import Attr, Block, Body, Expression, as_traversal, parse_file

VARIABLE = "TF_ENCRYPTION"
_ALIAS = "encrypted_metadata_alias"
_BLOCKS: BlockTypes = {
    "key_provider": ("type", "name"),
    "method": ("type", "name"),
    "state": (),
    "plan": (),
    "remote_state_data_sources": (),
}
_SOURCES: BlockTypes = {"default": (), "remote_state_data_source": ("name",)}


class Definition(Struct, frozen=True, eq=False):
    """A `key_provider` or `method` block."""

    kind: str
    type: str
    name: str
    body: Body
    range: Range
    alias: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}.{self.type}.{self.name}"


class Usage(Struct, frozen=True):
    """How one kind of file is encrypted: a `state` or `plan` block, or one for a remote state."""

    range: Range
    method: Expression | None
    fallback: "Usage | None"
    enforced: bool


class EncryptionBlock(Struct):
    definitions: dict[tuple[str, str, str], Definition] = {}
    """By kind, type and name."""
    usages: dict[str, Usage] = {}
    """For "state", "plan" and "default", which is that of remote states."""
    remote_states: dict[str, Usage] = {}

    def definition(self, kind: str, expression: Expression) -> Definition:
        """The one that a reference such as `method.aes_gcm.main` names."""
        traversal = as_traversal(expression)
        match traversal and (traversal.root == kind, traversal.steps):
            case True, [Attr(type), Attr(name)]:
                return self.named(kind, type, name, expression.range)
        raise error("Invalid reference", f"Write {kind}.TYPE.NAME here.", expression.range)

    def named(self, kind: str, type: str, name: str, subject: Range) -> Definition:
        if (kind, type, name) not in self.definitions:
            detail = f'Neither the encryption block nor ${VARIABLE} has {kind} "{type}" "{name}".'
            raise error(f"Reference to undeclared {kind}", detail, subject)
        return self.definitions[kind, type, name]

    def add(self, body: Body) -> None:
        """What it sets overrides what was added before, except that `enforced` stays on."""
        blocks = body.content((), _BLOCKS).blocks
        _refuse_duplicates(blocks)
        for block in blocks:
            if block.labels:
                self._define(block)
            elif block.type != "remote_state_data_sources":
                _use(self.usages, block.type, _read_usage(block, "enforced"))
            else:
                _refuse_duplicates(sources := block.body.content((), _SOURCES).blocks)
                for source in sources:
                    table = self.remote_states if source.labels else self.usages
                    _use(table, (*source.labels, source.type)[0], _read_usage(source))

    def _define(self, block: Block) -> None:
        type, name = block.labels
        check_name(name, f"{block.type} name", block.label_ranges[1])
        own, body = block.body.partial([_ALIAS] * (block.type == "key_provider"), {})
        alias = optional_text(own.attributes.get(_ALIAS))
        found = Definition(block.type, type, name, body, block.range, alias)
        if earlier := self.definitions.get((block.type, type, name)):
            found = replace(earlier, body=Overridden(earlier.body, body))
        self.definitions[block.type, type, name] = found


def _refuse_duplicates(blocks: Sequence[Block]) -> None:
    for block in blocks:
        at_most_one([other for other in blocks if other.labels == block.labels], block.type)


def _read_usage(block: Block, *more: str) -> Usage:
    content = block.body.content(("method", *more), {"fallback": ()})
    method, fallback = content.attributes.get("method"), at_most_one(content.blocks, "fallback")
    return Usage(
        block.range,
        method.expression if method else None,
        _read_usage(fallback) if fallback else None,
        flag(content.attributes.get("enforced")),
    )


def _use(table: dict[str, Usage], name: str, new: Usage) -> None:
    old = table.get(name, new)
    table[name] = Usage(
        old.range,
        new.method or old.method,
        new.fallback or old.fallback,
        new.enforced or old.enforced,
    )


@contextmanager
def unquoted() -> Iterator[None]:
    """An error's source line is printed, and here it may hold a passphrase. So give its number."""
    try:
        yield
    except DiagnosticError as failure:
        raise DiagnosticError(*map(_unquoted, failure.diagnostics)) from None


def _unquoted(found: Diagnostic) -> Diagnostic:
    if found.subject is None:
        return found
    return replace(found, subject=None, detail=f"{found.detail} See {found.subject}.".lstrip())


def _blocks(files: Iterable[Body]) -> list[Block]:
    settings = (b.body for file in files for b in file.partial((), {"terraform": ()})[0].blocks)
    return [block for body in settings for block in body.partial((), {"encryption": ()})[0].blocks]


def read_encryption(files: Sequence[Body], dialect: Dialect) -> EncryptionBlock:
    """`files` has the override files last."""
    merged, blocks = EncryptionBlock(), _blocks(files)
    with unquoted():
        at_most_one([b for b in blocks if not is_override(b.range.file.name)], "encryption")
        for block in blocks:
            if not dialect.encrypts:
                detail = (
                    f"{dialect.title} has no state encryption. Remove the block, or set dialect ="
                    ' "opentofu" in .ordino.toml.'
                )
                raise error("Unsupported block type", detail, block.range)
            merged.add(block.body)
    return merged


def has_encryption_block(root: Root) -> bool:
    with suppress(DiagnosticError):  # Loading reports it, if this is a module at all.
        return bool(_blocks(root_files_with("encryption", root, OPENTOFU)))
    return False


def load_encryption(root: Root, dialect: Dialect) -> EncryptionBlock:
    """The root module's, whatever is wrong with the rest of the configuration."""
    merged = read_encryption(root_files_with("encryption", root, dialect), dialect)
    if text := _from_environment(root.environment):
        with unquoted():
            merged.add(text)
    return merged


def _from_environment(environment: Mapping[str, str]) -> Body | None:
    text = environment.get(VARIABLE, "").removeprefix("\ufeff")
    if not text.strip():
        return None
    try:
        text.encode()
        suffix = ".json" * text.lstrip().startswith("{")
        return parse_file(SourceFile(f"${VARIABLE}{suffix}", text))
    except UnicodeError:
        problem = "is not UTF-8 text"
    except DiagnosticError as failure:  # Its detail may quote the text.
        first = failure.diagnostics[0]
        problem = f"cannot be parsed at line {first.subject.line if first.subject else 1}"
        problem += f" ({first.summary})"
    detail = f"${VARIABLE} {problem}. It must hold the inside of an encryption block."
    raise error("Invalid encryption configuration", detail)
