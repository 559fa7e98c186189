#include "node/auto_compactor.h"

#include "base/log.h"

namespace watchkv::node {
namespace {

using namespace std::chrono_literals;
using net::Clock;

constexpr Clock::duration kLongestInterval = 1h;
constexpr int kSamplesPerInterval = 10;
constexpr Clock::duration kIntervalByCount = 5min;

}  // namespace

AutoCompactor::AutoCompactor(net::EventLoop& loop, Node& node, const store::Store& store,
                             Retention retention)
    : node_(node), proposer_(node, loop), store_(store), retention_(retention), timer_(loop) {
  if (retention.period > 0ms) {
    CompactByAge();
  } else if (retention.revisions > 0) {
    timer_.Start(kIntervalByCount, [this] { CompactByCount(); });
  }
}

void AutoCompactor::CompactByAge() {
  const Clock::duration interval = std::min<Clock::duration>(retention_.period, kLongestInterval);
  timer_.Start(interval / kSamplesPerInterval, [this] { CompactByAge(); });
  const Clock::time_point now = Clock::now();
  samples_.emplace_back(now, store_.window().current);
  std::optional<store::Revision> old_enough;
  for (; now - samples_.front().first >= retention_.period; samples_.pop_front()) {
    old_enough = samples_.front().second;
  }
  if (!old_enough || now < next_compaction_) return;
  next_compaction_ = now + interval;
  Compact(*old_enough);
}

void AutoCompactor::CompactByCount() {
  timer_.Start(kIntervalByCount, [this] { CompactByCount(); });
  Compact(store_.window().current - retention_.revisions);
}

void AutoCompactor::Compact(store::Revision revision) {
  // The other members take samples too, in case they come to lead.
  if (node_.standing().leader != node_.id()) return;
  if (revision <= std::max<store::Revision>(store_.window().compacted, 0)) return;
  etcdserverpb::CompactionRequest request;
  request.set_revision(revision);
  proposer_.Propose(internal::Command::kCompact, request.SerializeAsString(),
                    [revision](const Result<state::Reply>& reply) {
                      if (reply.ok()) LogInfo("compacted to revision " + std::to_string(revision));
                    });
}

}  // namespace watchkv::node
