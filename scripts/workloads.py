"""The configurations that scripts/benchmark.py times, each as its files by name."""

import re
from pathlib import Path

Files = dict[str, str]

_PAIRS = """
resource "null_resource" "first" {
  count    = %(half)d
  triggers = { number = count.index }
}
resource "null_resource" "second" {
  count    = %(half)d
  triggers = { first = null_resource.first[count.index].id }
}
"""
_TRUST = """jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Action    = "sts:AssumeRole"
      Effect    = "Allow"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })"""
_VPC = """
module "vpc" {
  source             = "./terraform-aws-vpc"
  name               = "benchmark"
  cidr               = "10.0.0.0/16"
  azs                = ["us-east-1a", "us-east-1b", "us-east-1c"]
  private_subnets    = ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"]
  public_subnets     = ["10.0.101.0/24", "10.0.102.0/24", "10.0.103.0/24"]
  database_subnets   = ["10.0.201.0/24", "10.0.202.0/24", "10.0.203.0/24"]
  enable_nat_gateway = true
}
"""
_EKS = """
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}
resource "aws_subnet" "each" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
}
module "eks" {
  source             = "./terraform-aws-eks"
  name               = "benchmark"
  kubernetes_version = "1.33"
  service_ipv4_cidr  = "172.20.0.0/16"
  enable_irsa        = false # It would fetch a certificate from the real AWS.
  vpc_id             = aws_vpc.main.id
  subnet_ids         = aws_subnet.each[*].id
  eks_managed_node_groups = {
    for name in ["web", "jobs", "tools"] : name => { use_latest_ami_release_version = false }
  }
}
"""
_LABELS = """
module "label" {
  source     = "./terraform-null-label"
  count      = 300
  namespace  = "acme"
  stage      = "prod"
  name       = "service-${count.index}"
  attributes = ["blue"]
  tags       = { Team = "platform" }
}
output "ids" {
  value = module.label[*].id
}
"""


def _block(header: str, **arguments: object) -> str:
    body = "".join(f"  {name} = {value}\n" for name, value in arguments.items())
    return f"{header} {{\n{body}}}\n"


def _resource(name: str, value: object, **arguments: object) -> str:
    header = f'resource "null_resource" "{name}"'
    return _block(header, **arguments, triggers=f"{{ value = {value} }}")


def _call(name: str, **arguments: object) -> str:
    return _block(f'module "{name}"', source='"./part"', **arguments)


def _chain(length: int, start: str) -> str:
    values = [start, *(f"null_resource.link{n}.id" for n in range(length - 1))]
    return "".join(_resource(f"link{n}", value) for n, value in enumerate(values))


def pairs(size: int) -> Files:
    return {"main.tf": _PAIRS % {"half": size // 2}}


def modules(size: int) -> Files:
    return {
        "main.tf": _call("chain", count=size // 10, seed="count.index"),
        "part/main.tf": 'variable "seed" {}\n' + _chain(10, "var.seed"),
    }


def roles(size: int) -> Files:
    header, name = 'resource "aws_iam_role" "worker"', '"worker-${count.index}"'
    return {"main.tf": _block(header, count=size, name=name, assume_role_policy=_TRUST)}


def _role(name: str, description: str) -> str:
    header = f'resource "aws_iam_role" "{name}"'
    return _block(header, name=f'"{name}"', description=description, assume_role_policy=_TRUST)


def role_chain(length: int) -> Files:
    links = ['"start"', *(f"aws_iam_role.link{n}.unique_id" for n in range(length - 1))]
    return {"main.tf": "".join(_role(f"link{n}", link) for n, link in enumerate(links))}


def estate(size: int) -> Files:
    """Roots of three roles. Each but the first reads an earlier one, which up to three do."""
    files = {}
    for n in range(size):
        config = f'{{ path = "../root{(n - 1) // 3}/terraform.tfstate" }}'
        reading = _block('data "terraform_remote_state" "above"', backend='"local"', config=config)
        link = "data.terraform_remote_state.above.outputs.arn" if n else '"top"'
        roles = "".join(_role(f"role{n}-{k}", link) for k in range(3))
        output = _block('output "arn"', value=f"aws_iam_role.role{n}-0.arn")
        files[f"root{n}/main.tf"] = reading * bool(n) + roles + output
    return files


def _module(checkouts: Path, name: str) -> Files:
    files = (checkouts / name).rglob("*")
    wanted = (file for file in files if file.suffix in (".tf", ".tpl"))
    return {str(file.relative_to(checkouts)): file.read_text() for file in wanted}


def vpc(checkouts: Path) -> Files:
    return {"main.tf": _VPC, **_module(checkouts, "terraform-aws-vpc")}


def eks(checkouts: Path) -> Files:
    """With the kms module that it calls taken from its checkout, and not from the registry."""
    files = _module(checkouts, "terraform-aws-eks") | _module(checkouts, "terraform-aws-kms")
    files["terraform-aws-eks/main.tf"] = re.sub(
        r'"terraform-aws-modules/kms/aws"\n *version.*',
        '"../terraform-aws-kms"',
        files["terraform-aws-eks/main.tf"],
    )
    return {"main.tf": _EKS, **files}


def labels(checkouts: Path) -> Files:
    return {"main.tf": _LABELS, **_module(checkouts, "terraform-null-label")}


def chain(size: int) -> Files:
    return {"main.tf": _chain(size, "0")}


def separate(size: int, prefix: str) -> Files:
    return {"main.tf": "".join(_resource(f"{prefix}{n}", n) for n in range(size))}


def joined(size: int) -> Files:
    return {
        "main.tf": _call("first") + _call("second", depends_on="[module.first]"),
        "part/main.tf": _resource("each", "count.index", count=size // 2),
    }


def splat(size: int) -> Files:
    reader = _resource("reader", 'join(",", null_resource.each[*].id)')
    return {"main.tf": _resource("each", "count.index", count=size) + reader}


def calls(size: int) -> Files:
    """Calls of one module of 100 blocks."""
    return {
        "main.tf": "".join(_call(f"call{n}") for n in range(size // 100)),
        "part/main.tf": separate(100, "item")["main.tf"],
    }
