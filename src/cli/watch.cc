#include <absl/strings/str_cat.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/text.h"

namespace watchkv::cli {
namespace {

using Type = WatchEvent::Type;

const char* TypeName(const WatchEvent& change) {
  return change.type == Type::kPut ? "put" : "delete";
}

std::string ChangeAsJson(const WatchEvent& change, bool with_values) {
  std::vector<JsonField> fields{{"type", TypeName(change)}, {"key", change.kv.key}};
  if (with_values && change.type == Type::kPut) fields.push_back({"value", change.kv.value});
  fields.push_back({"revision", change.revision});
  if (change.previous) {
    if (with_values) fields.push_back({"prev_value", change.previous->value});
    fields.push_back({"prev_revision", change.previous->mod_revision});
  }
  if (change.expired) fields.push_back({"expired", true});
  return JsonLine(fields);
}

std::string ChangeAsText(const WatchEvent& change, bool with_values) {
  std::string line = absl::StrCat(TypeName(change), " ", Escape(change.kv.key));
  if (with_values && change.type == Type::kPut) line += " = " + Escape(change.kv.value);
  absl::StrAppend(&line, " (revision ", change.revision, change.expired ? ", expired" : "");
  if (change.previous) {
    absl::StrAppend(&line, ", was ", with_values ? Escape(change.previous->value) + " " : "",
                    "at revision ", change.previous->mod_revision);
  }
  return line + ")\n";
}

// Acts on each event, on the watch's thread.
class Observer {
 public:
  Observer(const WatchCommand& command, const Context& context, Signals signals)
      : command_(command), context_(context), signals_(signals) {}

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
        return Mark(JsonLine({{"type", "reset"}}), "reset: the snapshot starts over");
      case Type::kDisconnected:
        Report(absl::StrCat("connection lost (", Reason(event.status), "); reconnecting"));
        break;
      case Type::kReconnected:
        Report("reconnected");
        break;
      case Type::kProgress:
        break;
      case Type::kEnded:
        return {event.status.code(), absl::StrCat("the watch ended: ", Reason(event.status))};
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Print(const std::string& line) {
    return context_.out.WriteNow(line, signals_.stop_fd);
  }

  absl::Status Mark(const std::string& json, const std::string& note) {
    if (context_.json) return Print(json);
    Report(note);
    return absl::OkStatus();
  }

  absl::Status HandleChange(const WatchEvent& change) {
    const bool with_values = !command_.options.keys_only;
    absl::Status status;
    if (context_.json) {
      status = Print(ChangeAsJson(change, with_values));
    } else if (command_.program.empty()) {
      status = Print(ChangeAsText(change, with_values));
    }
    if (status.ok() && !command_.program.empty()) status = RunProgram(change);
    if (status.ok() && ++changes_ == command_.count) return absl::CancelledError();
    return status;
  }

  absl::Status RunProgram(const WatchEvent& change) {
    absl::Status status = RunChild(command_.program,
                                   {{"WATCHKV_KEY", change.kv.key},
                                    {"WATCHKV_TYPE", TypeName(change)},
                                    {"WATCHKV_REVISION", absl::StrCat(change.revision)},
                                    {"WATCHKV_ENDPOINTS", context_.endpoints}},
                                   change.kv.value, signals_);
    if (status.ok() || absl::IsCancelled(status)) return status;
    Report(absl::StrCat("command failed for ", TypeName(change), " ", change.kv.key,
                        " at revision ", change.revision, ": ", status.message()));
    return absl::OkStatus();
  }

  const WatchCommand& command_;
  const Context& context_;
  const Signals signals_;
  std::int64_t changes_ = 0;
};

// Polling stdout for no event still reports its errors, so `watchkv watch | head -1` ends
// without waiting for another change.
void WaitForStopOrLostReader(int stop_fd) {
  std::array<pollfd, 2> fds{{{stop_fd, POLLIN}, {STDOUT_FILENO, 0}}};
  while (poll(fds.data(), fds.size(), -1) < 0 && errno == EINTR) {
  }
}

}  // namespace

absl::Status Run(const WatchCommand& command, const Context& context) {
  const absl::StatusOr<Signals> signals = CatchSignals();
  if (!signals.ok()) return signals.status();
  Observer observer(command, context, *signals);
  absl::Status outcome;
  absl::StatusOr<WatchHandle> handle =
      context.client.Watch(command.selector, command.options, [&](const WatchEvent& event) {
        if (!outcome.ok()) return;
        outcome = observer.Handle(event);
        if (!outcome.ok()) eventfd_write(signals->stop_fd, 1);
      });
  if (!handle.ok()) return handle.status();
  WaitForStopOrLostReader(signals->stop_fd);
  handle->Detach();
  return outcome;
}

}  // namespace watchkv::cli
