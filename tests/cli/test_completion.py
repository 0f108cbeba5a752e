"""Shell completion"""

import pytest


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ordino pl", ["plan"]),
        ("terraform -chdir=x plan -json -det", ["-detailed-exitcode"]),
        ("ordino state li", ["list"]),
        ("ordino apply ", []),
        ("ordino nothing 'x", []),
    ],
)
def test_the_last_word_is_completed(project, line, words):
    assert project.ordino(env={"COMP_LINE": line}).out.split() == words


def test_it_is_installed_once_and_removed(project):
    project.write({".bashrc": "alias a=b"}).env["HOME"] = str(project.path)
    for _ in range(2):
        project.ordino("-install-autocomplete")
    assert (project / ".bashrc").read_text().count("\ncomplete ") == 1
    project.ordino("-uninstall-autocomplete")
    assert (project / ".bashrc").read_text() == "alias a=b\n"
