# shellcheck shell=bash
# The licence notices of what the static binary contains. Source this from the repository's root.

# Prints the archives that the linker drew on, and each header that the objects included.
files_built_in() (
  cd build/release || exit
  {
    grep -oP '^/[^(]+\.a(?=\()' static/watchkv.map
    ninja -t inputs watchkv_static | grep '\.o$' | xargs ninja -t deps | sed -n 's/^    //p'
  } | sort -u | xargs -d '\n' realpath | sort -u
)

# Reads paths, and prints the Debian packages that own them, one for each source. A file that none
# owns is an error. The C library is not in the binary, and the kernel's headers only describe calls.
packages_owning() {
  # shellcheck disable=SC2016 # dpkg expands these fields.
  xargs -d '\n' dpkg-query -S | cut -d: -f1 | sort -u |
    xargs dpkg-query -W -f '${source:Package} ${source:Version} ${Package}\n' |
    grep -v '^\(glibc\|linux\) ' | sort -s -u -k1,1
}

print_heading() { printf '\n\n======== %s ========\n\n' "$1"; }

print_copyrights() {
  local files packages source version package unpacked ours
  files=$(files_built_in)
  unpacked=$(realpath -m build/deps/raft)/
  ours=$(pwd -P)/$'\n'$(realpath build)/
  packages=$(grep -vF -e "$ours" -e "$unpacked" <<<"$files" | packages_owning)
  while read -r source version package; do
    print_heading "$source $version"
    cat "/usr/share/doc/$package/copyright"
    find -L "/usr/share/doc/$package" -maxdepth 1 -name 'NOTICE*' -exec zcat -f {} +
  done <<<"$packages"
  if [[ $files == *"$unpacked"* ]]; then
    unpacked+=usr/share/doc/libraft-dev
    print_heading "raft $(zgrep -m1 -oP '^raft \(\K[^)]+' "$unpacked/changelog.Debian.gz")"
    cat "$unpacked/copyright"
  fi
}

print_notices() (
  shopt -s inherit_errexit
  local copyrights licence
  copyrights=$(print_copyrights)
  cat packaging/notices-preface
  printf '%s\n' "$copyrights"
  # Debian's files only point to these texts. The LGPL 3 adds to the GPL 3, so that comes too.
  cd /usr/share/common-licenses || exit
  grep -oP 'common-licenses/\K[\w.-]*\w' <<<"$copyrights" | xargs realpath GPL-3 | sort -u |
    while read -r licence; do
      print_heading "$licence"
      cat "$licence"
    done
)
