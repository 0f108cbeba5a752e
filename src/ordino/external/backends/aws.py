"""Clients for AWS, from the s3 backend's settings and the usual chain of credentials."""

import configparser
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from botocore import UNSIGNED, credentials
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from msgspec.structs import replace

from ordino.base.diagnostics import error
from ordino.base.durations import parse_seconds
from ordino.base.root import Root
from ordino.external.backends.settings import Settings, invalid
from ordino.external.network import Proxies
from ordino.external.network.aws_sessions import route_requests

_OLD_ENDPOINTS = {"s3": "endpoint", "dynamodb": "dynamodb_endpoint", "sts": "sts_endpoint"}
_OLD_ROLE = {
    "role_arn": "role_arn",
    "session_name": "session_name",
    "external_id": "external_id",
    "policy": "assume_role_policy",
    "policy_arns": "assume_role_policy_arns",
    "tags": "assume_role_tags",
    "transitive_tag_keys": "assume_role_transitive_tag_keys",
}
_CONFLICTS = {
    "ConditionalRequestConflict",
    "OperationAborted",
    "TransactionConflictException",
    "ReplicatedWriteConflictException",
}
"""A write met another one under way. It should be tried again, which botocore does not do."""


@contextmanager
def calling(summary: str, attempt: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, OSError, ValueError) as failure:
        cause = str(getattr(failure, "strerror", None) or failure).rstrip(".")
        if "(AccessDenied) when calling the GetObject" in cause:
            cause += ". Without s3:ListBucket, S3 also says so of an object that does not exist yet"
        raise error(summary, f"Could not {attempt}: {cause}.") from None


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    try:
        yield
    except ClientError as failure:
        if failure.response.get("Error", {}).get("Code") not in codes:
            raise


class Clients:
    def __init__(self, settings: Settings, root: Root) -> None:
        environ = root.environment
        self._settings, self._root, self._environ = settings, root, environ
        self._region = (
            settings.get("region") or environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION")
        )
        if not self._region:
            raise invalid('The s3 backend needs a region. Set "region", or AWS_REGION.')
        self._session: Any = Session(profile=settings.get("profile") or None)
        route_requests(
            self._session,
            root,
            _proxies(settings, root),
            bundle=settings.get("custom_ca_bundle", ""),
            insecure=settings.get("insecure", False),
        )
        # A profile's role or SSO makes clients of its own, to which the settings apply too.
        self._plain_client, self._session.create_client = self._session.create_client, self._create
        with ExitStack() as joined_files:
            self._find_credentials(joined_files)
        if (web := settings.get("assume_role_with_web_identity")) is not None:
            self._assume_web_identity(web)
        if role := settings.get("assume_role") or self._old_role():
            sts, request = self.client("sts"), _role_request(role)
            self._use(lambda: sts.assume_role(**request))
        self._check_account()

    def _find_credentials(self, joined_files: ExitStack) -> None:
        settings, session, is_joined = self._settings, self._session, False
        for variable, name in (("credentials_file", "credentials"), ("config_file", "config")):
            one = settings.get(f"shared_{name}_file") or self._environ.get(
                f"AWS_SHARED_{name.upper()}_FILE"
            )
            paths = settings.get(f"shared_{name}_files") or [one] * bool(one)
            paths = [self._root.user_path(self._root.with_variables(path)) for path in paths]
            if len(paths) > 1:
                paths, is_joined = [joined_files.enter_context(_joined(paths))], True
            if paths:
                session.set_config_variable(variable, str(paths[0]))
        for name in ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"):
            if settings.get(name):
                session.set_config_variable(name, settings[name])
        keys = settings.get("access_key"), settings.get("secret_key")
        if all(keys):
            session.set_credentials(*keys, settings.get("token") or None)
        elif any(keys):
            raise invalid('Set "access_key" and "secret_key" together.')
        elif settings.get("skip_metadata_api_check"):
            session.get_component("credential_provider").remove("iam-role")
        if is_joined:  # While the files exist. botocore keeps what it has read.
            session.get_scoped_config()
            session.get_credentials()

    def _old_role(self) -> Settings:
        settings = self._settings
        if not settings.get("role_arn"):
            return {}
        role = {new: settings[old] for new, old in _OLD_ROLE.items() if old in settings}
        seconds = settings.get("assume_role_duration_seconds")
        return role | {"duration": seconds and f"{seconds}s"}

    def _assume_web_identity(self, web: Settings) -> None:
        names = ("role_arn", "web_identity_token", "web_identity_token_file")
        defaults = {name: self._environ.get(f"AWS_{name.upper()}") for name in names}
        web = defaults | {"session_name": self._environ.get("AWS_ROLE_SESSION_NAME")} | web
        if not (web["web_identity_token"] or web["web_identity_token_file"]):
            raise invalid("assume_role_with_web_identity needs a token, or a file that holds one.")
        sts, request = self.client("sts", signature_version=UNSIGNED), _role_request(web)

        def assume() -> Any:
            token = web["web_identity_token"]
            token = (
                token or self._root.user_path(web["web_identity_token_file"]).read_text().strip()
            )
            return sts.assume_role_with_web_identity(WebIdentityToken=token, **request)

        self._use(assume)

    def _use(self, assume: Callable[[], Any]) -> None:
        """Go on under a role, which is assumed again whenever an apply outlasts it."""

        def refresh() -> dict[str, str]:
            given = assume()["Credentials"]
            return {
                "access_key": given["AccessKeyId"],
                "secret_key": given["SecretAccessKey"],
                "token": given["SessionToken"],
                "expiry_time": given["Expiration"].isoformat(),
            }

        # botocore has no public way to give a session credentials that refresh themselves.
        self._session._credentials = credentials.DeferredRefreshableCredentials(refresh, "role")

    def _check_account(self) -> None:
        allowed = self._settings.get("allowed_account_ids")
        forbidden = self._settings.get("forbidden_account_ids", ())
        if allowed or forbidden:
            account = self.client("sts").get_caller_identity()["Account"]
            if account in forbidden or (allowed and account not in allowed):
                raise invalid(
                    f"The credentials are for the AWS account {account}, which the backend's"
                    " allowed_account_ids or forbidden_account_ids rule out."
                )

    def client(self, service: str, **options: Any) -> Any:
        settings = self._settings
        is_path_style = settings.get("use_path_style") or settings.get("force_path_style")
        retries = settings.get("max_retries", 5)
        options |= {
            "retries": {"max_attempts": retries, "mode": settings.get("retry_mode", "standard")},
            "s3": {"addressing_style": "path" if is_path_style else "virtual"},
            "use_dualstack_endpoint": settings.get("use_dualstack_endpoint"),
            "use_fips_endpoint": settings.get("use_fips_endpoint"),
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
        }
        client = self._create(service, region_name=self._region, config=Config(**options))
        client.meta.events.register("needs-retry", partial(_pause_after_conflict, retries))
        return client

    def _create(self, service: str, **options: Any) -> Any:
        settings = self._settings
        if service == "sts" and settings.get("sts_region"):
            options["region_name"] = settings["sts_region"]
        endpoint = (
            settings.get("endpoints", {}).get(service)
            or settings.get(_OLD_ENDPOINTS.get(service, ""))
            or self._environ.get(f"AWS_{service.upper()}_ENDPOINT")
        )
        if endpoint and "://" not in endpoint:
            endpoint = f"https://{endpoint}"
        return self._plain_client(service, endpoint_url=endpoint, **options)


