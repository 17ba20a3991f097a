# Sourced by build.sh. Builds the npm package.

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/cargo-target}

# Checkouts share a target directory, and cargo judges freshness by file times alone: it would take another
# checkout's newer build for this one's.
claim_target_dir() {
  local owner=$CARGO_TARGET_DIR/checkout
  [ "$(cat "$owner" 2>/dev/null)" = "$PWD" ] && return
  mkdir -p "$CARGO_TARGET_DIR"
  touch src/lib.rs
  echo "$PWD" >"$owner"
}

need_compilers() {
  need_rust
  need_bindgen
  claim_target_dir
}

# compile_core TARGET_DIR OUT_DIR [CARGO_ARGS...]
compile_core() {
  local target_dir=$1 out_dir=$2 flags registry
  shift 2
  # Panic messages name source files. Cargo gives this crate's own as relative paths already.
  flags=--remap-path-prefix=$(rustc --print sysroot)=rust
  cargo fetch --locked --target $WASM_TARGET
  for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
    flags+=$'\x1f'--remap-path-prefix=$registry=crates
  done
  CARGO_ENCODED_RUSTFLAGS=$flags cargo build --locked --release --lib --target $WASM_TARGET --target-dir "$target_dir" "$@"
  wasm-bindgen --target web --omit-default-module-path --experimental-reset-state-function \
    --out-name core --out-dir "$out_dir" "$target_dir/$WASM_TARGET/release/swarm.wasm"
}

build() {
  need_node
  need_compilers
  need_wasm_opt
  need_packages
  compile_core "$CARGO_TARGET_DIR" generated
  cargo run --locked --quiet --example schemas --features schemars >generated/schemas.json
  rm -rf lib
  mkdir lib
  cargo run --locked --quiet --example schemas --features schemars job >lib/job.schema.json
  # These three passes scatter similar functions, which makes the gzipped file an eighth larger.
  wasm-opt -Oz --skip-pass=reorder-functions --skip-pass=inlining-optimizing --skip-pass=merge-similar-functions \
    generated/core_bg.wasm -o lib/core.wasm
  # The build of yaml for node is CommonJS, which cannot require node's modules from inside an ES module.
  esbuild pkg-js/{index,validator-thread,table-thread}.ts --bundle --format=esm --platform=node --target=node22 --external:'@deepseek-ai/*' \
    --alias:yaml=./node_modules/yaml/browser/index.js --splitting --outdir=lib --metafile=generated/host.json --log-level=warning
  build_client
  node scripts/licences.mjs generated/{host,views}.json >lib/THIRD_PARTY_LICENSES.txt
}

# Both files are CommonJS inside a function, through whose `require` DSH lends its React and its components.
build_client() {
  local flags=(--bundle --minify --format=cjs --target=es2022 --charset=utf8 --loader:.css=text --log-level=warning
    --external:react --external:react-dom --external:react/jsx-runtime --external:'@deepseek-ai/*'
    --define:process.env.NODE_ENV='"production"')
  local factory='(require)=>{var module={exports:{}};' end='return module.exports}'
  esbuild client/index.tsx "${flags[@]}" --outfile=lib/client.cjs \
    --banner:js="window.__ModuleLoader__.load({id:\"dsh-swarm-wasm\",factory:$factory" --footer:js="$end});"
  esbuild client/views.ts "${flags[@]}" --outfile=lib/views.js --metafile=generated/views.json \
    --banner:js="export default $factory" --footer:js="$end"
}

# A target directory of its own, or each of the two builds would undo the other.
build_forced_panic() {
  need_compilers
  compile_core "$CARGO_TARGET_DIR/forced-panic" target/forced-panic --features forced-panic
}

pack() {
  build
  mkdir -p target
  export SWARM_TARBALL
  # npm 10 runs `prepare` on pack even when told to ignore scripts; a shell that does nothing stops it.
  SWARM_TARBALL=$PWD/target/$(npm pack --silent --ignore-scripts --script-shell=true --pack-destination target)
}

need_tarball() {
  need_node
  need_packages
  [ -n "${SWARM_TARBALL:-}" ] || pack
}
