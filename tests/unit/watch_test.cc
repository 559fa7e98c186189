// The states of the subject that a client cannot bring about on purpose.
#include <gtest/gtest.h>

#include "open_store.h"
#include "watch/stream.h"

namespace watchkv::watch {
namespace {

class WatchTest : public testing::Test, Sink {
 protected:
  void Watch(Revision first) {
    auto watcher = std::make_unique<Watcher>();
    watcher->selection.AddTree("/a");
    watcher->next = {first};
    stream_.Add(std::move(watcher));
  }

  std::shared_ptr<const store::ChangeBatch> Put(std::size_t bytes) {
    store_->writer().Put("/a/k", std::string(bytes, 'x'), 0);
    return store_.Commit();
  }

  // Runs the loop until the stream vouches for everything written so far.
  void Settle() {
    stream_.RequestProgress();
    loop_.Run();
  }

  Sink& sink() { return *this; }
  bool writable() const override { return true; }
  void SendChanges(const Watcher&, std::span<const Change* const> changes, bool) override {
    for (const Change* change : changes) heard_.push_back(change->id.revision);
  }
  void SendMark(const Watcher&, Mark) override {}
  void SendFailure(const Watcher&, const absl::Status& cause) override { ADD_FAILURE() << cause; }
  void SendStreamProgress(Revision revision) override {
    progress_ = revision;
    loop_.Stop();
  }

  OpenStore store_{1 << 20};
  net::EventLoop loop_;
  Hub hub_{loop_, *store_, readers_};
  WorkerPool readers_{"reader", 1};
  Stream stream_{hub_, *this, std::chrono::hours(1)};
  std::vector<Revision> heard_;
  Revision progress_ = 0;
};

TEST_F(WatchTest, CommitsThatABusyLoopDroppedAreReadFromTheStore) {
  Watch(2);
  std::vector<Revision> written((Hub::kMaxInboxBytes >> 20) + 10);
  for (Revision& revision : written) {
    const auto batch = Put(1 << 20);
    revision = batch->window.current;
    hub_.Notify(batch);
  }
  Settle();
  EXPECT_EQ(heard_, written);
  EXPECT_EQ(progress_, written.back());
}

TEST_F(WatchTest, AWatchFromNowSkipsACommitThatIsStillOnItsWayToTheLoop) {
  const auto on_its_way = Put(1);
  Watch(store_->window().current + 1);
  hub_.Notify(on_its_way);
  hub_.Notify(Put(1));
  Settle();
  EXPECT_EQ(heard_, std::vector<Revision>{3});
  EXPECT_EQ(progress_, 3);
}

TEST_F(WatchTest, ACrowdWhoseStreamHasEndedHearsNothingWhileItIsClearedAway) {
  // So that the next commit is matched before any of the crowd has been cleared away.
  hub_.Notify(Put(1));
  {
    Stream crowded(hub_, sink(), std::chrono::hours(1));
    for (std::int64_t id = 0; id < 5'000; ++id) {
      auto watcher = std::make_unique<Watcher>();
      watcher->id = id;
      watcher->selection.AddTree("/a");
      watcher->next = {id % 2 == 0 ? 1 : 3};
      if (id % 3 == 0) watcher->latest = std::make_unique<Coalescing>(loop_, std::chrono::hours(0));
      crowded.Add(std::move(watcher));
    }
  }
  Watch(3);
  hub_.Notify(Put(1));
  Settle();
  EXPECT_EQ(heard_, std::vector<Revision>{3});
}

class RecentChangesTest : public testing::Test {
 protected:
  void Commit(std::string_view key, std::size_t bytes) {
    store_->writer().Put(key, std::string(bytes, 'x'), 0);
    recent_.Add(store_.Commit());
    recent_.Trim();
  }

  // How many changes the next message has; -1 if it takes the disk.
  std::ptrdiff_t Read(std::string_view tree, Revision first, Options options = {}) {
    Watcher watcher;
    watcher.selection.AddTree(tree);
    watcher.next = {first};
    watcher.options = options;
    std::size_t work = 0;
    const std::optional<Chunk> chunk = recent_.Read(watcher, work);
    return chunk ? std::ssize(chunk->changes()) : -1;
  }

  OpenStore store_{1 << 20};
  RecentChanges recent_{1};
};

TEST_F(RecentChangesTest, AreKeptOnlyWhileAReaderIsExpected) {
  Commit("/a/k", 1);
  EXPECT_EQ(Read("/a", 2), -1);
  recent_.ExpectReader();
  Commit("/a/k", 1);
  EXPECT_EQ(Read("/a", 3), 1);
  for (std::size_t i = 0; i <= RecentChanges::kMaxBytes >> 20; ++i) Commit("/a/k", 1 << 20);
  EXPECT_EQ(Read("/a", recent_.revision()), -1);
}

TEST_F(RecentChangesTest, AnAnswerIsSharedOnlyWithThoseWhoAskTheSame) {
  recent_.ExpectReader();
  for (int i = 0; i < 60; ++i) Commit(i % 3 == 0 ? "/a/k" : "/b/k", 1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(Read("/a", 2), 20);
    EXPECT_EQ(Read("/b", 2), 40);
    EXPECT_EQ(Read("/a", 3), 19);
    EXPECT_EQ(Read("/a", 2, {.filter = {.puts = false}}), 0);
  }
  Commit("/a/k", 1);
  EXPECT_EQ(Read("/a", 2), 21);
}

}  // namespace
}  // namespace watchkv::watch
