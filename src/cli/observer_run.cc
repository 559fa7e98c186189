#include <absl/strings/str_cat.h>

#include <thread>

#include "cli/commands.h"
#include "cli/reaction.h"

namespace watchkv::cli {
namespace {

WatchEvent AsChange(const DirtyKey& key) {
  return {.type = key.deleted ? WatchEvent::Type::kDelete : WatchEvent::Type::kPut,
          .revision = key.kv.mod_revision,
          .kv = key.kv,
          .hold = key.hold};
}

void ReportEvent(const WorkerEvent& event, const std::string& name) {
  if (event.type == WorkerEvent::Type::kJoined) Report("working for " + name);
  if (event.type == WorkerEvent::Type::kLeft) Report(Reason(event.status) + "; rejoining");
  if (event.type == WorkerEvent::Type::kStale)
    Report(event.key + " was no longer waiting for this run");
}

}  // namespace

absl::Status Run(const ObserverRunCommand& command, const Context& context) {
  const absl::StatusOr<Signals> signals = CatchSignals();
  if (!signals.ok()) return signals.status();
  Reaction reaction(context, command.program, /*with_values=*/true, *signals);
  std::stop_source stop;

  std::int64_t acknowledged = 0;
  const auto on_event = [&](const WorkerEvent& event) {
    ReportEvent(event, command.name);
    if (event.type == WorkerEvent::Type::kCommitted && ++acknowledged == command.count)
      stop.request_stop();
  };
  absl::Status output;
  const auto handle = [&](const DirtyKey& key, Txn&) {
    const WatchEvent change = AsChange(key);
    output = reaction.Show(change);
    absl::Status status = output.ok() ? reaction.RunProgram(change) : output;
    // Stopping first keeps this from counting against the key.
    if (!output.ok() || absl::IsCancelled(status)) stop.request_stop();
    return status;
  };

  const std::jthread stopper([&] {
    signals->WaitForStop();
    stop.request_stop();
  });
  // One key at a time: a key claimed ahead would wait here while another worker is idle.
  absl::Status status = context.client.Work(
      command.name, {.batch = 1, .claim_timeout = command.claim_timeout, .on_event = on_event},
      handle, stop.get_token());
  signals->Stop();
  status.Update(output);
  return status;
}

}  // namespace watchkv::cli
