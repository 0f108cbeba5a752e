"""Tells a plan from the files that get mistaken for one."""

import codecs
import re

import msgspec

from ordino.base.addresses import quote
from ordino.base.diagnostics import error
from ordino.engine.foreign.foreign_plan import not_a_plan

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OBJECT = re.compile(rb"\s*\{")
_PLAN_KEY = re.compile(rb'"(?:planned_values|encryption_version|remote_plan_format)"\s*:')
_LOG_LINE = re.compile(rb'\s*\{"@level"')


def is_archive(data: bytes) -> bool:
    return data.startswith(_ZIP)


def is_foreign(data: bytes) -> bool:
    """Whether the data looks like another tool's plan, even a damaged or an encrypted one."""
    text = data.removeprefix(codecs.BOM_UTF8)
    return is_archive(data) or bool(_OBJECT.match(text) and _PLAN_KEY.search(text))


def shown_plan(data: bytes, name: str) -> bytes:
    """The JSON of a plan, or an error that says what the data is instead."""
    text = data.removeprefix(codecs.BOM_UTF8)
    if not text.strip():
        raise not_a_plan(name, "is empty")
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise error(
            "Invalid character encoding",
            f"{quote(name)} is saved as UTF-16, as Windows PowerShell does with redirected "
            "output. Save it as UTF-8, or give the saved plan itself.",
        )
    if _LOG_LINE.match(text):
        raise not_a_plan(name, 'is the log that "plan -json" prints')
    if not _OBJECT.match(text):
        raise not_a_plan(name, "is neither a zip archive nor a JSON object")
    try:
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw]).keys()
    except (ValueError, RecursionError) as failure:
        if "truncated" in str(failure):
            raise error(
                "Truncated plan",
                f"{quote(name)} ends before its JSON is complete. Copy it or print it again.",
            ) from None
        raise not_a_plan(name, "is not valid JSON") from None
    if "encryption_version" in keys:
        raise error(
            "Encrypted plan",
            f"{quote(name)} is encrypted. Check it where its encryption block or $TF_ENCRYPTION"
            " is.",
        )
    if "remote_plan_format" in keys:
        raise error(
            "Remote plan",
            f"{quote(name)} only points to a run in HCP Terraform, which holds the plan. Run "
            '"terraform show -json FILE > plan.json" and give that file, in the same directory.',
        )
    if "planned_values" in keys and "format_version" in keys:
        return text
    is_state = "lineage" in keys or {"format_version", "values"} <= keys
    raise not_a_plan(name, "is a state" if is_state else "is JSON, but not that of a plan")
