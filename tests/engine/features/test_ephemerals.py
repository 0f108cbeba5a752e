import zlib

import boto3
import pytest

LEASE = 'ephemeral "fake_lease" "l" { text = "a" }\n'
OPEN, RENEW, CLOSE = (f"{verb}EphemeralResource" for verb in ("Open", "Renew", "Close"))


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_as_in_the_references(project, same_as, engine):
    project.write("""
        resource "terraform_data" "size" { input = 12 }
        ephemeral "random_password" "p" {
          count   = 2
          length  = terraform_data.size.output
          special = false
        }
        resource "terraform_data" "user" {
          provisioner "local-exec" {
            command = "printf ${ephemeral.random_password.p[1].result}${terraform.applying} > got"
          }
        }
        output "o" { value = ephemeralasnull({ a = 1, b = ephemeral.random_password.p[0].length }) }
    """)
    same_as(engine, project)
    assert (project / "got").read_text()[12:] == "true"


def test_a_secret_reaches_the_provider_and_nothing_that_is_kept(faked):
    faked.write(
        {
            "m/main.tf": """
            variable "in" { ephemeral = true }
            output "out" {
              value     = var.in
              ephemeral = true
            }
            """,
            "main.tf": """
            variable "token" { ephemeral = true }
            ephemeral "fake_lease" "l" { text = var.token }
            module "m" {
              source = "./m"
              in     = ephemeral.fake_lease.l.echo
            }
            resource "fake_thing" "a" {
              name   = "a"
              secret = module.m.out
              provisioner "local-exec" {
                command = "echo ${module.m.out} | tee seen; cat *tfstate* .*tfstate* > during || :"
              }
            }
            """,
        }
    )
    shown = faked.ordino("plan", "-out=saved", "-var=token=hunter2").text
    shown += faked.ordino("show", "-json", "saved").out
    shown += str(zlib.decompress((faked / "saved").read_bytes().partition(b"\n")[2]))
    assert "is ephemeral, so the saved plan lacks" in faked.ordino("apply", "saved", status=1).text
    shown += faked.apply("-var=token=hunter3").text
    assert (faked / "seen").read_text() == "hunter3hunter3\n"
    assert "id-a" in (faked / "during").read_text()
    shown += (faked / "during").read_text() + (faked / "terraform.tfstate").read_text()
    assert "hunter" not in shown


def test_it_is_open_only_around_its_users_and_renewed_meanwhile(faked):
    faked.write("""
        ephemeral "fake_lease" "l" { text = "short" }
        ephemeral "fake_lease" "idle" { text = "a" }
        resource "fake_thing" "before" { name = "before" }
        resource "fake_thing" "user" {
          name   = fake_thing.before.id
          secret = ephemeral.fake_lease.l.echo
          provisioner "local-exec" { command = "sleep 1.5" }
        }
        resource "fake_thing" "after" { name = fake_thing.user.id }
    """).ordino("plan", "-out=saved")
    planning = faked.calls()
    assert planning.count(OPEN) == planning.count(CLOSE) == 2
    faked.ordino("apply", "saved")
    apply = "ApplyResourceChange"
    calls = [call for call in faked.calls() if call in (OPEN, RENEW, CLOSE, apply)]
    assert calls.count(RENEW) == 1
    assert [call for call in calls if call != RENEW] == [apply, OPEN, apply, CLOSE, apply]


def test_a_provider_that_it_configures_can_destroy(faked):
    faked.write(
        LEASE
        + """
        provider "fake" {
          alias  = "leased"
          region = ephemeral.fake_lease.l.echo
        }
        resource "fake_thing" "a" {
          provider = fake.leased
          name     = "a"
        }
        """
    ).apply()
    faked.ordino("destroy", "-auto-approve")
    calls = faked.calls()
    assert not faked.objects and calls.count(OPEN) == calls.count(CLOSE) == 5


def test_where_its_value_cannot_go(faked):
    value = "ephemeral.fake_lease.l.echo"
    faked.write(
        {
            "m/main.tf": 'variable "in" {}',
            "main.tf": f"""{LEASE}
            resource "fake_thing" "a" {{ name = {value} }}
            data "fake_echo" "a" {{ text = {value} }}
            resource "terraform_data" "a" {{ count = length({value}) }}
            resource "terraform_data" "b" {{ for_each = toset([{value}]) }}
            output "a" {{ value = [{value}] }}
            module "m" {{
              source = "./m"
              in     = {value}
            }}
            """,
        }
    )
    for command in ("validate", "plan"):
        assert faked.ordino(command, status=1).text.count("Error: ") == 6


@pytest.mark.tools
@pytest.mark.aws
def test_a_real_write_only_argument(project, moto):
    project.write("""
        ephemeral "random_password" "p" { length = 20 }
        resource "aws_ssm_parameter" "p" {
          name             = "p"
          type             = "SecureString"
          value_wo         = "hunter2${ephemeral.random_password.p.result}"
          value_wo_version = 1
        }
    """).init("terraform")
    project.apply()
    sent = boto3.client("ssm", endpoint_url=moto).get_parameter(Name="p", WithDecryption=True)
    assert sent["Parameter"]["Value"].startswith("hunter2")
    assert "hunter2" not in (project / "terraform.tfstate").read_text()
    project.terraform("plan", "-detailed-exitcode")


@pytest.mark.tools
@pytest.mark.parametrize(("engine", "dialect"), [("terraform", "terraform"), ("tofu", "opentofu")])
def test_the_events_and_their_version_are_the_tools_own(project, engine, dialect):
    def events(program):
        version, *rest = project.run(program, "plan", "-json").events
        leases = [each for each in rest if each["type"].startswith("ephemeral_")]
        return version["ui"], [(each["type"], sorted(each["hook"])) for each in leases]

    project.env["ORDINO_DIALECT"] = dialect
    project.write('ephemeral "random_password" "p" { length = 4 }').init(engine)
    ours = events("ordino")
    assert len(ours[1]) == 4
    assert ours == events(engine)
