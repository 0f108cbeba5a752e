"""Which keys and which role the cos backend signs in to Tencent Cloud with."""

from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.settings import Settings, invalid, of_type, with_variables
from ordino.language.values import NUMBER, STRING

_ROLE_VARIABLES = {
    "role_arn": "TENCENTCLOUD_ASSUME_ROLE_ARN",
    **{
        name: f"TENCENTCLOUD_ASSUME_ROLE_{name.upper()}"
        for name in ("session_name", "session_duration", "external_id")
    },
}
_USUAL_SECONDS, _MOST_SECONDS = 7200, 43200


class Keys(Struct, frozen=True):
    id: str
    secret: str
    token: str

    def __repr__(self) -> str:
        return "Keys(...)"


class Role(Struct, frozen=True):
    role_arn: str
    session_name: str
    session_duration: int = _USUAL_SECONDS
    policy: str = ""
    external_id: str = ""


def credentials(settings: Settings, root: Root) -> tuple[Keys, Role | None]:
    if "cam_role_name" in settings:
        raise invalid(
            'Ordino does not sign in with an instance\'s role, as "cam_role_name" or'
            " $TENCENTCLOUD_CAM_ROLE_NAME asks. Remove that, and give the role's temporary keys as"
            " TENCENTCLOUD_SECRET_ID, TENCENTCLOUD_SECRET_KEY and TENCENTCLOUD_SECURITY_TOKEN."
        )
    given = [settings.get(name, "") for name in ("secret_id", "secret_key", "security_token")]
    profile = {} if any(given) else _profile(settings, root)
    if profile:
        given = [profile.get(name, "") for name in ("secretId", "secretKey", "token")]
    keys = Keys(*(text.strip() for text in given))
    if not (keys.id and keys.secret):
        raise invalid(
            'The cos backend needs both "secret_id" and "secret_key". Set TENCENTCLOUD_SECRET_ID'
            " and TENCENTCLOUD_SECRET_KEY, or make a profile with `tccli configure`."
        )
    return keys, _role(settings, profile, root)


def _profile(settings: Settings, root: Root) -> dict[str, str]:
    folder = settings.get("shared_credentials_dir", "~/.tccli")
    name = f"{folder}/{settings.get('profile', 'default')}.credential"
    if "profile" not in settings and not root.user_path(name).exists():
        return {}
    try:
        found = json.decode(service.text_of(root, name), type=dict[str, object])
    except (ValueError, RecursionError):
        raise service.ServiceError(f"{name} is not the JSON that tccli writes") from None
    return {key: value.strip() for key, value in found.items() if isinstance(value, str)}


def _role(settings: Settings, profile: dict[str, str], root: Root) -> Role | None:
    schema = of_type(STRING, " ".join(_ROLE_VARIABLES)) | {"session_duration": NUMBER}
    role = with_variables(
        settings.get("assume_role", {}), schema, root.environment, _ROLE_VARIABLES
    )
    if not {"role_arn", "session_name"} <= role.keys():
        if "assume_role" in settings:
            raise invalid('The cos backend\'s assume_role needs "role_arn" and "session_name".')
        arn, session = profile.get("role-arn"), profile.get("role-session-name")
        return Role(arn, session) if arn and session else None
    role["session_duration"] = role.get("session_duration") or _USUAL_SECONDS
    if role["session_duration"] > _MOST_SECONDS:
        raise invalid(f'The role\'s "session_duration" can be {_MOST_SECONDS} seconds at most.')
    return Role(**role)
