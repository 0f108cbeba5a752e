import pytest

from ordino.base.versions import allows, canonical, check_constraint, parse_version, selects


@pytest.mark.parametrize(
    ("constraint", "version", "of_module", "of_provider"),
    [
        ("1.2", "1.2.0", True, True),
        ("= 1.2", "1.2.1", False, False),
        (">= 1.2, < 2", "1.10.0", True, True),
        (">1.2,!=1.3.0", "1.3.0", False, False),
        ("~> 1.2", "1.9.0", True, True),
        ("~> 1.2", "2.0.0", False, False),
        ("~> 1.2.3", "1.2.9", True, True),
        ("~> 1.2.3", "1.3.0", False, False),
        ("~> 1", "2.0.0", True, False),
        (">= 1.0", "1.1.0-beta", False, False),
        ("1.1.0-beta", "1.1.0-beta", True, True),
        (">= 1.1.0-beta.2", "1.1.0-beta.10", True, False),
        (">= 1.0, 1.1.0-beta", "1.1.0-beta", False, True),
        (">= 1.1.0-beta", "1.1.0", True, True),
    ],
)
def test_the_two_readings(constraint, version, of_module, of_provider):
    assert allows(constraint, version) is of_module
    assert selects([constraint], parse_version(version)) is of_provider


@pytest.mark.parametrize("text", ["", "latest", "^1.2", "=> 1", ">= 1 < 2", "1.2,", "1.x"])
def test_a_bad_constraint_is_refused(text):
    with pytest.raises(ValueError, match="is not a comparison"):
        check_constraint(text)


def test_the_canonical_spelling():
    written = ["<4,~>3", "= 3.9", "~> 3.9.0, >=3", ">= 3.0.0"]
    assert canonical(written) == ">= 3.0.0, ~> 3.0, 3.9.0, ~> 3.9.0, < 4.0.0"
