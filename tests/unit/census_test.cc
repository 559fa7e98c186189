// A census that takes many slices, as it does with a million watchers.
#include "watch/census.h"

#include <gtest/gtest.h>

#include <map>
#include <thread>

#include "open_store.h"
#include "watch/stream.h"

namespace watchkv::watch {
namespace {

// Its client never reads, so a watcher that starts in the past stays behind.
class CensusTest : public testing::Test, Sink {
 protected:
  CensusTest() {
    store_->writer().Put("k", "v", 0);
    store_.Commit();
    for (int i = 0; i < 2; ++i) hubs_.emplace_back(loop_, *store_, readers_);
  }

  // Every `spacing`th is behind.
  void AddStream(Hub& hub, int count, int spacing) {
    Sink& sink = *this;
    Stream& stream = streams_.emplace_back(hub, sink, std::chrono::hours(1));
    for (int i = 0; i < count; ++i) {
      auto watcher = std::make_unique<Watcher>();
      watcher->id = next_id_++;
      watcher->selection.AddTree("k");
      watcher->next = {i % spacing == 0 ? 2 : 3};
      is_behind_[watcher->id] = i % spacing == 0;
      stream.Add(std::move(watcher));
    }
  }

  // Each visit is slow. It wants all watchers until it has seen `wanted` of them.
  Census Take(std::size_t wanted) {
    Census taken;
    const auto visit = [&](const Watcher& watcher, Revision reached, Revision newest) {
      EXPECT_EQ(newest - reached, is_behind_.at(watcher.id) ? 1 : 0);
      ++visits_[watcher.id];
      std::this_thread::sleep_for(std::chrono::microseconds(40));
      return visits_.size() < wanted;
    };
    TakeCensus(hubs_, visit, [&](const Census& census) {
      taken = census;
      loop_.Stop();
    });
    loop_.Run();
    return taken;
  }

  bool writable() const override { return false; }
  void SendChanges(const Watcher&, std::span<const Change* const>, bool) override {}
  void SendMark(const Watcher&, Mark) override {}
  void SendFailure(const Watcher&, const absl::Status& cause) override { ADD_FAILURE() << cause; }

  OpenStore store_{1 << 20};
  net::EventLoop loop_;
  WorkerPool readers_{"reader", 1};
  std::deque<Hub> hubs_;
  std::deque<Stream> streams_;
  std::int64_t next_id_ = -100;
  std::map<std::int64_t, bool> is_behind_;
  std::map<std::int64_t, int> visits_;
};

TEST_F(CensusTest, ShowsEachWatcherOnceWhileOthersGoBetweenSlices) {
  for (Hub& hub : hubs_) {
    for (const int count : {300, 0, 1, 1, 100}) AddStream(hub, count, 7);
  }
  const std::int64_t first_leaver = next_id_;
  for (int i = 0; i < 20; ++i) AddStream(hubs_.front(), 40, 7);
  Task drop_one = [&] {
    streams_.pop_back();
    if (streams_.size() > 10) loop_.Post([&] { drop_one(); });
  };
  loop_.Post([&] { drop_one(); });
  Take(SIZE_MAX);
  for (const auto& [id, behind] : is_behind_) {
    EXPECT_TRUE(visits_[id] == 1 || (id >= first_leaver && visits_[id] == 0)) << id;
  }
}

TEST_F(CensusTest, ShowsOnlyThoseBehindOnceTheVisitorHasEnough) {
  for (Hub& hub : hubs_) {
    AddStream(hub, 600, 2);
    AddStream(hub, 600, 60);
  }
  const Census census = Take(100);
  EXPECT_EQ(census.every, 2400U);
  EXPECT_EQ(census.behind, 620U);
  EXPECT_EQ(census.max_lag, 1);
  EXPECT_LE(visits_.size(), 720U);
  for (const auto& [id, behind] : is_behind_) {
    EXPECT_TRUE(visits_[id] == 1 || (!behind && visits_[id] == 0)) << id;
  }
}

}  // namespace
}  // namespace watchkv::watch
