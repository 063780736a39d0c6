#!/usr/bin/env bash
# Fuzzes each target for a time, on stable Rust: fuzz/run.sh [SECONDS [TARGET...]]
# The corpus and any crashing input are kept in target/fuzz. To seed `reports` with other
# harnesses' files, seal or import their runs into the ledger there and run this again.
# FUZZ_PROFILE=dev builds sooner and runs slower.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
seconds=${1:-300}
targets=("${@:2}")
all=(objects notes tiles packs policies reports tables workbooks documents pdfs texts reviews replies har
  streams adapters imports rows copies statements payloads searches phrases names)
[ ${#targets[@]} -gt 0 ] || targets=("${all[@]}")
profile=${FUZZ_PROFILE:-release}

cd "$top"
RUSTC_WORKSPACE_WRAPPER="$top/fuzz/instrument.sh" cargo build --profile "$profile" --features fuzz --bin fuzz
cargo build
mkdir -p target/fuzz
cd target/fuzz
mkdir -p "${all[@]}"
export COUNTERFOIL_HOME=$PWD/home
unset COUNTERFOIL_LEDGER
# Many targets save each input, and one syncs it to a ledger, so their scratch folder is kept in memory.
if [ -w /dev/shm ]; then
  TMPDIR=$(mktemp -d -p /dev/shm)
  export TMPDIR
  trap 'rm -rf "$TMPDIR"' EXIT
fi
counterfoil=../debug/counterfoil
if [ ! -d .counterfoil ]; then
  $counterfoil init --example
  $counterfoil seal rerun.toml
  run=$($counterfoil --json log --kind run | grep -oP '"address": "\K\w+')
  $counterfoil disclose "$run"
  $counterfoil release "$run" --reviewed --agreement audit.toml --clear dataset
  $counterfoil correct "$run" --reason 'A seed'
  $counterfoil pack "$run" -o packs/seed.zip
  $counterfoil release "$run" --reviewed --withhold-item fare-en --reason 'A seed'
  $counterfoil reply "$run" --sheet "$top/fuzz/seeds/replies/sheet"
  $counterfoil attest "$run" -o attestation.json
  $counterfoil attest --log attestation.json
  $counterfoil audit audit.toml --sheet reviews/blank.csv
  cp review-invented.csv reviews
  echo 'Marisol Okonkwo lives at 14 Tern Lane, and owes 300 dollars.' >erased.txt
  erased=$($counterfoil --json add recording erased.txt | grep -oP '"address": "\K\w+')
  $counterfoil erase "$erased" --reason 'A seed' --yes
  $counterfoil witness request -o notes/request
  $counterfoil witness cosign notes/request --name agency.example -o notes/reply
  $counterfoil witness import notes/reply
  witness=$($counterfoil --json witness key | grep -oP '"key": "\K[^"]+')
  printf 'log %s\nwitness a %s https://a.example\ngroup g any a\ngroup h 1 g\nquorum h\n' \
    "$($counterfoil --json key | grep -oPm1 '"key": "\K[^"]+')" "$witness" >policies/seed
fi >/dev/null

failed=()
for target in "${targets[@]}"; do
  echo "== $target"
  FUZZ_TARGET=$target RAYON_NUM_THREADS=1 "../${profile/#dev/debug}/fuzz" "$target" -artifact_prefix="$target-" -max_total_time="$seconds" \
    -max_len=65536 -timeout=20 -rss_limit_mb=1024 -verbosity=0 -print_funcs=0 -print_final_stats=1 ||
    failed+=("$target")
done
[ ${#failed[@]} -eq 0 ] || { echo "These found a fault: ${failed[*]}" >&2 && exit 1; }
