"""Any input gives a result, or a diagnostic that points into the file."""

import json
import random
from pathlib import Path

import pytest

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.language.hcl import as_steps, evaluate, parse_file, parse_type, traversals
from ordino.language.values import BOOL, NUMBER, STRING, ListType, object_of, unknown

LINES = Path(__file__).with_name("expressions.jsonl").read_bytes().splitlines()
SEEDS = [json.loads(line)[0] for line in LINES]
SCRAPS = [
    *"{}[]().,:?\"$%~\\ -*=!1a#'\n\r\0\u00e9\u0301\ufeff",
    *["${", "%{", "~}", "...", "=>", "::", " for ", " if ", "/*", "<<E\n", "\nE\n", "null", "[*]"],
]
LOCAL = object_of(
    {
        "b": unknown(BOOL),
        "d": unknown(),
        "l": unknown(ListType(STRING)),
        "n": unknown(NUMBER),
        "s": unknown(STRING),
    }
)


def mutated(text, chance):
    for _ in range(chance.randrange(3)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice([*SCRAPS, ""]) + text[at + chance.randrange(3) :]
    return text


def use(source, context):
    for block in parse_file(source).content([], {"block": ["name"]}).blocks:
        for attribute in block.body.just_attributes().values():
            assert all(found.range.text for found in traversals(attribute.expression))
            as_steps(attribute.expression)
            evaluate(attribute.expression, context)
            parse_type(attribute.expression)


@pytest.mark.parametrize("name", ["main.tf", "main.tf.json"])
def test_mutated_files(name, context):
    chance = random.Random(name)
    scope = context.child({"local": LOCAL})
    summaries = set()
    for _ in range(3000):
        joint = chance.choice([" == ", " && ", " + ", " ? 1 : ", " == null ? {} : "])
        expression = joint.join(chance.sample(SEEDS, chance.randint(1, 2)))
        if name == "main.tf":
            text = f'block "x" {{\n  a = {expression}\n}}\n'
        else:
            text = json.dumps({"block": {"x": {"a": [f"${{{expression}}}"]}}})
        source = SourceFile(name, mutated(text, chance))
        try:
            use(source, scope)
        except DiagnosticError as failure:
            for found in failure.diagnostics:
                assert 0 <= found.subject.start <= found.subject.end <= len(source.text), (
                    source.text
                )
                summaries.add(found.summary)
    # Otherwise the mutations have stopped reaching most of the code.
    assert len(summaries) > 30
