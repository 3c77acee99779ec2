# Shared by the scripts beside it, which run from the repository's root.

fail() {
    printf 'error: %s\n' "$1" >&2
    shift
    [ $# -eq 0 ] || printf '  %s\n' "$@" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

prefix_in() { sed -n 's/^MLIR_SYS_220_PREFIX = "\(.*\)"$/\1/p' "$1"; }

# The MLIR that cargo builds against.
mlir_prefix() {
    if [ -f .cargo/local.toml ]; then prefix_in .cargo/local.toml; else prefix_in .cargo/debian.toml; fi
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Returns 1 where that cannot be done.
install_packages() {
    has apt-get || return 1
    local package missing=()
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" -eq 0 ] || has sudo || return 1
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, and need not be the one that we install from.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need COMMAND PACKAGE: installs the package unless the command is there.
need() {
    has "$1" || install_packages "$2" || fail "\`$1\` is missing" "Install it. On Debian, its package is $2."
}

# python_environment FOLDER PIP_ARGUMENT...: makes a virtual environment that has these packages.
python_environment() {
    local folder=$1
    shift
    need python3 python3
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv ||
        fail "Python's venv module is missing" "Install it. On Debian, its package is python3-venv."
    [ -x "$folder/bin/pip" ] || python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# torch_environment FOLDER [PACKAGE...]: makes an environment that has PyTorch, NumPy and these, unless it is there.
torch_environment() {
    local folder=$1 version=2.13 conda
    shift
    ! compgen -G "$folder/lib/python*/site-packages/torch" >/dev/null || return 0
    echo "Installing PyTorch in $folder" >&2
    # conda-forge's build is for the CPU alone. PyPI's brings gigabytes of CUDA with it.
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create --yes --quiet --prefix "$(realpath -m "$folder")" --override-channels --channel conda-forge \
            "pytorch-cpu=$version" python=3.11 numpy pip "$@"
    else
        python_environment "$folder" "torch==$version.*" numpy "$@"
    fi
}