def _proxies(settings: Settings, root: Root) -> Proxies:
    usual = Proxies.of(root)
    return replace(
        usual,
        http=settings.get("http_proxy") or usual.http,
        https=settings.get("https_proxy") or usual.https or settings.get("http_proxy", ""),
        no_proxy=settings.get("no_proxy", usual.no_proxy),
    )


def _pause_after_conflict(retries: int, response: Any, attempts: int, **_: object) -> float | None:
    code = response and response[1].get("Error", {}).get("Code")
    if code in _CONFLICTS and attempts <= retries:
        return random.uniform(0.05, 0.1) * min(attempts, 20)
    return None


@contextmanager
def _joined(paths: list[Path]) -> Iterator[Path]:
    """One private file with the profiles of all, since botocore reads only one."""
    profiles = configparser.RawConfigParser()
    for path in paths:
        try:
            profiles.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):  # Its message would quote a key.
            raise invalid(f"{path} is not a valid file of AWS profiles.") from None
    with tempfile.NamedTemporaryFile("w") as file:
        profiles.write(file)
        file.flush()
        yield Path(file.name)


def _role_request(role: Settings) -> dict[str, Any]:
    if not role.get("role_arn"):
        raise invalid('To assume a role, the s3 backend needs its "role_arn".')
    seconds = parse_seconds(role.get("duration") or "0", units=("h", "m", "s"))
    if seconds is None:
        raise invalid('Write the "duration" of a role with its units, such as "1h30m".')
    request = {
        "RoleArn": role["role_arn"],
        "RoleSessionName": role.get("session_name") or f"ordino-{int(time.time())}",
        "DurationSeconds": int(seconds),
        "ExternalId": role.get("external_id"),
        "SourceIdentity": role.get("source_identity"),
        "Policy": role.get("policy"),
        "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns", ())],
        "Tags": [{"Key": key, "Value": value} for key, value in role.get("tags", {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in request.items() if value}
