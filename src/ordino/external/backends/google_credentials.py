"""Signing in to Google Cloud with google-auth, in the order that Terraform tries.

google-auth would find the application's default credentials itself, but in the process's
environment, and would then ask gcloud or Google for a project that nobody needs.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import google.auth
import httpx
from google.auth import aws, exceptions, external_account_authorized_user, identity_pool, pluggable
from google.auth import impersonated_credentials as impersonated
from google.auth.transport.requests import Request
from google.oauth2 import credentials as user
from google.oauth2 import service_account
from msgspec import json

from ordino.base.root import Root
from ordino.external.backends.service import ServiceError, text_of
from ordino.external.backends.settings import Settings
from ordino.external.network.sessions import requests_session

logging.getLogger("google.auth").addHandler(logging.NullHandler())  # Its errors say the same.

_EVERYTHING = "https://www.googleapis.com/auth/cloud-platform"
_STORAGE = "https://www.googleapis.com/auth/devstorage.read_write"


def _external_account(info: dict[str, Any], scopes: list[str]) -> Any:
    source = info.get("credential_source", {})
    is_aws = source.get("environment_id", "").startswith("aws")
    kind = aws if is_aws else pluggable if "executable" in source else identity_pool
    return kind.Credentials.from_info(info, scopes=scopes)


_LOADERS: dict[str, Callable[[dict[str, Any], list[str]], Any]] = {
    "service_account": lambda info, scopes: service_account.Credentials.from_service_account_info(
        info, scopes=scopes
    ),
    "authorized_user": lambda info, _: user.Credentials.from_authorized_user_info(info),
    "external_account": _external_account,
    "external_account_authorized_user": lambda info, _: (
        external_account_authorized_user.Credentials.from_info(info)
    ),
    "impersonated_service_account": lambda info, scopes: (
        impersonated.Credentials.from_impersonated_service_account_info(info, scopes=scopes)
    ),
}


def _loaded(text: str, what: str) -> Any:
    try:
        info = json.decode(text, type=dict[str, Any])
        return _LOADERS[info["type"]](info, [_EVERYTHING])
    except (exceptions.GoogleAuthError, ValueError, KeyError, TypeError, AttributeError):
        raise ServiceError(  # The library's message may quote the key.
            f"{what} is not a whole file of Google credentials in JSON, such as a service account's"
            " key or a configuration for workload identity federation"
        ) from None


def _own_credentials(settings: Settings, root: Root, request: Request) -> Any:
    if token := settings.get("access_token"):
        if not token.strip().isprintable():  # The library's message would quote it.
            raise ServiceError("the access token has a character that HTTP cannot carry")
        return user.Credentials(token.strip())
    if given := settings.get("credentials", "").removeprefix("\ufeff").strip():
        if given.startswith("{"):
            return _loaded(given, '"credentials"')
        if not os.path.isfile(root.user_path(given)):  # noqa: PTH113  A key is too long a name.
            raise ServiceError('"credentials" is neither JSON nor the name of a file')
        return _loaded(text_of(root, given), given)
    gcloud = root.path_variable("CLOUDSDK_CONFIG") or root.home / ".config/gcloud"
    login = (gcloud / "application_default_credentials.json").absolute()
    if name := root.variable("GOOGLE_APPLICATION_CREDENTIALS") or (login.exists() and str(login)):
        return _loaded(text_of(root, name), name)
    try:
        return google.auth.default(request=request)[0]  # What is left is the machine's account.
    except exceptions.DefaultCredentialsError:
        raise ServiceError(
            "there are no Google credentials. Run `gcloud auth application-default login`, or set"
            " $GOOGLE_APPLICATION_CREDENTIALS"
        ) from None


def _cause(failure: Exception) -> str:
    """The library adds the server's whole answer, of which only the reason is safe to show."""
    with suppress(ValueError, LookupError, TypeError):
        return f"{failure.args[0]} ({json.decode(failure.args[1])['error']['message']})"
    return str(failure.args[0] if failure.args else failure)


class GoogleSignIn:
    """An `auth` for httpx. It signs in at the first request, and again when the token expires."""

    def __init__(
        self, settings: Settings, root: Root, client: httpx.Client, scope: str = _STORAGE
    ) -> None:
        self._settings, self._root, self._scope = settings, root, scope
        self._request = Request(requests_session(root, client))
        self._credentials: Any = None

    def __call__(self, request: httpx.Request) -> httpx.Request:
        try:
            self._credentials = self._credentials or self._find()
            if not self._credentials.valid:
                self._credentials.refresh(self._request)
        except (exceptions.GoogleAuthError, ValueError) as failure:
            raise ServiceError(f"signing in to Google failed: {_cause(failure)}") from None
        self._credentials.apply(request.headers)
        return request

    def _find(self) -> Any:
        own = _own_credentials(self._settings, self._root, self._request)
        if project := self._root.variable("GOOGLE_CLOUD_QUOTA_PROJECT"):
            own = own.with_quota_project(project)
        if not (account := self._settings.get("impersonate_service_account")):
            return own
        accounts = "projects/-/serviceAccounts"
        delegates = self._settings.get("impersonate_service_account_delegates", ())
        universe = self._settings.get("universe_domain", own.universe_domain)
        return impersonated.Credentials(
            own,
            account,
            [self._scope],
            [f"{accounts}/{each.removeprefix(f'{accounts}/')}" for each in delegates],
            iam_endpoint_override=(
                f"https://iamcredentials.{universe}/v1/{accounts}/{account}:generateAccessToken"
            ),
        )
