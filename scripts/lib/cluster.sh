# shellcheck shell=bash
# A cluster on loopback, for trying things out.

# Usage: run_cluster WATCHKV N [--first-port P] [SERVE FLAG...]
# Member i, counted from 0, has its clients on port P+2i and its peers on the next.
run_cluster() {
  local watchkv=$1 size=${2:-} port=2379
  if [[ ! $size =~ ^[1-9]$ ]]; then
    echo "--cluster takes a number of members from 1 to 9, such as 3" >&2
    return 2
  fi
  shift 2
  if [[ ${1:-} == --first-port ]]; then
    port=${2:-}
    if [[ ! $port =~ ^[1-9][0-9]{0,4}$ ]]; then
      echo "--first-port takes a port number" >&2
      return 2
    fi
    shift 2
  fi

  local i members=() clients=() peers=() pids=()
  for ((i = 0; i < size; i++)); do
    clients+=("http://127.0.0.1:$((port + 2 * i))")
    peers+=("http://127.0.0.1:$((port + 2 * i + 1))")
    members+=("member$((i + 1))=${peers[i]}")
  done
  local IFS=,
  cat <<END

Starting $size members; Ctrl-C stops them. Try these, each in a terminal of its own:

  $(printf %q "$watchkv") watch /a --tree --endpoints ${clients[*]}
  $(printf %q "$watchkv") put /a/b/c 1 --endpoints ${clients[-1]}
  $(printf %q "$watchkv") status --endpoints ${clients[*]}

Or open ${clients[0]}/ui in a browser.

END
  # shellcheck disable=SC2317 # The trap calls it.
  stop_members() { kill "${pids[@]}" 2>/dev/null || true; }
  trap stop_members INT TERM
  for ((i = 0; i < size; i++)); do
    "$(realpath "$watchkv")" serve --name "${members[i]%%=*}" --initial-cluster "${members[*]}" \
      --listen-client-urls "${clients[i]}" --listen-peer-urls "${peers[i]}" "$@" \
      2> >(trap '' INT && sed -u "s/^/${members[i]%%=*}: /" >&2) &
    pids+=($!)
  done
  # A signal interrupts the first wait. One member's end leaves the others running.
  local pid status=0
  wait || true
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  return "$status"
}
