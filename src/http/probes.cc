#include "http/probes.h"

#include <fmt/core.h>

#include <array>

#include "api/errors.h"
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
  return context.standing.IsLearner(context.node.id()) ? "the member is a learner" : "";
}

struct Check {
  std::string path() const { return fmt::format("{}/{}", probe, name); }
  bool IsAskedBy(const net::Target& target) const {
    return target.path == path() || (target.path == probe && !target.Has("exclude", name));
  }

  std::string_view probe;
  std::string_view name;
  // Null for the one that is the read barrier.
  std::string (*run)(const api::Context&);
};

// etcd exits when its disk fails. Here the probes fail instead, so that a supervisor restarts it.
constexpr std::array<Check, 7> kChecks{{
    {"/livez", "serializable_read", CheckRead},
    {"/livez", "log_write", CheckLog},
    {"/readyz", "data_corruption", CheckCorruption},
    {"/readyz", "serializable_read", CheckRead},
    {"/readyz", "linearizable_read", nullptr},
    {"/readyz", "non_learner", CheckVoter},
    {"/readyz", "log_write", CheckLog},
}};

std::string WhyUnhealthy(const api::Context& context, const net::Target& target,
                         const std::string& barrier_fault) {
  for (const internal::Alarm& alarm : node::ActiveAlarms(context.replica)) {
    const std::string& name = AlarmType_Name(alarm.member().alarm());
    if (!target.Has("exclude", name)) return "ALARM " + name;
  }
  std::string log = CheckLog(context);
  if (!log.empty()) return log;
  return barrier_fault.empty() ? CheckRead(context) : barrier_fault;
}

void Report(const api::Context& context, net::Exchange& exchange, const net::Target& target,
            const std::string& barrier_fault) {
  if (target.path == "/health") {
    const std::string reason = WhyUnhealthy(context, target, barrier_fault);
    return exchange.Respond(
        reason.empty() ? 200 : 503, kJson,
        fmt::format(R"({{"health":"{}","reason":"{}"}})", reason.empty(), reason));
  }
  std::string report;
  bool passed = true;
  for (const Check& check : kChecks) {
    if (!check.IsAskedBy(target)) continue;
    const std::string fault = check.run ? check.run(context) : barrier_fault;
    passed &= fault.empty();
    report += fault.empty() ? fmt::format("[+]{} ok\n", check.name)
                            : fmt::format("[-]{} failed: {}\n", check.name, fault);
  }
  if (!passed) return exchange.Respond(503, net::kPlainText, report + "\n");
  exchange.Respond(200, net::kPlainText, target.Has("verbose") ? report + "ok\n" : "ok\n");
}

bool NeedsBarrier(const net::Target& target) {
  if (target.path == "/health") return !target.Has("serializable", "true");
  return std::ranges::any_of(
      kChecks, [&target](const Check& check) { return !check.run && check.IsAskedBy(target); });
}

}  // namespace

bool IsProbePath(std::string_view path) {
  return path == "/health" || std::ranges::any_of(kChecks, [path](const Check& check) {
           return path == check.probe || path == check.path();
         });
}

void AnswerProbe(api::Context& context, const std::shared_ptr<net::Exchange>& exchange,
                 const net::Target& target) {
  if (context.node.alone() || !NeedsBarrier(target)) return Report(context, *exchange, target, "");
  if (context.standing.leader == 0) return Report(context, *exchange, target, "RAFT NO LEADER");
  context.proposer.AwaitFresh(
      [&context, weak = std::weak_ptr(exchange), target](const absl::Status& fresh) {
        const auto asker = weak.lock();
        if (asker) Report(context, *asker, target, std::string(api::ForClient(fresh).message()));
      });
}

}  // namespace watchkv::http
