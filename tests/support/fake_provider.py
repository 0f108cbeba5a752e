"""Installs the test plugin (fake_provider_server.py) as example.com/test/fake."""

import json
import shlex
import sys
from pathlib import Path

from ordino.base.addresses import ProviderSource
from ordino.external.install.providers.provider_packages import PLATFORM

SOURCE = ProviderSource("example.com", "test", "fake")
SERVER = Path(__file__).with_name("fake_provider_server.py")


def add_script(mirror, script, version="1.0.0", source=SOURCE, platform=PLATFORM):
    """Put a shell script in a filesystem mirror as a provider, and give its path."""
    directory = Path(mirror, str(source), version, platform)
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"terraform-provider-{source.type}_v{version}"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def add(mirror, version="1.0.0", source=SOURCE, **options):
    """Put the plugin in a filesystem mirror. Its module describes the options."""
    command = shlex.join([sys.executable, "-P", str(SERVER), json.dumps(options, default=str)])
    return add_script(mirror, f"exec {command}", version, source)
