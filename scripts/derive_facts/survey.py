"""What a provider answers about each of its types. It is kept, since asking takes minutes."""

import sys
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from ordino.language.schema import BlockSchema, ResourceSchema
from ordino.language.values import null
from scripts.derive_facts.endpoint import local_endpoint
from scripts.derive_facts.providers import Release
from scripts.derive_facts.replacement import Replacement, try_changes
from scripts.derive_facts.samples import Samples
from scripts.derive_facts.session import Object, Session, as_value, errors, text_of
from scripts.install_tools import TOOLS

_ASKED_TO_CREATE = ("aws", "azurerm", "google")
_MOST_RETRIES = 3
_NO_ID = "/\n/"


class Attempt(Struct, frozen=True):
    """A create that the stand-in did not let through."""

    texts: dict[str, str]
    """The top-level arguments that were strings."""
    requests: list[str]
    failure: str


class Answers(Struct, frozen=True):
    type_name: str
    replacement: Replacement
    attempts: list[Attempt] = []
    import_failure: str = ""
    """What it says of an id that is none."""


async def survey(release: Release, schemas: Mapping[str, ResourceSchema]) -> dict[str, Answers]:
    """Goes on from where an earlier survey of this release ended."""
    path = TOOLS / "surveys" / f"{release.name}-{release.version}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    kept = msgspec.json.Decoder(Answers).decode_lines(path.read_bytes())
    found = {answers.type_name: answers for answers in kept}
    wanted = sorted(schemas.keys() - found.keys())
    with local_endpoint() as endpoint, path.open("ab", buffering=0) as file:
        session = Session(release, endpoint)
        try:
            for type_name in wanted:
                print(f"Asking about {type_name}", file=sys.stderr)
                found[type_name] = await ask_about(session, type_name, schemas[type_name].block)
                file.write(msgspec.json.encode(found[type_name]) + b"\n")
        finally:
            await session.close()
    return found


async def ask_about(session: Session, type_name: str, block: BlockSchema) -> Answers:
    samples = Samples(block)
    await samples.refine(session, type_name)
    replacement = await try_changes(session, type_name, samples)
    if session.release.name not in _ASKED_TO_CREATE:
        return Answers(type_name, replacement)
    attempts = [await _create(session, type_name, block, samples.least(0))]
    for _ in range(_MOST_RETRIES):
        if samples.learns_from(attempts[0].failure):
            attempts = [await _create(session, type_name, block, samples.least(0))]
    least = samples.least(0)
    fixed = {n: v for n, v in samples.whole(0).items() if n in replacement.replaces}
    fuller = least | {n: v for n, v in fixed.items() if isinstance(v, str) and n != "region"}
    if fuller != least:
        attempts.append(await _create(session, type_name, block, fuller))
    if session.release.name != "google":
        return Answers(type_name, replacement, attempts)
    imported = await session.ask(lambda provider: provider.import_object(type_name, _NO_ID, None))
    return Answers(type_name, replacement, attempts, text_of(imported.problems))


async def _create(session: Session, type_name: str, block: BlockSchema, given: Object) -> Attempt:
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    waits = block.blocks.get("timeouts")
    if waits and "create" in waits.block.attributes:
        given = given | {"timeouts": {"create": "2s"}}
    nothing, config = null(block.type), as_value(block, given)
    session.endpoint.requests.clear()
    answer = planned = await session.plan(type_name, nothing, config, config)
    if not errors(planned.problems):
        answer = await session.ask(lambda p: p.apply(type_name, nothing, planned.object, config))
    return Attempt(texts, session.endpoint.requests[:10], text_of(answer.problems)[:1000])
