#include "http/watch_query.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/log.h"

namespace watchkv::http {
namespace {

using v1::WatchRequest;

struct Parameter {
  absl::Status Expected(std::string_view what) const {
    return Invalid(fmt::format("{} takes {}, not {}", name, what, Quoted(value)));
  }

  Result<bool> AsSwitch() const {
    bool on = true;
    if (value.empty() || absl::SimpleAtob(value, &on)) return on;
    return Expected("true, false or no value");
  }

  template <typename Number>
  Result<Number> AsNumber(Number least) const {
    if (Number number{}; absl::SimpleAtoi(value, &number) && number >= least) return number;
    return Expected(fmt::format("a whole number from {} up", least));
  }

  Result<std::uint32_t> AsMilliseconds() const {
    absl::Duration duration;
    if (!absl::ParseDuration(value, &duration) || duration < absl::Milliseconds(1) ||
        duration > absl::Hours(1)) {
      return Expected("a duration from 1ms to 1h, such as 250ms");
    }
    return static_cast<std::uint32_t>(absl::ToInt64Milliseconds(duration));
  }

  const std::string& name;
  const std::string& value;
};

template <typename Value>
absl::Status Set(WatchRequest& request, void (WatchRequest::*setter)(Value), Result<Value> value) {
  if (value.ok()) (request.*setter)(*value);
  return value.status();
}

absl::Status ApplyOption(const Parameter& given, WatchRequest& request) {
  const auto& [name, value] = given;
  if (name == "from") {
    return Set(request, &WatchRequest::set_start_revision, given.AsNumber<std::int64_t>(1));
  }
  if (name == "snapshot") return Set(request, &WatchRequest::set_snapshot, given.AsSwitch());
  if (name == "keys_only") return Set(request, &WatchRequest::set_keys_only, given.AsSwitch());
  if (name == "prev") return Set(request, &WatchRequest::set_prev_kv, given.AsSwitch());
  if (name == "skip_unchanged") {
    return Set(request, &WatchRequest::set_skip_unchanged, given.AsSwitch());
  }
  if (name == "interval") {
    return Set(request, &WatchRequest::set_interval_ms, given.AsMilliseconds());
  }
  if (name == "progress") {
    return Set(request, &WatchRequest::set_progress_interval_ms, given.AsMilliseconds());
  }
  if (name == "mode") {
    // A sync watcher holds up writers, which no GET should be able to do.
    if (value != "every" && value != "latest") return given.Expected("every or latest");
    request.set_mode(value == "every" ? WatchRequest::EVERY : WatchRequest::LATEST);
  } else if (name == "puts_only" || name == "deletes_only") {
    WATCHKV_ASSIGN_OR_RETURN(const bool on, given.AsSwitch());
    if (!on) return absl::OkStatus();
    if (request.filter() != WatchRequest::ALL)
      return Invalid("give one of puts_only and deletes_only");
    request.set_filter(name == "puts_only" ? WatchRequest::PUTS_ONLY : WatchRequest::DELETES_ONLY);
  } else if (name != "resume" && name != "ticket") {
    return Invalid("unknown parameter " + Quoted(name));
  }
  return absl::OkStatus();
}

}  // namespace

Result<WatchRequest> WatchRequestOf(const net::Target& target) {
  WatchRequest request;
  std::optional<std::uint32_t> depth;
  for (const auto& [name, value] : target.query) {
    const Parameter given{name, value};
    if (name == "key") {
      request.add_selectors()->set_key(value);
    } else if (name == "tree") {
      if (value.empty()) return given.Expected("a path, as in tree=/a");
      request.add_selectors()->mutable_tree()->set_path(value);
    } else if (name == "glob") {
      request.add_selectors()->set_glob(value);
    } else if (name == "prefix") {
      request.add_selectors()->set_prefix(value);
    } else if (name == "depth") {
      if (!target.Has("tree")) return Invalid("depth is only for a tree");
      WATCHKV_ASSIGN_OR_RETURN(depth, given.AsNumber<std::uint32_t>(0));
    } else {
      WATCHKV_RETURN_IF_ERROR(ApplyOption(given, request));
    }
  }
  if (request.selectors().empty()) {
    return Invalid("say what to watch with key, tree, glob or prefix, as in ?tree=/a");
  }
  for (v1::Selector& selector : *request.mutable_selectors()) {
    if (depth && selector.has_tree()) selector.mutable_tree()->set_depth(*depth);
  }
  return request;
}

}  // namespace watchkv::http
