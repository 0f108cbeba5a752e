"""The same changes, order and state as the references, who take turns with us on one state."""

import random
from pathlib import Path

import pytest
from support.comparison import DIALECTS, play

pytestmark = pytest.mark.tools
STORIES = sorted(Path(__file__).with_name("stories").glob("*.txt"))


def references_of(story):
    """A story's first line ends with the references that it is played against."""
    named = story.read_text().partition("\n")[0].rpartition("[")[2].rstrip("]").split(", ")
    assert set(named) <= DIALECTS.keys(), story
    return named


def pairings():
    """For the time's sake, the usual run plays each story against one reference, in turns."""
    for number, story in enumerate(STORIES):
        named = references_of(story)
        for reference in named:
            marks = [] if reference == named[number % len(named)] else [pytest.mark.slow]
            yield pytest.param(story, reference, id=f"{story.stem}-{reference}", marks=marks)


@pytest.mark.parametrize(("story", "reference"), list(pairings()))
def test_story(story, reference, tmp_path):
    play(story.read_text(), tmp_path, reference)


def random_configuration(chance):
    """References only point back, so the configuration has no cycle."""
    names = [name for name in "abcdefg" if chance.random() < 0.85]
    blocks = []
    for position, name in enumerate(names):
        needs = [f"terraform_data.{other}" for other in names[:position] if chance.random() < 0.35]
        blocks.append(f"""
resource "terraform_data" "{name}" {{
  count            = {chance.choice([1, 1, 2])}
  input            = [{", ".join(f"{need}[0].id" for need in needs[::2])}]
  depends_on       = [{", ".join(needs[1::2])}]
  triggers_replace = {chance.choice([1, 1, 2])}
  lifecycle {{ create_before_destroy = {"true" if name in "cf" else "false"} }}
}}""")
    return "".join(blocks)


@pytest.mark.parametrize(("seed", "reference"), [(1, "tofu"), (2, "tofu"), (3, "terraform")])
def test_random_story(seed, reference, tmp_path):
    chance = random.Random(seed)
    # An edit may make a cycle with what the state records, which both must then refuse.
    steps = ("==", "== => any", "== => any")
    edits = [f"-- main.tf\n{random_configuration(chance)}\n{step}\n" for step in steps]
    play("".join(edits) + "== -destroy\n", tmp_path, reference)
