# Sourced by build.sh. Installs the DSH releases that tests/hosts/ pins into the cache.

# npm's peer resolver never finishes on DSH.
install_host_0_1() {
  (cd "$1" && pnpm install --frozen-lockfile --ignore-workspace --reporter=append-only | tail -n 1)
}

install_host_0_2() {
  need_python
  python3 -m venv "$1/venv"
  "$1/venv/bin/pip" install --quiet --requirement "$1/requirements.txt"
}

# need_hosts [NAME...]; all of them by default.
need_hosts() {
  local name home pins
  need_node
  need_pnpm
  for name in ${*:-$(ls tests/hosts)}; do
    [ -d "tests/hosts/$name" ] || fail "no host \"$name\". The hosts are:" $(ls tests/hosts)
    home=$CACHE/hosts/$name
    pins=$(cat "tests/hosts/$name"/* | cksum)
    [ "$(cat "$home/installed" 2>/dev/null)" = "$pins" ] && continue
    say "Installing DSH $name into $home"
    rm -rf "$home"
    mkdir -p "$home"
    cp "tests/hosts/$name"/* "$home"
    "install_host_${name/./_}" "$home" >&2
    echo "$pins" >"$home/installed"
  done
}
