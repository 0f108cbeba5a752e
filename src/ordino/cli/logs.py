"""`TF_LOG` for Ordino itself. The log has names and addresses, and never a value."""

import logging
import os
import sys

from ordino import __version__

log = logging.getLogger("ordino")
TRACE = 5
_LEVELS = {
    "TRACE": TRACE,
    "DEBUG": logging.DEBUG,
    "INFO": logging.INFO,
    "WARN": logging.WARNING,
    "ERROR": logging.ERROR,
    "OFF": logging.CRITICAL,
}


def start_log() -> None:
    """As in Terraform and OpenTofu, a value that names no level asks for everything."""
    wanted = (os.environ.get("TF_LOG_CORE") or os.environ.get("TF_LOG") or "OFF").upper()
    log.setLevel(_LEVELS.get(wanted, TRACE))
    if wanted == "OFF":
        return
    logging.addLevelName(TRACE, "TRACE")
    logging.addLevelName(logging.WARNING, "WARN")
    handler: logging.Handler = logging.StreamHandler()
    if path := os.environ.get("TF_LOG_PATH"):
        try:
            handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
            # Providers write there too, after any -chdir.
            os.environ["TF_LOG_PATH"] = handler.baseFilename
        except OSError as failure:
            print(f"Cannot open $TF_LOG_PATH, {path}: {failure.strerror}.", file=sys.stderr)
    layout = "%(asctime)s.%(msecs)03d [%(levelname)s] %(message)s"
    handler.setFormatter(logging.Formatter(layout, "%Y-%m-%dT%H:%M:%S"))
    log.addHandler(handler)
    log.info("Ordino %s, on Python %s", __version__, sys.version.split()[0])
