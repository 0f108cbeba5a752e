"""All that can be done with one object, as plan and apply see it."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

from ordino._addresses import BlockAddress, Instance, ProviderAddress
from ordino._changes import Change, Importing
from ordino._diagnostics import Diagnostics
from ordino._lifecycle import applying, leasing, planning, reading
from ordino._lifecycle.applying import Outcome
from ordino._lifecycle.ignoring import Ignored
from ordino._lifecycle.messages import Locate
from ordino._lifecycle.stored import encode_object, with_provider_key
from ordino._lifecycle.subject import Subject
from ordino._providers import Lease, Provider, RemoteObject
from ordino._schema import ResourceSchema
from ordino._state import StoredObject
from ordino._values import Value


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
        await planning.validate(self._subject, config)

    async def load(self, stored: StoredObject) -> RemoteObject:
        """In the present schema. The value of a data source that no longer fits it is null."""
        return await reading.load(self._subject, stored)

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
        return await reading.refresh(self._subject, object)

    async def adopt(self, importing: Importing) -> RemoteObject:
        """To be refreshed next. The value is null if there is no such object."""
        return await reading.adopt(self._subject, importing)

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
        return await planning.plan(
            self._subject,
            prior,
            config,
            ignore_changes,
            tainted=tainted,
            force_replace=force_replace,
        )

    async def plan_destroy(self, prior: RemoteObject) -> Change:
        """A DELETE, or a NO_OP for an object that is already gone."""
        return await planning.plan_destroy(self._subject, prior)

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
        return await planning.replan(self._subject, planned, prior, config, ignore_changes)

    async def apply(
        self, change: Change, config: Value, prior: RemoteObject | None = None
    ) -> Outcome:
        """Never raises once the provider has been asked.

        `prior` is the outcome's object if the provider got nowhere. Without it that is made from
        the change, which has only the planned private data.
        """
        return await applying.apply(self._subject, change, config, prior)

    async def destroy(self, change: Change, prior: RemoteObject | None = None) -> Outcome:
        """A DELETE, or the destroy half of a REPLACE. Otherwise like `apply`."""
        return await applying.destroy(self._subject, change, prior)

    async def read_data(self, config: Value) -> RemoteObject:
        """Validates first."""
        return await reading.read_data(self._subject, config)

    async def open(self, config: Value) -> tuple[Value, Lease]:
        """Of an ephemeral resource. Validates first."""
        return await leasing.open_object(self._subject, config)

    async def renew(self, lease: Lease) -> Lease:
        return await leasing.renew(self._subject, lease)

    async def close(self, lease: Lease) -> None:
        await leasing.close(self._subject, lease)

    async def take_over(self, old_type: str, stored: StoredObject) -> StoredObject:
        """An object of another resource type, as one of this type."""
        return self.store_like(await reading.take_over(self._subject, old_type, stored), stored)

    def deferred_read(self, config: Value) -> Value:
        """The planned value of a read that is put off."""
        return reading.deferred_read(self._subject, config)
