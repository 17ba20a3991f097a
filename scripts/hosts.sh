# Sourced by build.sh. Installs the DSH releases that tests/hosts/ pins into the cache.

# npm's peer resolver never finishes on DSH.
install_from_npm() {
  (cd "$1" && pnpm install --frozen-lockfile --ignore-workspace --reporter=append-only | tail -n 1)
}

install_from_pypi() {
  need_python
  python3 -m venv "$1/venv"
  # The folder is bin, or Scripts on Windows.
  "$(echo "$1"/venv/[bS]*)/python" -m pip install --quiet --requirement "$1/requirements.txt"
}

# DSH's V8 does not start under Wine 8, which is Debian 12's.
wine_ok() { has wine && at_least "$(wine --version | sed 's/^wine-\([0-9]*\).*/\1/')" 10; }

install_under_wine() {
  need_python
  if ! wine_ok; then
    [ "$(id -u)" = 0 ] && has apt-get || fail "missing Wine 10 or later. Install it, or run this as root on Debian."
    has debootstrap || apt_install debootstrap
    debootstrap --variant=minbase --include=wine,wine64 trixie "$1/debian" | tail -n 1
  fi
  mkdir -p "$1/prefix"
  (cd "$1/prefix" && ../wine wineboot --init </dev/null >../wineboot.log 2>&1)
  python3 -m pip install --quiet --no-deps --only-binary=:all: --platform win_amd64 --target "$1/wheel" \
    --requirement "$1/requirements.txt"
  mv "$1/wheel/deepseek_harness_runtime/runtime" "$1/prefix/drive_c/dsh"
}

# need_hosts [NAME...]; all but Windows by default. The Linux build installs the plugin for the Windows one.
need_hosts() {
  local name home pins names=${*:-$(ls tests/hosts | grep -v windows)}
  need_node
  need_pnpm
  for name in ${names/windows/0.2 windows}; do
    [ -d "tests/hosts/$name" ] || fail "no host \"$name\". The hosts are:" $(ls tests/hosts)
    home=$CACHE/hosts/$name
    pins=$(cat "tests/hosts/$name"/* | cksum)
    [ "$(cat "$home/installed" 2>/dev/null)" = "$pins" ] && continue
    say "Installing DSH $name into $home"
    rm -rf "$home"
    mkdir -p "$home"
    cp "tests/hosts/$name"/* "$home"
    case $name in
      0.1) install_from_npm "$home" ;;
      windows) install_under_wine "$home" ;;
      *) install_from_pypi "$home" ;;
    esac >&2
    echo "$pins" >"$home/installed"
  done
}
