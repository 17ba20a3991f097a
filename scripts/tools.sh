# Sourced by build.sh. Each need_* function puts one tool on PATH: the user's own if it is good enough, else ours.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/dsh-swarm-wasm
CONDA=$CACHE/conda
WASM_TARGET=wasm32-unknown-unknown
RUST_RELEASE=1.96.0
mkdir -p "$CACHE"

say() { printf '%s\n' "$*" >&2; }
fail() { say "build.sh: $*"; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }

# at_least HAVE WANT, for dotted versions.
at_least() { [ "$(printf '%s\n' "$1" "$2" | sort -t. -k1,1n -k2,2n -k3,3n | head -n 1)" = "$2" ]; }

# found CHECK DIR: whether CHECK passes as PATH is, or else with DIR in front.
found() {
  "$1" 2>/dev/null && return
  [ -d "$2" ] || return 1
  PATH=$2:$PATH
  "$1" 2>/dev/null
}

# from_conda CHECK PACKAGE...
from_conda() {
  local check=$1 verb=create
  shift
  found "$check" "$CONDA/bin" && return
  has micromamba || return 1
  [ -d "$CONDA/conda-meta" ] && verb=install
  say "Installing $* into $CONDA"
  micromamba "$verb" --yes --quiet --prefix "$CONDA" --override-channels --channel conda-forge "$@" >&2 &&
    found "$check" "$CONDA/bin"
}

apt_install() { { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"; } >&2; }

rust_minimum() { sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml; }
rust_ok() {
  has cargo && at_least "$(rustc --version | cut -d' ' -f2)" "$(rust_minimum)" &&
    [ -d "$(rustc --print target-libdir --target $WASM_TARGET)" ]
}
linters_ok() { rust_ok && cargo clippy --version >/dev/null && cargo fmt --version >/dev/null; }

from_rustup() {
  has rustup || return 1
  rustup toolchain install $RUST_RELEASE --no-self-update --profile minimal \
    --target $WASM_TARGET --component clippy --component rustfmt >&2 &&
    PATH=$(dirname "$(rustup which --toolchain $RUST_RELEASE cargo)"):$PATH && "$1"
}

# need_rust [CHECK]
need_rust() {
  local check=${1:-rust_ok}
  from_conda "$check" rust=$RUST_RELEASE rust-std-$WASM_TARGET=$RUST_RELEASE || from_rustup "$check" ||
    fail "missing Rust $(rust_minimum) or later with the $WASM_TARGET target${1:+, clippy and rustfmt}." \
      "Install that, or micromamba or rustup."
}

# 22.19 is DSH's own minimum, and runs TypeScript files without a flag.
node_ok() { has npm && at_least "$(node --version | tr -d v)" 22.19; }
need_node() {
  from_conda node_ok nodejs=24 || fail "missing Node.js 22.19 or later with npm. Install that, or micromamba."
}

# Older releases do not read the feature list that rustc writes into the wasm.
wasm_opt_ok() { at_least "$(wasm-opt --version | cut -d' ' -f3)" 121; }
need_wasm_opt() {
  local home=$CACHE/binaryen
  from_conda wasm_opt_ok binaryen || found wasm_opt_ok "$home/bin" ||
    { npm install --global --prefix "$home" binaryen@121 >&2 && found wasm_opt_ok "$home/bin"; } ||
    fail "missing wasm-opt 121 or later. Install Binaryen, or micromamba."
}

# The command must be the very release of the crate.
bindgen_release() { sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock; }
bindgen_ok() { [ "$(wasm-bindgen --version | cut -d' ' -f2)" = "$(bindgen_release)" ]; }
need_bindgen() {
  local home=$CACHE/wasm-bindgen-$(bindgen_release)
  found bindgen_ok "$home/bin" && return
  say "Compiling wasm-bindgen $(bindgen_release) into $home; this takes a few minutes, once"
  (unset CARGO_TARGET_DIR && cargo install --locked --root "$home" --bin wasm-bindgen "wasm-bindgen-cli@$(bindgen_release)") &&
    found bindgen_ok "$home/bin" || fail "missing wasm-bindgen $(bindgen_release), and cargo could not install it."
}

pnpm_ok() { [ "$(pnpm --version | cut -d. -f1)" = 10 ]; }
need_pnpm() {
  found pnpm_ok "$CACHE/pnpm/bin" && return
  npm install --global --prefix "$CACHE/pnpm" pnpm@10 >&2 && found pnpm_ok "$CACHE/pnpm/bin" ||
    fail "missing pnpm 10, and npm could not install it."
}

python_ok() { python3 -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 10))'; }
need_python() {
  from_conda python_ok python=3.12 || fail "missing Python 3.10 or later with venv. Install that, or micromamba."
}

chromium_ok() {
  local name
  for name in chromium chromium-browser google-chrome; do
    "$name" --version >/dev/null 2>&1 && export SWARM_CHROMIUM=$(command -v "$name") && return
  done
  return 1
}
need_chromium() {
  [ -n "${SWARM_CHROMIUM:-}" ] || chromium_ok ||
    { [ "$(id -u)" = 0 ] && has apt-get && say "Installing Chromium with apt-get" &&
      apt_install chromium && chromium_ok; } ||
    fail "missing Chromium. Put chromium or google-chrome on PATH, or its path in SWARM_CHROMIUM."
}

# Without --ignore-scripts, npm would run `prepare`, which is this build.
need_packages() {
  npm ls --include=dev >/dev/null 2>&1 || npm ci --include=dev --ignore-scripts >&2
  PATH=$PWD/node_modules/.bin:$PATH
}
