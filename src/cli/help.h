// The examples under each --help.
#pragma once

namespace watchkv::cli {

inline constexpr char kOverviewExamples[] = R"(Examples:
  watchkv serve                  start a server, with its console at http://localhost:2379/ui
  watchkv watch /a --tree        print each change to /a and the keys below it
  watchkv put /a/b/c 1           make such a change
  watchkv watch --help           a subcommand's options and examples)";

inline constexpr char kPutExamples[] = R"(Examples:
  watchkv put /app/port 8080
  watchkv put /app/logo < logo.png
  watchkv put /app/owner me --if-rev 0      only if the key does not exist
  watchkv put /app/token abc --ttl 10m      deleted after ten minutes
  watchkv put /app/flags -- --verbose       a value that starts with a dash)";

inline constexpr char kGetExamples[] = R"(Examples:
  watchkv get /app/port
  watchkv get /app/logo > logo.png          byte for byte
  watchkv get /app --tree --rev 7 --json)";

inline constexpr char kHistoryExamples[] = R"(Examples:
  watchkv history /app/port
  watchkv history /app/port --limit 2 --json)";

inline constexpr char kWatchersExamples[] = R"(Exits with 1 if a member does not answer.

Examples:
  watchkv watchers
  watchkv watchers /app/port      why does a write to this key wait?
  watchkv watchers --limit 1000 --json)";

inline constexpr char kDelExamples[] = R"(Examples:
  watchkv del /app/port
  watchkv del /app --tree                   /app and /app/port, but not /apple)";

inline constexpr char kCompactExamples[] = R"(Examples:
  watchkv compact 1000                      revision 1000 stays readable, 999 does not)";

inline constexpr char kLsExamples[] = R"(Examples:
  watchkv ls /
  watchkv ls /app --json)";

inline constexpr char kTreeExamples[] = R"(Examples:
  watchkv tree /
  watchkv tree /app --json)";

inline constexpr char kWatchExamples[] = R"(After --, a COMMAND runs once per event, with no shell.
It has WATCHKV_KEY, WATCHKV_TYPE and WATCHKV_REVISION in its environment and the value on stdin.
With --mode sync, writers wait until it exits, and its own `watchkv put` and `del` go through.

Examples:
  watchkv watch /app/port
  watchkv watch /app --tree --snapshot --json
  watchkv watch '/svc/*/health' --glob --from 100
  watchkv watch /jobs/done --count 1
  watchkv watch /app/config -- sh -c 'cat > app.conf && ./reload'
  watchkv watch /metrics --tree --mode latest --interval 1s
  watchkv watch /app --tree --mode sync --ack-timeout 5s -- ./flush-cache)";

inline constexpr char kObserverExamples[] = R"(Examples:
  watchkv observer create thumbs /photos --tree
  watchkv observer run thumbs -- ./make-thumbnail
  watchkv observer list)";

inline constexpr char kObserverCreateExamples[] = R"(Examples:
  watchkv observer create thumbs /photos --tree --backfill
  watchkv observer create health '/svc/*/health' --glob)";

inline constexpr char kObserverListExamples[] = R"(Examples:
  watchkv observer list
  watchkv observer list --json)";

inline constexpr char kObserverDeleteExamples[] = R"(Examples:
  watchkv observer delete thumbs)";

inline constexpr char kObserverRunExamples[] = R"(COMMAND runs once per changed key, with no shell.
It has WATCHKV_KEY, WATCHKV_TYPE and WATCHKV_REVISION in its environment and the value on stdin.
Exit status 0 acknowledges the change. After any other, the key is retried with back-off.

Examples:
  watchkv observer run thumbs -- ./make-thumbnail
  watchkv observer run thumbs --count 1 --claim-timeout 5m -- sh -c 'cat > photo.jpg')";

inline constexpr char kLeaseExamples[] = R"(Examples:
  watchkv lease grant 30s                   prints an id, such as 1f6a0c5d2b7e9a41
  watchkv put /nodes/a up --lease 1f6a0c5d2b7e9a41
  watchkv lease keep-alive 1f6a0c5d2b7e9a41 --revoke
  watchkv lease list
  watchkv lease show 1f6a0c5d2b7e9a41
  watchkv lease revoke 1f6a0c5d2b7e9a41)";

}  // namespace watchkv::cli
