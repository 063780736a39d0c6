# Linters, and the tools that the ledger's tests use.
apt_install g++ openssl python3-venv shellcheck strace
if ! "$TOOLS/python/bin/python" -c 'import blake3, cbor2, cryptography, jsonschema, mypy' 2>/dev/null; then
  python3 -m venv "$TOOLS/python"
  "$TOOLS/python/bin/pip" install --quiet ruff==0.17.8 mypy==2.5.0 blake3 cbor2 cryptography jsonschema types-jsonschema
fi
export CHECKER_PYTHON="$TOOLS/python/bin/python"
