"""The configurations that scripts/benchmark.py times, each as its files by name."""

import json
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
_ROLES = """
resource "aws_iam_role" "worker" {
  count = %d
  name  = "worker-${count.index}"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Action    = "sts:AssumeRole"
      Effect    = "Allow"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}
"""
_VPC = """
module "vpc" {
  source             = %s
  name               = "benchmark"
  cidr               = "10.0.0.0/16"
  azs                = ["us-east-1a", "us-east-1b", "us-east-1c"]
  private_subnets    = ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"]
  public_subnets     = ["10.0.101.0/24", "10.0.102.0/24", "10.0.103.0/24"]
  database_subnets   = ["10.0.201.0/24", "10.0.202.0/24", "10.0.203.0/24"]
  enable_nat_gateway = true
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
    return {"main.tf": _ROLES % size}


def vpc(module: Path) -> Files:
    return {"main.tf": _VPC % json.dumps(str(module.resolve()))}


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
