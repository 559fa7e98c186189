#include "watch/census.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <memory>

#include "watch/hub.h"
#include "watch/stream.h"

namespace watchkv::watch {

// One round of the hubs. The task that is waiting for its next turn owns it.
class CensusTaker {
 public:
  CensusTaker(std::deque<Hub>& hubs, CensusVisitor visit, OnCensus done)
      : hubs_(hubs), visit_(std::move(visit)), done_(std::move(done)) {}

  static void Continue(std::unique_ptr<CensusTaker> taker) {
    if (taker->next_hub_ == taker->hubs_.size()) return taker->done_(taker->census_);
    Hub& hub = taker->hubs_[taker->next_hub_];
    hub.loop_.Post([&hub, taker = std::move(taker)]() mutable {
      if (!taker->visit_ || taker->WalkSlice(hub)) taker->Leave(hub);
      Continue(std::move(taker));
    });
  }

 private:
  static constexpr auto kSliceTime = std::chrono::milliseconds(1);
  static constexpr std::size_t kStepsPerClockRead = 32;
  // A queue changes its order between slices, so only a short one is walked as such.
  static constexpr std::size_t kShortQueue = 256;
  static constexpr std::int64_t kFirstId = std::numeric_limits<std::int64_t>::min();

  // These two return whether they got through.
  bool WalkSlice(const Hub& hub) {
    slice_end_ = net::Clock::now() + kSliceTime;
    for (auto next = hub.streams_.lower_bound(next_stream_); next != hub.streams_.end(); ++next) {
      if (std::exchange(next_stream_, *next) != *next) next_id_ = kFirstId;
      if (IsTimeUp() || !Walk(**next, hub.revision())) return false;
    }
    return true;
  }

  bool Walk(const Stream& stream, Revision newest) {
    auto next = stream.watchers_.lower_bound(next_id_);
    for (; next != stream.watchers_.end(); ++next) {
      next_id_ = next->first;
      if (!wants_all_ && stream.behind_.size() <= kShortQueue) {
        for (const Watcher* watcher : stream.behind_) {
          if (watcher->id >= next_id_) See(*watcher, newest);
        }
        break;
      }
      if (IsTimeUp()) return false;
      See(*next->second, newest);
    }
    return true;
  }

  bool IsTimeUp() {
    if (++steps_ < kStepsPerClockRead) return false;
    steps_ = 0;
    return net::Clock::now() >= slice_end_;
  }

  void See(const Watcher& watcher, Revision newest) {
    ++steps_;
    Revision reached = newest;
    if (watcher.standing == Standing::kBehind) {
      // A snapshot that has not begun will be of the newest revision.
      const bool begun = !watcher.snapshot || watcher.snapshot->revision != 0;
      if (begun) reached = std::min(newest, watcher.next.revision - 1);
      ++census_.behind;
      census_.max_lag = std::max(census_.max_lag, newest - reached);
    } else if (!wants_all_) {
      return;
    }
    if (!visit_(watcher, reached, newest)) wants_all_ = false;
  }

  void Leave(const Hub& hub) {
    census_.every += hub.census_.every;
    census_.latest += hub.census_.latest;
    census_.sync += hub.census_.sync;
    census_.events += hub.census_.events;
    census_.streams += hub.streams_.size();
    ++next_hub_;
    next_stream_ = nullptr;
  }

  std::deque<Hub>& hubs_;
  CensusVisitor visit_;
  OnCensus done_;
  Census census_;
  bool wants_all_ = true;

  // Where it goes on. The stream may be gone by then, and is only compared with.
  std::size_t next_hub_ = 0;
  Stream* next_stream_ = nullptr;
  std::int64_t next_id_ = kFirstId;

  net::Clock::time_point slice_end_;
  std::size_t steps_ = 0;
};

void CountWatchers(std::deque<Hub>& hubs, OnCensus done) {
  TakeCensus(hubs, nullptr, std::move(done));
}

void TakeCensus(std::deque<Hub>& hubs, CensusVisitor visit, OnCensus done) {
  CensusTaker::Continue(std::make_unique<CensusTaker>(hubs, std::move(visit), std::move(done)));
}

}  // namespace watchkv::watch
