#!/usr/bin/env bash
# Installs the working tree as users do, from a wheel and from a git URL, with a C compiler and without one.
# Each install gets a new environment outside the checkout, and must run every demo.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export ADAPT_CACHE_DIR=$scratch/cache PIP_DISABLE_PIP_VERSION_CHECK=1

# A repository of what would be committed, so that a file that git ignores cannot hide a fault.
git init -q --bare repository
snapshot() { git -C "$checkout" --git-dir "$scratch/repository" --work-tree "$checkout" "$@"; }
snapshot add --all -- . ':!tests'
snapshot -c user.name=try_installs -c user.email= commit -q --no-gpg-sign -m "The working tree"
url=git+file://$scratch/repository

fail() { echo "$*" >&2; exit 1; }

try() {
  local name=$1 source=$2 counter=$3 output framework
  python3 -m venv --without-pip "$name"
  python3 -m pip --python "$name/bin/python" install -q "$source"
  output=$("$name/bin/adapt" --version)
  [[ $output == *"masks are counted by $counter"* ]] || fail "$name: $output"
  frameworks=$("$name/bin/python" -c 'from classadapt.adapters import BUILT_IN; print(*BUILT_IN)')
  for framework in $frameworks; do
    output=$("$name/bin/adapt" demo "$framework") || fail "$name: the demo of $framework failed: $output"
    [[ $output == *"fixed["*"no fault found"* ]] || fail "$name: the demo of $framework repaired nothing: $output"
  done
  echo "$name: masks are counted by $counter, and these demos ran: $frameworks"
}

try_both() {
  python3 -m pip wheel -q --no-deps --no-cache-dir -w "wheels-$1" "$url"
  try "wheel-$1" "$(echo "wheels-$1"/*.whl)" "$2"
  try "git-$1" "$url" "$2"
}

try_both with-compiler "the compiled part" &
with=$!
CC=$scratch/no-compiler try_both without-compiler Pillow &
without=$!
status=0
wait $with || status=$?
wait $without || status=$?
exit $status
