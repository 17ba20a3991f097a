#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
. scripts/tools.sh
. scripts/hosts.sh
. scripts/local-model.sh
. scripts/package.sh

usage() {
  cat <<END
./build.sh                   build the package into lib/
./build.sh pack              build, and print the path of the tarball
./build.sh demo [--help]     watch a batch over this repository in DSH's web GUI
./build.sh examples [--help] run the examples on real DSH
./build.sh test [ARGS...]    run every check; with arguments, only vitest with those
./build.sh bench [--help]    compare with DSH's workflow tool and with Kimi's pacing
END
}

# tsort fails on a cycle among the modules of src/. Biome does the same for TypeScript.
check_imports() {
  if grep -rnE 'crate::\{|super::super' src; then fail "name one module in each import from crate::"; fi
  grep -roE 'crate::[a-z_]+' src/*/ | sed -E 's|^src/+([a-z_]+)/.*crate::|\1 |' | tsort >/dev/null
}

lint() {
  check_imports
  cargo fmt --check
  cargo clippy --locked --all-targets --all-features -- -D warnings
  cargo clippy --locked --lib --target $WASM_TARGET -- -D warnings
  biome check --error-on-warnings
  tsc
  publint run --strict "$SWARM_TARBALL"
}

# The tests on real hosts often wait, and the Rust tests take the time that they leave.
check_everything() {
  local log=target/cargo-test.log status=0
  lint
  nice -n 19 cargo test --locked >$log 2>&1 &
  vitest run || status=$?
  wait $! || status=$?
  cat $log
  return $status
}

command=${1:-build}
[ $# -eq 0 ] || shift
case $command in
  build) build ;;
  pack)
    pack
    echo "$SWARM_TARBALL"
    ;;
  test)
    # Only the main job is written for these hosts.
    case $#:${SWARM_HOST:-} in 0:0.1.* | 0:windows) set -- tests/e2e/releases.test.ts ;; esac
    [ $# -gt 0 ] || need_rust linters_ok
    need_hosts ${SWARM_HOST:-}
    need_chromium
    need_tarball
    build_forced_panic
    if [ $# -gt 0 ]; then vitest run "$@"; else check_everything; fi
    ;;
  demo | examples | bench)
    need_node
    need_pnpm
    need_packages
    node "$command/main.ts" "$@"
    ;;
  # The demo and the benchmark choose their hosts from their own arguments.
  hosts) need_hosts "$@" ;;
  local-model) need_local_model ;;
  chromium)
    need_chromium
    echo "$SWARM_CHROMIUM"
    ;;
  help | --help | -h) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
