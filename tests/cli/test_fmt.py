"""`ordino fmt`"""

import pytest

UNTIDY = [
    "a=1   ",
    "\ufeffa=1\n",
    "a=1\n \t\nb=2 /* c */\nccc=3 /* d */",
    "a=1 # x  \r\nbbb=22 // y\r\n  # z\r\n",
    'b  x "\\u00e9\\t"  /*c*/ z{}\n',
    'a="${"${b}"}"\nc="${d}${e}"\nf="${~ g ~}"\nh="${\n i \n}"\nj="${k ?\n 1 :\n 2}"\nl=["${m}"]\n',
    'n="${f({\na=1\n})}"\no=/*c*/"${p}"/*d*/\nq=("${r}")\ns="${f({ # c\n})}"\n',
    'a="${-1}x${{a=1}}%{if a}b%{ else ~}%{endif}"\n',
    "a=[for x in[1]:-x]\nb={for k,v in(a):k=>-v...}\nc=!  a&&- 1-  2\n",
    'd=provider :: a :: b (1 , [ 2 , ] ... )\ne=a . * . b [ 0 ] [ * ] . 0\nf="a"[0]\n',
    "aa=<<EOT\n  ${ a }  %{ if b }\n x%{endif}\nEOT\nb=1 # c\nccc=f(<<-E\n a\n E\n)\n",
    'variable "a" {\ntype="list"\n}\nvariable b {\ntype=set\n}\nx {\ntype=list\n}\n',
    'a={\n"e\u0301"=1\n"日本"=2\nlong:3\n}\n',
    "a=f([{\nb=1\n}\n]\n)\nc=[{\n},{\nd=1\n}]\ne=[[\n1\n],[[\n2\n]]]\n",
    "/* a\n b */ x=1\nyyyyyyyyyyyy=2\n",
]


@pytest.mark.tools
def test_the_bytes_are_opentofus(project):
    project.write({f"{index}.tf": text.encode() for index, text in enumerate(UNTIDY)})
    twin = project.copy("twin")
    assert project.ordino("fmt").out == twin.tofu("fmt").out
    for index, text in enumerate(UNTIDY):
        name = f"{index}.tf"
        assert (project / name).read_bytes() == (twin / name).read_bytes() != text.encode()


@pytest.mark.parametrize("text", ['b "a$b" {}\n', "a = b[true]\n", 'a = "${b # c\n+ d}"\n'])
def test_what_opentofu_would_break_keeps_its_words(project, text):
    assert project.ordino("fmt", "-", stdin=text).out.split() == text.split()


def test_check_and_diff_change_nothing(project):
    project.write({"a.tf": "a=1", "ok.tf": "a = 1\n", "m/b.tfvars": "b=1\n", ".h/c.tf": "c=1\n"})
    assert project.ordino("fmt", "-check", "-recursive", status=3).out == "a.tf\nm/b.tfvars\n"
    assert project.ordino("fmt", "-check", "-list=false", status=3).out == ""
    assert project.ordino("fmt", "-check", "-", stdin="a=1", status=3).out == "<stdin>\n"
    assert project.ordino("fmt", "-check", "ok.tf").out == ""
    assert project.ordino("fmt", "-write=false", "-list=false", "m").out == "b = 1\n"
    assert project.ordino("fmt", "-diff", "-write=false", "m").out == (
        "m/b.tfvars\n--- old/m/b.tfvars\n+++ new/m/b.tfvars\n@@ -1 +1 @@\n-b=1\n+b = 1\n"
    )
    assert (project / "a.tf").read_text() == "a=1"


def test_a_bad_file_is_left_alone_and_the_others_are_done(project):
    project.write({"a.tf": "a=[\n", "b.tf": "b=1\n", "c.txt": "c=1\n"})
    said = project.ordino("fmt", ".", "c.txt", "gone", status=2).text
    assert all(part in said for part in ("a.tf line", "c.txt is left alone", "Cannot read gone"))
    texts = [(project / name).read_text() for name in ("a.tf", "b.tf", "c.txt")]
    assert texts == ["a=[\n", "b = 1\n", "c=1\n"]


def test_query_files_are_formatted(project):
    project.write({"a.tfquery.hcl": 'list "a" "b" {\nx=1\n}\n'})
    assert project.ordino("fmt").out == "a.tfquery.hcl\n"
    assert (project / "a.tfquery.hcl").read_text() == 'list "a" "b" {\n  x = 1\n}\n'


def test_a_comment_in_another_encoding_is_read_and_kept(project):
    project.write({"main.tf": b'# caf\xe9\nvariable "a" {\ntype=string /* \xfc */\n}\n'})
    project.write({"terraform.tfvars": b'a = "b" // \xe9\n'}).ordino("fmt")
    formatted = b'# caf\xe9\nvariable "a" {\n  type = string /* \xfc */\n}\n'
    assert (project / "main.tf").read_bytes() == formatted
    project.ordino("plan", "-out=saved")
    project.write({"main.tf": b'# caf\xe9\nlocals { a = "# caf\xe9" }\n'})
    assert "main.tf is not in UTF-8" in project.ordino("validate", status=1).text
