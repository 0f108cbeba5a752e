"""All that can be done with one object, as plan and apply see it."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

from ordino.base.addresses import BlockAddress, Instance, ProviderAddress
from ordino.base.diagnostics import Diagnostics
from ordino.engine.changes import Change, Importing
from ordino.engine.lifecycle import apply_object, ephemeral_leases, plan_object, read_object
from ordino.engine.lifecycle.apply_object import Outcome
from ordino.engine.lifecycle.ignore_changes import Ignored
from ordino.engine.lifecycle.messages import Locate
from ordino.engine.lifecycle.stored import encode_object, with_provider_key
from ordino.engine.lifecycle.subject import Subject
from ordino.external.providers import Lease, Provider, RemoteObject
from ordino.external.state import StoredObject
from ordino.language.schema import ResourceSchema
from ordino.language.values import Value


class Handler:
    """Values going in and coming out carry their marks.

    The provider's warnings go to `diagnostics`. Errors are raised with the object's address, at
    the place that `locate` gives for an attribute's path, or for the empty path.
    """

    def __init__(
        self,
        provider: Provider,
        provider_address: ProviderAddress,
        address: Instance,
        schema: ResourceSchema,
        diagnostics: Diagnostics,
        locate: Locate,
        provider_key: str | None = None,
    ) -> None:
        self._provider_key = provider_key
        self.schema = schema
        self._subject = Subject(provider, provider_address, address, schema, diagnostics, locate)

    async def validate(self, config: Value) -> None:
        await plan_object.validate(self._subject, config)

    async def load(self, stored: StoredObject) -> RemoteObject:
        """In the present schema. The value of a data source that no longer fits it is null."""
        return await read_object.load(self._subject, stored)

    def store(
        self,
        object: RemoteObject,
        *,
        dependencies: Iterable[BlockAddress] = (),
        create_before_destroy: bool = False,
        tainted: bool = False,
        extra: Mapping[str, Any] = MappingProxyType({}),
    ) -> StoredObject:
        subject = self._subject
        try:
            return encode_object(
                object,
                subject.schema,
                subject.provider_address,
                dependencies,
                create_before_destroy,
                tainted,
                with_provider_key(extra, subject.provider_address, self._provider_key),
            )
        except ValueError:
            raise subject.error(
                "Value cannot be stored",
                f"{subject.address} holds an infinite number, which a state cannot. Look for a"
                " division by zero among its arguments.",
            ) from None

    def store_like(self, object: RemoteObject, old: StoredObject) -> StoredObject:
        """A new value for `old`, which keeps its dependencies and flags."""
        return self.store(
            object,
            dependencies=old.dependencies,
            create_before_destroy=old.create_before_destroy,
            tainted=old.tainted,
            extra=old.extra,
        )

    async def refresh(self, object: RemoteObject) -> RemoteObject:
        """The value is null if the object is gone."""
        return await read_object.refresh(self._subject, object)

    async def adopt(self, importing: Importing) -> RemoteObject:
        """To be refreshed next. The value is null if there is no such object."""
        return await read_object.adopt(self._subject, importing)

    async def plan(
        self,
        prior: RemoteObject | None,
        config: Value,
        *,
        ignore_changes: Ignored = (),
        tainted: bool = False,
        force_replace: bool = False,
    ) -> Change:
        """Validates first. The direction of a replacement and any move are left to the caller."""
        return await plan_object.plan(
            self._subject,
            prior,
            config,
            ignore_changes,
            tainted=tainted,
            force_replace=force_replace,
        )

    async def plan_destroy(self, prior: RemoteObject) -> Change:
        """A DELETE, or a NO_OP for an object that is already gone."""
        return await plan_object.plan_destroy(self._subject, prior)

    async def replan(
        self,
        planned: Change,
        prior: RemoteObject | None,
        config: Value,
        *,
        ignore_changes: Ignored = (),
    ) -> Change:
        """The CREATE, UPDATE or NO_OP to apply, checked against `planned`.

        For a replacement this is its create half, and `prior` is not looked at.
        """
        return await plan_object.replan(self._subject, planned, prior, config, ignore_changes)

    async def apply(
        self, change: Change, config: Value, prior: RemoteObject | None = None
    ) -> Outcome:
        """Never raises once the provider has been asked.

        `prior` is the outcome's object if the provider got nowhere. Without it that is made from
        the change, which has only the planned private data.
        """
        return await apply_object.apply(self._subject, change, config, prior)

    async def destroy(self, change: Change, prior: RemoteObject | None = None) -> Outcome:
        """A DELETE, or the destroy half of a REPLACE. Otherwise like `apply`."""
        return await apply_object.destroy(self._subject, change, prior)

    async def read_data(self, config: Value) -> RemoteObject:
        """Validates first."""
        return await read_object.read_data(self._subject, config)

    async def open(self, config: Value) -> tuple[Value, Lease]:
        """Of an ephemeral resource. Validates first."""
        return await ephemeral_leases.open_object(self._subject, config)

    async def renew(self, lease: Lease) -> Lease:
        return await ephemeral_leases.renew(self._subject, lease)

    async def close(self, lease: Lease) -> None:
        await ephemeral_leases.close(self._subject, lease)

    async def take_over(self, old_type: str, stored: StoredObject) -> StoredObject:
        """An object of another resource type, as one of this type."""
        return self.store_like(await read_object.take_over(self._subject, old_type, stored), stored)

    def deferred_read(self, config: Value) -> Value:
        """The planned value of a read that is put off."""
        return read_object.deferred_read(self._subject, config)
