#include "http/probes.h"

#include <fmt/core.h>

#include <array>

#include "http/errors.h"
#include "node/space_monitor.h"

namespace watchkv::http {
namespace {

// Each returns what is wrong, or nothing.
std::string CheckRead(const api::Context& context) {
  return std::string(context.store.Read(store::Patience::kImmediate).Resolve(0).status().message());
}

std::string CheckLog(const api::Context& context) {
  return context.node.failed() ? "writes have stopped until a restart" : "";
}

std::string CheckCorruption(const api::Context& context) {
  return context.replica.alarms().Has(etcdserverpb::CORRUPT) ? "alarm activated: CORRUPT" : "";
}

std::string CheckVoter(const api::Context& context) {
  return context.settings.member.islearner() ? "the member is a learner" : "";
}

struct Check {
  std::string path() const { return fmt::format("{}/{}", probe, name); }

  std::string_view probe;
  std::string_view name;
  std::string (*run)(const api::Context&);
};

// etcd exits when its disk fails. Here the probes fail instead, so that a supervisor restarts it.
constexpr std::array<Check, 7> kChecks{{
    {"/livez", "serializable_read", CheckRead},
    {"/livez", "log_write", CheckLog},
    {"/readyz", "data_corruption", CheckCorruption},
    {"/readyz", "serializable_read", CheckRead},
    // A lone member's reads are linearizable as they stand.
    {"/readyz", "linearizable_read", CheckRead},
    {"/readyz", "non_learner", CheckVoter},
    {"/readyz", "log_write", CheckLog},
}};

std::string WhyUnhealthy(const api::Context& context, const net::Target& target) {
  for (const internal::Alarm& alarm : node::ActiveAlarms(context.replica)) {
    const std::string& name = AlarmType_Name(alarm.member().alarm());
    if (!target.Has("exclude", name)) return "ALARM " + name;
  }
  const std::string log = CheckLog(context);
  return log.empty() ? CheckRead(context) : log;
}

}  // namespace

bool IsProbePath(std::string_view path) {
  return path == "/health" || std::ranges::any_of(kChecks, [path](const Check& check) {
           return path == check.probe || path == check.path();
         });
}

void AnswerProbe(const api::Context& context, net::Exchange& exchange, const net::Target& target) {
  if (target.path == "/health") {
    const std::string reason = WhyUnhealthy(context, target);
    return exchange.Respond(
        reason.empty() ? 200 : 503, kJson,
        fmt::format(R"({{"health":"{}","reason":"{}"}})", reason.empty(), reason));
  }
  std::string report;
  bool passed = true;
  for (const Check& check : kChecks) {
    const bool included = target.path == check.probe && !target.Has("exclude", check.name);
    if (!included && target.path != check.path()) continue;
    const std::string fault = check.run(context);
    passed &= fault.empty();
    report += fault.empty() ? fmt::format("[+]{} ok\n", check.name)
                            : fmt::format("[-]{} failed: {}\n", check.name, fault);
  }
  if (!passed) return exchange.Respond(503, net::kPlainText, report + "\n");
  exchange.Respond(200, net::kPlainText, target.Has("verbose") ? report + "ok\n" : "ok\n");
}

}  // namespace watchkv::http
