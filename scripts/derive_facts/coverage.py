"""The share of types, or of the resource blocks in some folders, that has facts."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from ordino.hazards import Facts

_HEADS = ("", "Count", "Any fact", "Judged", "`claims`", "`holds_data`", "`in_place`")
HEAD = f"| {' | '.join(_HEADS)} |\n|{'---|' * len(_HEADS)}"
_BLOCK = re.compile(r'^\s*resource\s+"?(\w+)"?\s+"?[\w-]+"?\s*\{', re.MULTILINE)


def blocks_in(folder: Path) -> Counter[str]:
    texts = (path.read_text(errors="replace") for path in folder.rglob("*.tf") if path.is_file())
    return Counter(name for text in texts for name in _BLOCK.findall(text))


def row(title: str, types: Collection[str]) -> str:
    facts = Facts()
    known = [each.origins if (each := facts.about(name)) else {} for name in types]
    counts = [sum(map(bool, known)), sum(map(facts.can_judge, types))]
    counts += [
        sum(field in each for each in known) for field in ("claims", "holds_data", "in_place")
    ]
    shares = (f"{100 * count // max(len(known), 1)}%" for count in counts)
    return f"| {title} | {len(known):,} | {' | '.join(shares)} |"
