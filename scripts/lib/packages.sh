# shellcheck shell=bash
# Ways to get a Debian package. Source this from the repository's root.

# shellcheck disable=SC2034 # For those who source this.
RAFT_VERSION=0.22.1

is_debian_12() {
  command -v apt-get >/dev/null && grep -qsx 'ID=debian' /etc/os-release &&
    grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# Says what the user has to get. The caller goes on, since they may have it already.
ask_for() { printf '%s\n' "$@" | fold -s -w 96 | sed 's/^/  /' >&2; }

# Installs those of the named packages that are missing. None of ours starts a service.
install_packages() {
  local missing=() package as_root=()
  if ! is_debian_12; then
    ask_for "$*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo, so run this as root: apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# unpack_packages NAME "SUITE..." PACKAGE...
# Unpacks the newest version in those suites into build/deps/NAME. It keeps its own package
# lists, so the system's sources stay as they are and nothing is installed.
unpack_packages() {
  local target=$PWD/build/deps/$1 suites=$2 work mirror suite archive
  shift 2
  [[ -d $target ]] && return 0
  if ! is_debian_12; then
    ask_for "$*, from Debian's ${suites%% *}, unpacked in ${target#"$PWD"/}"
    return
  fi
  echo "Unpacking into $target: $*" >&2
  work=$target.partial
  rm -rf "$work"
  mkdir -p "$work/lists/partial"
  # shellcheck disable=SC2016  # apt expands these fields
  mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '$1 == "bookworm" && !found { found = $2 } END { print found }')
  if [[ -z $mirror ]]; then
    echo "apt has no source for Debian 12 (bookworm), so it cannot fetch: $*" >&2
    return 1
  fi
  for suite in $suites; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list"
    -o "Dir::Etc::SourceParts=$work/none" -o "Dir::State::Lists=$work/lists"
    -o Dir::State::status=/dev/null -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  (cd "$work" && "${apt[@]}" update && "${apt[@]}" download "$@") >&2
  for archive in "$work"/*.deb; do dpkg -x "$archive" "$work/root"; done
  mv "$work/root" "$target"
  rm -rf "$work"
}
