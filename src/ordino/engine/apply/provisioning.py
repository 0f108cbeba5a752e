"""Runs an object's provisioners in turn, until one fails or the run is interrupted."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable

from ordino.base.addresses import ObjectAddress
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.engine.apply.local_exec import run_local_exec
from ordino.engine.changes import Phase, ProvisionerOutput, Provisioning
from ordino.engine.run import Run
from ordino.language.config import Provisioner, decode_provisioner
from ordino.language.values import Value


async def provision(
    run: Run,
    address: ObjectAddress,
    provisioners: Iterable[Provisioner],
    itself: Value,
    interrupted: asyncio.Event,
) -> None:
    """An interrupt ends the one that runs, and is a failure that `on_failure` cannot excuse."""
    root = run.scope.configuration.root
    for provisioner in provisioners:
        if interrupted.is_set():
            raise _interruption(provisioner, "was not started")
        name = provisioner.type
        context = run.scope.instance_context(address.instance, itself)
        config, connection = decode_provisioner(provisioner, context)

        def say(line: str, name: str = name) -> None:
            run.observe(ProvisionerOutput(address, name, line))

        run.observe(Provisioning(Phase.STARTED, address, name))
        try:
            if not await _finishes(_run(root, provisioner, config, connection, say), interrupted):
                raise _interruption(provisioner, "was stopped before it had finished")
        except DiagnosticError:
            run.observe(Provisioning(Phase.FAILED, address, name))
            # Ctrl-C reaches a local command too, which may then fail before we can stop it.
            if interrupted.is_set() or not provisioner.continue_on_failure:
                raise
        else:
            run.observe(Provisioning(Phase.FINISHED, address, name))


async def _run(
    root: Root,
    provisioner: Provisioner,
    config: Value,
    connection: Value,
    say: Callable[[str], None],
) -> None:
    if provisioner.type == "local-exec":
        await run_local_exec(root, config, provisioner.range, say)
    else:
        from ordino.engine.apply.remote_provisioners import run_remotely

        await run_remotely(root, provisioner, config, connection, say)


async def _finishes(work: Coroutine[None, None, None], interrupted: asyncio.Event) -> bool:
    """Whether the work ended by itself. If not, it has been cancelled and has cleaned up."""
    working, waiting = asyncio.create_task(work), asyncio.create_task(interrupted.wait())
    try:
        await asyncio.wait((working, waiting), return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()
        working.cancel()
    await asyncio.wait((working,))
    if working.cancelled():
        return False
    working.result()
    return True


def _interruption(provisioner: Provisioner, fate: str) -> DiagnosticError:
    outcome = (
        "The object has not been destroyed."
        if provisioner.on_destroy
        else "The object is tainted, so the next apply replaces it."
    )
    detail = f"This {provisioner.type} provisioner {fate}. {outcome}"
    return error("Provisioner interrupted", detail, provisioner.range)
