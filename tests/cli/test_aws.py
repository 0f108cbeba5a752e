"""The real AWS provider against moto, checked through the AWS API and by OpenTofu."""

import json

import boto3
import pytest

pytestmark = [pytest.mark.tools, pytest.mark.aws]

MAIN = """
variable "topic" { default = "jobs" }
resource "aws_sns_topic" "events" { name = var.topic }
data "aws_iam_policy_document" "publish" {
  statement {
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.events.arn]
  }
}
resource "aws_iam_policy" "publish" {
  name   = "publish"
  policy = data.aws_iam_policy_document.publish.json
}
"""


def topics():
    return [each["TopicArn"] for each in boto3.client("sns").list_topics()["Topics"]]


def policies():
    return boto3.client("iam").list_policies(Scope="Local")["Policies"]


def test_a_policy_follows_its_topic_through_a_replacement(project, moto):
    project.env["ORDINO_DIALECT"] = "opentofu"
    project.write(MAIN).init()
    project.apply()

    events = project.apply("-json", "-var=topic=tasks").events
    hooks = [event["hook"] for event in events if event["type"] == "apply_complete"]
    assert [(hook["action"], hook["resource"]["addr"]) for hook in hooks] == [
        ("delete", "aws_sns_topic.events"),
        ("create", "aws_sns_topic.events"),
        ("read", "data.aws_iam_policy_document.publish"),
        ("update", "aws_iam_policy.publish"),
    ]
    [topic], [policy] = topics(), policies()
    assert topic.endswith(":tasks")
    version = boto3.client("iam").get_policy_version(
        PolicyArn=policy["Arn"], VersionId=policy["DefaultVersionId"]
    )
    assert topic in json.dumps(version["PolicyVersion"]["Document"])

    project.init("tofu")
    project.tofu("plan", "-detailed-exitcode", "-var=topic=tasks")
    project.ordino("destroy", "-auto-approve")
    assert (topics(), policies(), project.objects) == ([], [], {})
