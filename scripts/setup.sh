# Sourced by ./dev: installs what a stage needs and is missing. Everything it prints goes to stderr.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpuwhy
venv=$cache/venv
nvidia_root=$cache/nvidia/nvidia/cu13

# need_packages STAGE...
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: not Debian or Ubuntu; install the equivalents of scripts/packages.txt yourself" >&2
    return
  fi
  local stage package missing=() as_root=()
  while read -r stage package _; do
    [[ " build $* " == *" $stage "* ]] || continue
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done <scripts/packages.txt
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "dev: ask root to run: apt-get install ${missing[*]}" >&2; exit 2; }
    as_root=(sudo)
  fi
  echo "dev: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# need_python NAME [PIP_OPTION...]: installs scripts/requirements-NAME.txt, once per version of that file.
need_python() {
  local requirements=scripts/requirements-$1.txt stamp
  stamp=$venv/installed-$(sha256sum <"$requirements" | cut -c1-16)
  shift
  [[ -e $stamp ]] && return
  [[ -x $venv/bin/pip ]] || python3 -m venv --clear "$venv" >&2
  echo "dev: installing $requirements" >&2
  "$venv/bin/pip" install -q --disable-pip-version-check -r "$requirements" "$@" >&2
  touch "$stamp"
}

# need_conda FOLDER SPEC...: an environment from conda-forge, made once for those packages. False if there is no conda.
need_conda() {
  local folder=$1 conda
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) == "$*" ]] && return
  conda=$(command -v micromamba mamba conda | head -1) || true
  [[ -n $conda ]] || return 1
  echo "dev: installing $*" >&2
  rm -rf "$folder"
  "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$@" >&2 || exit
  echo "$*" >"$folder/installed"
}

# The agent's tests run it in each environment of scripts/test-pythons.txt. PyPI has PyTorch only with CUDA's own
# libraries, which do not work on the fake driver.
need_test_pythons() {
  local name specs
  while read -r -u 3 name specs; do
    [[ $name == '#'* ]] && continue
    read -ra specs <<<"$specs"
    need_conda "$cache/pythons/$name" "${specs[@]}" || {
      echo "dev: the agent's tests will be skipped; install micromamba, mamba or conda to run them" >&2
      return
    }
  done 3<scripts/test-pythons.txt
}

need_nvidia() { need_python nvidia --no-deps --upgrade --target "$cache/nvidia"; }
