"""The generated protobuf code, of the plugin protocol and of the plan file."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ordino.external.providers.protocol import schema_pb2
from ordino.external.providers.schema_decoder import SchemaDecoder

ROOT = Path(__file__).parents[3]


def stubs(directory):
    found = [*directory.rglob("*_pb2.py"), *directory.rglob("*_pb2.pyi")]
    assert found
    return {path.relative_to(directory).as_posix(): path.read_text() for path in found}


def test_the_stubs_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_stubs.py", tmp_path], check=True)
    assert stubs(ROOT / "src") == stubs(tmp_path), "Run scripts/generate_stubs.py"


def test_the_required_protobuf_is_the_one_that_the_stubs_need():
    [needed] = set(
        re.findall(r"Protobuf Python Version: (\S+)", "".join(stubs(ROOT / "src").values()))
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"protobuf>={needed}" in project["dependencies"]


HOST = """
from google.protobuf import descriptor_pb2, descriptor_pool

for package, file, message in [
    ("tfplugin5", "tfplugin5.proto", "Schema"),
    ("tfplugin6", "tfplugin6.proto", "DynamicValue"),
    ("tfplan", "tfplan.proto", "Plan"),
    ("", "schema.proto", "Schema"),
]:
    descriptor_pool.Default().Add(
        descriptor_pb2.FileDescriptorProto(
            name=file, package=package, message_type=[{"name": message}]
        )
    )
from ordino.engine.foreign import tfplan_pb2
from ordino.external.providers.protocol import calls_pb2, documented_schema_pb2, schema_pb2
"""


def test_the_stubs_load_beside_a_host_programs_own():
    done = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("protocol", "field"), [(5, 10), (6, 11)])
def test_each_protocol_has_its_own_field_for_write_only(protocol, field):
    attribute = schema_pb2.Attribute(name="secret", type=b'"string"').SerializeToString()
    attribute += bytes([field << 3, 1]) + b"\x1a\x05prose"
    block = bytes([0x12, len(attribute)]) + attribute
    decoder = SchemaDecoder(protocol)
    cached = decoder.trim_schema(bytes([0x12, len(block)]) + block)
    assert b"prose" not in cached
    assert decoder.block(cached).attributes["secret"].write_only
