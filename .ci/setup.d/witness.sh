# shellcheck shell=bash
# Programs that the witness, time and key tests run against.

apt_install openssl openssh-client putty-tools python3-venv

# Checks DSSE envelopes.
if ! "$TOOLS/dsse/bin/python" -c 'import securesystemslib.dsse' 2>/dev/null; then
  python3 -m venv "$TOOLS/dsse"
  "$TOOLS/dsse/bin/pip" install --quiet 'securesystemslib[crypto]==1.6.0'
fi
export DSSE_PYTHON="$TOOLS/dsse/bin/python"

# litewitness is part of torchwood, which this release of Debian does not have. Its test runs if you
# have put torchwood 0.9's programs on PATH.
if ! command -v litewitness >/dev/null || ! command -v witnessctl >/dev/null; then
  echo "NOT RUN: the litewitness test, because litewitness and witnessctl are not on PATH" >&2
  left_out+=(--skip litewitness)
fi
