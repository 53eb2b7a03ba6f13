#!/usr/bin/env bash
# Runs tests on Windows Python under Wine, which it installs from Debian. Needs micromamba, and this package installed.
# Usage: test_windows.sh                 the journal's tests, and tests/windows with its sample of the cases
#        test_windows.sh --all           also every case and row, kills of a packed journal, and the tests of remap
#        test_windows.sh ARGUMENT...     pytest with these arguments
set -euo pipefail
cd "$(dirname "$0")/.."
home=${ADAPT_ENVS:-${XDG_CACHE_HOME:-$HOME/.cache}/classadapt-envs}/windows
wine=/usr/lib/wine/wine64 server=/usr/lib/wine/wineserver64 site=$home/python/Lib/site-packages
usual=(tests/core/repair/test_journal.py tests/windows)
(($#)) || set -- "${usual[@]}" -k "not (killed and packed)"
[[ $1 != --all ]] || set -- "${usual[@]}" tests/adapters/test_cases.py tests/core/remap tests/cli/test_remap.py "${@:2}"

# Without the preloader, Wine now and then finds an address that it needs taken, and ends without a word.
if [[ ! -x $wine-preloader ]]; then
  ((EUID)) && as_root=sudo || as_root=
  $as_root apt-get update -qq
  $as_root apt-get install -qq -y --no-install-recommends wine64 wine64-preloader >/dev/null
fi

# pip judges markers by this platform, so colorama, which click needs on Windows, is named. Wine 8 cannot load NumPy 2.
needs=$(python -c 'import importlib.metadata as own; print(*(n for n in own.requires("classadapt") if ";" not in n))')
needs+=" colorama hypothesis numpy<2 pytest pytest-xdist"
if [[ ! -e $home/.complete || $(<"$home/.complete") != "$needs" ]]; then
  rm -rf "$home"
  micromamba create -q -y -p "$home/python" --platform win-64 -c conda-forge python=3.11 >/dev/null
  python -m pip install -q --no-compile --platform win_amd64 --python-version 3.11 --only-binary :all: \
    --target "$site" $needs
  echo "$needs" >"$home/.complete"
fi
# A compiled part that is built here is for Linux, so Windows Python does without it.
rm -rf "$site"/classadapt* build
python -m pip install -q --no-deps --no-compile --target "$site" .
rm -rf build

export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
export PYTHONPYCACHEPREFIX='C:\pycache' PYTHONDONTWRITEBYTECODE= PYTHONUTF8=0 LC_ALL=C.UTF-8
unset PYTHONIOENCODING
mkdir -p "$WINEPREFIX"
second_disk=$(mktemp -d -p /dev/shm)
trap '$server -k || true; rm -rf "$second_disk"' EXIT
# Started here, Wine's own processes outlive each call and hold none of its pipes.
$server -p >/dev/null 2>&1
$wine wineboot >/dev/null 2>&1
ln -sfn "$second_disk" "$WINEPREFIX/dosdevices/d:"

# The tests work on D:, and %TEMP% is on C:. Windows Python fails to start if its output is a file, so it gets a pipe.
$wine "$home/python/python.exe" -m pytest -p no:cacheprovider --basetemp 'D:\tests' \
  -o tmp_path_retention_policy=failed "$@" </dev/null 2>&1 | cat
