#!/usr/bin/env bash
# Runs every test file, or with `unit` those outside test/e2e/. It shows details only of what fails.
# It uses plain Node, because the loaders of tap's runner cost more than most tests do.
set -euo pipefail
cd "$(dirname "$0")/.."

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# Each line names the files that share one process. The slow ones come first, so that the rest run beside them.
list_processes() {
  if [ "$1" != unit ]; then find test/e2e -name '*.test.js' | sort; fi
  local files
  files=$(find test -name '*.test.js' -not -path 'test/e2e/*' | sort)
  # Each process pays for loading the program, so these are dealt out to only three.
  for share in 1 2 3; do split --number="r/$share/3" <<<"$files" | xargs; done
}

run_process() {
  local log="$logs/${1//\//_}"
  # tap ends a file that hangs. This limit is for a process that is blocked or does not exit.
  if timeout --kill-after=10 600 node test/run.js "$@" >"$log" 2>&1; then
    sed -nE 's/^ok [0-9]+ - (.*) # time=([0-9]+).*/ok \1 (\2 ms)/p; /# SKIP/p' "$log"
    return
  fi
  grep -vE '^ *(ok |# Subtest: |1\.\.[0-9]+$|$)' "$log" || true
  echo "not ok: the process that ran $*"
  # A process that died has counted no failure of its own.
  grep -qE '^# \{ total.* fail: ' "$log" || echo '# { total: 1, fail: 1 }' >>"$log"
  return 1
}

export logs
export -f run_process
status=0
# Many tests wait for a server, so more processes run than there are cores.
list_processes "${1:-all}" | xargs -P 4 -L 1 bash -c 'run_process "$@"' bash || status=1

count() { sed -nE "s/^# \{ total.* $1: ([0-9]+).*/\1/p" "$logs"/* | awk '{ sum += $1 } END { print sum + 0 }'; }
echo "$(count skip) skipped"
echo "$(count pass) passed, $(count fail) failed"
exit "$status"
