#!/usr/bin/env bash
# Runs every test file, or with `unit` those outside test/e2e/. It shows the whole output only of a file that fails.
# Each file runs under plain Node, because the loaders of tap's runner cost more than most tests do.
set -euo pipefail
cd "$(dirname "$0")/.."

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

list_files() {
  # The slow ones come first, so that the rest run beside them.
  if [ "$1" != unit ]; then find test/e2e -name '*.test.js' | sort; fi
  find test -name '*.test.js' -not -path 'test/e2e/*' | sort
}

run_file() {
  local log="$logs/${1//\//_}"
  if node "$1" >"$log" 2>&1; then
    echo "ok $1 (${SECONDS} s)"
    grep '# SKIP' "$log" || true
  else
    grep -vE '^ *ok ' "$log"
    echo "not ok $1"
    return 1
  fi
}

export logs
export -f run_file
status=0
# Many tests wait for a server, so more files run than there are cores.
list_files "${1:-all}" | xargs -P 4 -n 1 bash -c 'run_file "$1"' bash || status=1

count() { sed -nE "s/^# \{ total.* $1: ([0-9]+).*/\1/p" "$logs"/* | awk '{ sum += $1 } END { print sum + 0 }'; }
echo "$(count skip) skipped"
echo "$(count pass) passed, $(count fail) failed"
exit "$status"
