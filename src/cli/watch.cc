#include <absl/strings/str_cat.h>

#include <atomic>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/reaction.h"

namespace watchkv::cli {
namespace {

using Type = WatchEvent::Type;

// Acts on each event, on the watch's thread.
class Observer {
 public:
  Observer(const WatchCommand& command, const Context& context, Signals signals)
      : command_(command),
        json_(context.json),
        signals_(signals),
        reaction_(context, command.program, !command.options.keys_only, signals) {}

  // Fails for an event that it has not handled, so that it is not acknowledged.
  absl::Status Take(const WatchEvent& event) {
    if (over_) return absl::CancelledError();
    const bool counted_out = changes_ == command_.count;
    const bool is_mark = event.type == Type::kProgress || event.type == Type::kSynced;
    outcome_ = counted_out && !is_mark ? absl::CancelledError() : Handle(event);
    // Only the next event tells whether the last one counted has ended a batch.
    const bool awaits_mark = command_.options.mode == WatchMode::kLatest && !counted_out;
    if (!outcome_.ok() || (changes_ == command_.count && !awaits_mark)) {
      over_ = true;
      signals_.Stop();
    }
    return outcome_;
  }

  // From any thread, so that a loss shows while the program is still running.
  void OnLost(const absl::Status& reason) {
    if (over_) return;
    Report(absl::StrCat("lost (", Reason(reason), "); attaching again"));
    // If the output has failed, the next line finds that out too.
    if (json_)
      reaction_.Print(JsonLine({{"type", "lost"}, {"reason", Reason(reason)}})).IgnoreError();
  }

  const absl::Status& outcome() const { return outcome_; }

 private:
  // Any error, kCancelled included, ends the command.
  absl::Status Handle(const WatchEvent& event) {
    switch (event.type) {
      case Type::kPut:
      case Type::kDelete:
        return HandleChange(event);
      case Type::kSynced:
        return Mark(JsonLine({{"type", "synced"}, {"revision", event.revision}}),
                    absl::StrCat("watching for changes after revision ", event.revision));
      case Type::kReset:
        return Mark(JsonLine({{"type", "reset"}}), "reset: a new snapshot follows");
      case Type::kProgress:
        if (!json_) break;
        return reaction_.Print(JsonLine({{"type", "progress"}, {"revision", event.revision}}));
      case Type::kDisconnected:
        Report(absl::StrCat("connection lost (", Reason(event.status), "); reconnecting"));
        break;
      case Type::kReconnected:
        Report("reconnected");
        break;
      case Type::kLost:
      case Type::kTxnResult:
        break;
      case Type::kEnded:
        return {event.status.code(), absl::StrCat("the watch ended: ", Reason(event.status))};
    }
    return absl::OkStatus();
  }

  absl::Status Mark(const std::string& json, const std::string& note) {
    if (json_) return reaction_.Print(json);
    Report(note);
    return absl::OkStatus();
  }

  absl::Status HandleChange(const WatchEvent& change) {
    if (absl::Status status = reaction_.Show(change); !status.ok()) return status;
    if (absl::IsCancelled(reaction_.RunProgram(change))) return absl::CancelledError();
    ++changes_;
    return absl::OkStatus();
  }

  const WatchCommand& command_;
  const bool json_;
  const Signals signals_;
  Reaction reaction_;
  std::int64_t changes_ = 0;
  std::atomic<bool> over_ = false;
  absl::Status outcome_;
};

}  // namespace

absl::Status Run(const WatchCommand& command, const Context& context) {
  const absl::StatusOr<Signals> signals = CatchSignals();
  if (!signals.ok()) return signals.status();
  Observer observer(command, context, *signals);
  WatchOptions options = command.options;
  // A mark is printed for the end of a batch, not because other keys have changed.
  if (options.mode == WatchMode::kLatest) options.progress_interval = std::chrono::days(1);
  options.on_lost = [&](const absl::Status& reason) { observer.OnLost(reason); };
  absl::StatusOr<WatchHandle> handle =
      context.client.Watch(command.selector, options,
                           [&](const WatchEvent& event, Txn&) { return observer.Take(event); });
  if (!handle.ok()) return handle.status();
  signals->WaitForStop();
  handle->Detach();
  return observer.outcome();
}

}  // namespace watchkv::cli
