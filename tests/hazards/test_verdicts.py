"""Silence is not safety: a verdict speaks only of what could be judged."""

from support.stories import item, with_facts

UNJUDGED = "1 changed object had no facts, and could not be judged in full: terraform_data."


def test_a_plan_that_could_be_judged_has_no_hazards(project):
    assert "Hazards: none." in project.write(item("a")).ordino("check").text


def test_every_format_names_the_types_that_could_not_be_judged(project):
    with_facts(project).write(item("a")).ordino("plan", "-out=p")
    project.ordino("order", "-html=page.html", "p")
    commands = ["plan"], ["order"], ["check", "p"], ["check", "-sarif"], ["check", "-markdown"]
    texts = [project.ordino(*words).text.replace("`", "") for words in commands]
    for text in (*texts, (project / "page.html").read_text().partition("<script")[0]):
        assert UNJUDGED in text
        assert "hazards: none" not in text.lower()
        assert "no hazards" not in text.lower()
    (plan,) = project.ordino("check", "-json", "p").json["plans"]
    assert plan["unjudged_types"] == ["terraform_data"]
