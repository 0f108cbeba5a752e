"""Opening an ephemeral resource, keeping it open, and closing it."""

from ordino.engine.lifecycle.consistency import leftover_unknowns
from ordino.engine.lifecycle.marks import restore, split
from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.plan_object import validate
from ordino.engine.lifecycle.subject import Subject
from ordino.external.providers import Lease
from ordino.language.values import EPHEMERAL, Value


async def open_object(subject: Subject, config: Value) -> tuple[Value, Lease]:
    await validate(subject, config)
    plain, marks = split(config)
    answer, lease = await subject.ask(subject.provider.open(subject.type_name, plain))
    subject.heed(answer.problems, config)
    value = answer.object.value
    flaws = [Flaw((), "is absent")] if value.is_null else subject.misfits(value)
    summary = "Provider produced invalid ephemeral resource instance"
    subject.require(summary, "opened", flaws or leftover_unknowns(value), config)
    return restore(subject.schema.block, value, marks).marked(EPHEMERAL), lease


async def renew(subject: Subject, lease: Lease) -> Lease:
    problems, renewed = await subject.ask(subject.provider.renew(subject.type_name, lease))
    subject.heed(problems)
    return renewed


async def close(subject: Subject, lease: Lease) -> None:
    subject.heed(await subject.ask(subject.provider.release(subject.type_name, lease)))
