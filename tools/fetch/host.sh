# What the bootstrap scripts need from the machine they run on. Source this file.

refuse() {
  echo "jaxforge: $*" >&2
  exit 2
}

require_supported_host() {
  local host libc
  host="$(uname -s) $(uname -m)"
  if [[ $host != "Linux x86_64" ]]; then
    refuse "cannot build on $host. Supported: Linux x86_64 with glibc 2.28 or newer."
  fi
  libc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || libc="a C library other than glibc"
  if [[ ! $libc =~ ^glibc\ 2\.([0-9]+) ]] || ((BASH_REMATCH[1] < 28)); then
    refuse "cannot build with $libc. Supported: Linux x86_64 with glibc 2.28 or newer."
  fi
}

choose_cache() {
  if [[ -z ${JAXFORGE_CACHE:-} ]]; then
    if [[ -z ${XDG_CACHE_HOME:-} && -z ${HOME:-} ]]; then
      refuse "HOME is not set. Set it, or set JAXFORGE_CACHE to a folder for downloads."
    fi
    JAXFORGE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/jaxforge
  fi
  [[ $JAXFORGE_CACHE == /* ]] || JAXFORGE_CACHE=$PWD/$JAXFORGE_CACHE
  export JAXFORGE_CACHE
}

# Prints the first Python on PATH that can run the fetcher. It only downloads: it builds nothing.
find_host_python() {
  local python
  local probe='import sys, importlib.util as u
if sys.version_info >= (3, 10) and u.find_spec("pip"): print("usable")'
  while IFS= read -r python; do
    if [[ $("$python" -E -c "$probe" 2>/dev/null </dev/null) == usable ]]; then
      echo "$python"
      return
    fi
  done < <(type -ap python3 python3.14 python3.13 python3.12 python3.11 python3.10 python)
  refuse "downloading the toolchains needs Python 3.10 or newer, with pip, on PATH."
}
