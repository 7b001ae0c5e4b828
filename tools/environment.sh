# Sourced by the other tools: makes virtual environments in the checkout, and keeps them current.

root=$(cd "$(dirname "$(realpath "$0")")/.." && pwd)

# A checkout is not compiled when it is installed, so each start would compile it anew.
unset PYTHONDONTWRITEBYTECODE

# provide DIRECTORY LABEL PIP-ARGUMENTS...
provide() {
    venv=$root/$1 stamp=$root/$1/.installed-$2
    shift 2
    wanted=$({ echo "$root $*"; cat "$root/setup.cfg"; } | cksum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "heritrixpy needs Python 3.11 or later; set PYTHON to one" >&2
        exit 1
    fi
    echo "Installing into $venv" >&2
    { [ -n "${UV-}" ] && install_with_uv "$@"; } >&2 || install_with_pip "$@" >&2 || exit 1
    echo "$wanted" >"$stamp"
}

install_with_pip() {
    "$venv/bin/pip" --version >/dev/null 2>&1 || "$python" -m venv --clear "$venv" || return
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# It is used only if UV names it, because uv does not read pip's settings.
install_with_uv() {
    [ -x "$venv/bin/python" ] || "$python" -m venv --clear --without-pip "$venv" || return
    "$UV" pip install --quiet --python "$venv/bin/python" pip "$@"
}

# pywb pins old libraries, so it lives apart.
provide_pywb() {
    provide .venv-replay replay pywb wacz 'setuptools<80'
}
