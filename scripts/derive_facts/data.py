"""Rules for whether a type holds data, which neither a schema nor an API description says."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache

from scripts.derive_facts.providers import HERE
from scripts.derive_facts.subject import Rule, Subject

_TIES_AND_SETTINGS = (
    *("association", "attachment", "assignment", "binding", "member", "membership", "accepter"),
    *("policy", "permission", "permissions", "rule", "acl", "exclusive", "setting", "settings"),
)


@cache
def labels() -> dict[str, dict[str, list[str]]]:
    """For each provider, the patterns of the types that hold "data", "none" or are "unsure"."""
    tables = tomllib.loads((HERE / "data_labels.toml").read_text())
    return {
        provider: {
            label: [f"{provider}_{p}" for p in text.split()] for label, text in table.items()
        }
        for provider, table in tables.items()
    }


def _has_label(subject: Subject, label: str) -> bool:
    patterns = labels().get(subject.name.partition("_")[0], {}).get(label, ())
    return any(fnmatchcase(subject.name, pattern) for pattern in patterns)


def by_label(subject: Subject) -> bool | None:
    if _has_label(subject, "data"):
        return True
    return False if _has_label(subject, "none") and not _has_label(subject, "unsure") else None


def by_last_word(subject: Subject) -> bool | None:
    """What ties two objects together, or is a setting of one, is all in the configuration."""
    is_tie = subject.name.rpartition("_")[2] in _TIES_AND_SETTINGS
    return False if is_tie and not _has_label(subject, "unsure") else None


RULES = (
    Rule("holds_data", "model-labelled", by_label),
    Rule("holds_data", "last word of its name", by_last_word),
)
