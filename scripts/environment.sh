# Sourced by the other scripts: goes to the project's root, brings .venv up to date and uses it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."

wanted=$(pwd && cat pyproject.toml requirements-dev.txt)
if [[ $wanted != "$(cat .venv/receipt 2>/dev/null)" ]]; then
  echo "Setting up .venv" >&2
  python=${PYTHON:-python3.11}
  "$python" -V >/dev/null 2>&1 || python=${PYTHON:-python3}
  "$python" -c 'import sys; sys.exit("Ordino needs Python 3.11 or later: set PYTHON to one."
    if sys.version_info < (3, 11) else 0)'
  "$python" -m venv .venv
  .venv/bin/python -m pip install -q -r requirements-dev.txt -e .
  # As a plain install does, so that no command has to compile them again.
  .venv/bin/python -m compileall -q src
  echo "$wanted" >.venv/receipt
fi
export PATH=$PWD/.venv/bin:$PATH
