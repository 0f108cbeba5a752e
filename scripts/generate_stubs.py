"""Writes the `_pb2.py` and `_pb2.pyi` of each `.proto` file in src, beside it.

    python scripts/generate_stubs.py [OTHER DIRECTORY]

They are committed, so that an install needs no compiler. Each names the oldest protobuf that it
runs on, which pyproject.toml must require.
"""

import sys
from pathlib import Path

from grpc_tools import protoc

SOURCE = Path(__file__).resolve().parents[1] / "src"

if __name__ == "__main__":
    target = sys.argv[1] if sys.argv[1:] else SOURCE
    # protobuf knows a file by its path from here. That starts with ordino/, so it cannot clash.
    options = [f"--proto_path={SOURCE}", f"--python_out={target}", f"--pyi_out={target}"]
    sys.exit(protoc.main(["protoc", *options, *map(str, sorted(SOURCE.rglob("*.proto")))]))
