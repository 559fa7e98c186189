#include <atomic>
#include <map>

#include "client/test_fixture.h"

namespace watchkv {
namespace {

using LatestTest = ClientTest;
using SyncTest = ClientTest;

// Its deadline is never the reason that a test fails.
WatchOptions Patient() { return {.mode = WatchMode::kSync, .ack_timeout = 60s}; }

bool IsPending(const auto& future) { return future.wait_for(0s) == std::future_status::timeout; }

TEST_F(LatestTest, AHundredThousandWritesToTenKeysComeAsAtMostTenEventsABatch) {
  constexpr int kRounds = 10'000;
  const auto started = std::chrono::steady_clock::now();
  const WatchHandle handle = Must(client.Watch(
      Selector::Tree("/a"), {.mode = WatchMode::kLatest, .interval = 50ms}, inbox.Callback()));
  const auto write = [&](int first) {
    for (int round = first; round < kRounds; round += 4) {
      Txn txn;
      for (char key = '0'; key <= '9'; ++key)
        txn.Then(Op::Put({'/', 'a', '/', key}, std::to_string(round)));
      Must(client.Commit(txn));
    }
  };
  {
    std::array<std::jthread, 4> writers;
    for (int i = 0; i < 4; ++i) writers.at(i) = std::jthread(write, i);
  }

  inbox.SkipTo(Type::kSynced);
  int batches = 0;
  for (WatchEvent event; event.revision <= kRounds; ++batches) {
    std::map<std::string, KeyValue> batch;
    while ((event = inbox.Take()).type != Type::kProgress) {
      ASSERT_TRUE(batch.emplace(event.kv.key, event.kv).second) << event.kv.key;
    }
    ASSERT_EQ(batch.size(), 10U);
    for (const KeyValue& kv : Must(client.Range(Selector::Tree("/a"), {event.revision})).kvs) {
      ASSERT_EQ(batch[kv.key], kv);
    }
  }
  // A slow machine can only make for fewer.
  EXPECT_LE(batches, (std::chrono::steady_clock::now() - started) / 50ms);
}

TEST_F(LatestTest, ResumedFromBehindACompactionItGetsAResetAndASnapshot) {
  PutAll({"/a/gone", "/a/kept"});
  WatchOptions options{.mode = WatchMode::kLatest};
  WatchHandle handle = Must(client.Watch(Selector::Tree("/a"), options, inbox.Callback()));
  options.resume = inbox.SkipTo(Type::kSynced).cursor;
  handle.Detach();
  Must(client.Delete(Selector::Key("/a/gone")));
  ASSERT_TRUE(client.Compact(Must(client.Put("other", "")).revision).ok());

  handle = Must(client.Watch(Selector::Tree("/a"), options, inbox.Callback()));
  EXPECT_EQ(inbox.Take().type, Type::kReset);
  EXPECT_EQ(inbox.Take().kv.key, "/a/kept");
  EXPECT_EQ(inbox.Take().type, Type::kSynced);
}

TEST_F(LatestTest, ABatchCutByACrashGoesOnAndGetsOneMark) {
  const Keys keys = PutBigTree();
  const WatchHandle handle =
      Must(client.Watch(Selector::Tree("/big"), {.mode = WatchMode::kLatest, .from = 2},
                        [&, record = inbox.Callback()](const WatchEvent& event) {
                          if (event.kv.key == keys.front()) {
                            server.Kill();
                            server.Start();
                          }
                          record(event);
                        }));
  Keys seen;
  bool reconnected = false;
  for (WatchEvent event; (event = inbox.Take()).type != Type::kProgress;) {
    if (event.type == Type::kPut) seen.push_back(event.kv.key);
    reconnected = reconnected || event.type == Type::kReconnected;
  }
  EXPECT_TRUE(reconnected);
  EXPECT_EQ(seen, keys);
}

TEST_F(SyncTest, WithEightWritersEachValueIsCurrentAndHandledBeforeItsPutReturns) {
  std::atomic<Revision> handled = 0;
  std::atomic<int> puts = 0;
  const WatchHandle handle =
      Must(client.Watch(Selector::Key("k"), Patient(), [&](const WatchEvent& event) {
        if (event.type == Type::kSynced) return;
        EXPECT_EQ(Must(client.Get("k")), event.kv);
        ++puts;
        handled = event.revision;
      }));
  {
    std::array<std::jthread, 8> writers;
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        for (int i = 0; i < 50; ++i) {
          const Revision revision = Must(client.Put("k", std::to_string(i))).revision;
          EXPECT_GE(handled, revision);
        }
      });
    }
  }
  EXPECT_EQ(puts, 400);
  EXPECT_TRUE(handle.Fresh());
}

TEST_F(SyncTest, OwnWritesGoThroughAndAreNotSentBack) {
  const WatchHandle handle = Must(client.Watch(
      Selector::Tree("/a"), Patient(),
      [&, record = inbox.Callback()](const WatchEvent& event, Txn& txn) {
        record(event);
        if (event.type != Type::kPut) return absl::OkStatus();
        for (int i = 0; i < 200; ++i) txn.Then(Op::Put("/a/" + std::to_string(i), event.kv.value));
        return client.WithTimeout(kPatience).Put(event.kv.key, event.kv.value + "!").status();
      }));
  inbox.SkipTo(Type::kSynced);
  for (const std::string value : {"1", "2"}) {
    Must(client.Put("/a", value));
    EXPECT_EQ(ValueOf("/a"), value + "!");
    EXPECT_EQ(ValueOf("/a/199"), value);
    EXPECT_EQ(inbox.Take().kv.value, value);
    const WatchEvent result = inbox.Take();
    EXPECT_EQ(result.type, Type::kTxnResult);
    EXPECT_EQ(result.txn.results.size(), 200U);
  }
}

TEST_F(SyncTest, OwnWritesGoThroughInASnapshotToo) {
  PutAll({"/a"});
  WatchOptions options = Patient();
  options.snapshot = true;
  const WatchHandle handle =
      Must(client.Watch(Selector::Tree("/a"), options,
                        [&, record = inbox.Callback()](const WatchEvent& event, Txn& txn) {
                          record(event);
                          if (!event.snapshot) return absl::OkStatus();
                          txn.Then(Op::Put("/a/by-txn", ""));
                          return client.Put("/a/by-put", "").status();
                        }));
  EXPECT_TRUE(inbox.SkipTo(Type::kTxnResult).txn.succeeded);
  EXPECT_EQ(inbox.Take().type, Type::kSynced);
  PutAll({"/a/next"});
  EXPECT_EQ(inbox.Take().kv.key, "/a/next");
  EXPECT_EQ(KeysOf(Selector::Prefix("/a/by-")).size(), 2U);
}

TEST_F(SyncTest, AHoldWorksOnAnotherThreadUntilItIsStale) {
  Gate gate;
  const WatchHandle handle = Must(client.Watch(
      Selector::Key("k"), Patient(), [&, record = inbox.Callback()](const WatchEvent& event) {
        record(event);
        if (event.type == Type::kPut) gate.Pass();
      }));
  auto put = PutLater("k", "theirs");
  const Client holder = client.WithHold(inbox.SkipTo(Type::kPut).hold);
  Must(holder.Put("k", "mine"));
  Must(client.Put("elsewhere", ""));
  EXPECT_TRUE(IsPending(put));
  gate.Open();
  Must(put.get());
  EXPECT_EQ(holder.Put("k", "late").status().code(), Code::kAborted);
  EXPECT_EQ(client.WithHold("a\nb").Put("k", "").status().code(), Code::kInvalidArgument);
  EXPECT_EQ(ValueOf("k"), "mine");
}

TEST_F(SyncTest, TheHoldStaysOffWritesToAnotherStore) {
  TestServer other;
  other.Start();
  const Client copy = ClientOf({other.url()});
  const WatchHandle handle =
      Must(client.Watch(Selector::Key("k"), Patient(), [&](const WatchEvent& event) {
        if (event.type == Type::kPut) Must(copy.Put("k", event.kv.value));
      }));
  Must(client.Put("k", "v"));
  EXPECT_EQ(Must(copy.Get("k")).value().value, "v");
}

TEST_F(SyncTest, AStuckCallbackIsReportedLostBeforeItsWriterGoesOn) {
  Gate gate;
  std::atomic<bool> lost = false;
  const WatchHandle handle = Must(client.Watch(
      Selector::Key("k"),
      {.mode = WatchMode::kSync, .ack_timeout = 3s, .on_lost = [&](const auto&) { lost = true; }},
      [&, record = inbox.Callback()](const WatchEvent& event) {
        record(event);
        if (event.type == Type::kPut) gate.Pass();
      }));
  Must(client.Put("k", "v"));
  EXPECT_TRUE(lost);
  EXPECT_FALSE(handle.Fresh());
  gate.Open();
  EXPECT_EQ(inbox.SkipTo(Type::kLost).status.code(), Code::kDeadlineExceeded);
  EXPECT_EQ(inbox.Take().type, Type::kReset);
  EXPECT_TRUE(inbox.Take().snapshot);
  EXPECT_EQ(inbox.Take().type, Type::kSynced);
  EXPECT_TRUE(handle.Fresh());
}

// Each lasts longer than the deadline, though no one event comes near it.
TEST_F(SyncTest, ALongSnapshotAndALongRevisionKeepTheDeadlineGoing) {
  Txn many;
  for (int i = 0; i < 30; ++i) many.Then(Op::Put("/a/" + std::to_string(i), ""));
  Must(client.Commit(many));
  std::atomic<int> puts = 0;
  const WatchHandle handle = Must(client.Watch(
      Selector::Tree("/a"), {.mode = WatchMode::kSync, .snapshot = true, .ack_timeout = 2s},
      [&](const WatchEvent& event) {
        if (event.type != Type::kPut) return;
        std::this_thread::sleep_for(80ms);
        ++puts;
      }));
  Must(client.Commit(many));
  EXPECT_EQ(puts, 60);
  EXPECT_TRUE(handle.Fresh());
}

TEST_F(SyncTest, ABrokenConnectionIsReportedWhileTheCallbackIsStuck) {
  Gate gate;
  Inbox<absl::Status> losses;
  WatchOptions options = Patient();
  options.on_lost = losses.Callback();
  const WatchHandle handle =
      Must(client.Watch(Selector::Key("k"), options, [&](const WatchEvent&) { gate.Pass(); }));
  Eventually([&] { return handle.Fresh(); });
  server.Kill();
  EXPECT_EQ(losses.Take().code(), Code::kUnavailable);
  EXPECT_FALSE(handle.Fresh());
  gate.Open();
}

TEST_F(SyncTest, ASilentServerLosesTheWatch) {
  const WatchHandle handle = Must(client.Watch(
      Selector::Key("k"), {.mode = WatchMode::kSync, .ack_timeout = 1s}, inbox.Callback()));
  server.Freeze();
  EXPECT_EQ(inbox.SkipTo(Type::kLost).status.code(), Code::kDeadlineExceeded);
  EXPECT_FALSE(handle.Fresh());
  server.Thaw();
  inbox.SkipTo(Type::kSynced);
}

TEST_F(SyncTest, NeitherAReplacedNorADetachedSessionHoldsWriters) {
  WatchHandle handle = Must(client.Watch(Selector::Key("k"), Patient(), inbox.Callback()));
  server.Kill();
  EXPECT_EQ(inbox.SkipTo(Type::kLost).status.code(), Code::kUnavailable);
  server.Start();
  inbox.SkipTo(Type::kSynced);
  // Too short to outlast a session that was left behind.
  const Client hasty = client.WithTimeout(40s);
  EXPECT_TRUE(hasty.Put("k", "1").ok());
  handle = WatchHandle();
  EXPECT_TRUE(hasty.Put("k", "2").ok());
}

TEST_F(SyncTest, AThrowLosesTheWatchBeforeItsWriterGoesOnAndEndsIt) {
  std::atomic<bool> lost = false;
  WatchOptions options = Patient();
  options.on_lost = [&](const auto&) { lost = true; };
  const WatchHandle handle = Must(client.Watch(
      Selector::Key("k"), options, [record = inbox.Callback()](const WatchEvent& event) {
        if (event.type == Type::kPut) throw std::runtime_error("oops");
        record(event);
      }));
  Must(client.Put("k", "v"));
  EXPECT_TRUE(lost);
  EXPECT_FALSE(handle.Fresh());
  inbox.SkipTo(Type::kLost);
  EXPECT_EQ(inbox.SkipTo(Type::kEnded).status.message(), "the callback threw: oops");
}

TEST_F(SyncTest, ARefusedTransactionIsALoss) {
  const WatchHandle handle =
      Must(client.Watch(Selector::Key("k"), Patient(),
                        [record = inbox.Callback()](const WatchEvent& event, Txn& txn) {
                          record(event);
                          if (!event.snapshot)
                            txn.Then(Op::Put("twice", "")).Then(Op::Put("twice", ""));
                          return absl::OkStatus();
                        }));
  Must(client.Put("k", "v"));
  EXPECT_EQ(inbox.SkipTo(Type::kTxnResult).status.code(), Code::kInvalidArgument);
  EXPECT_EQ(inbox.Take().type, Type::kLost);
  EXPECT_EQ(inbox.Take().type, Type::kReset);
}

TEST_F(SyncTest, OnLostMayDestroyTheHandle) {
  std::promise<void> released;
  Gate assigned;
  WatchHandle handle;
  handle = Must(client.Watch(Selector::Key("k"),
                             {.mode = WatchMode::kSync,
                              .ack_timeout = 500ms,
                              .on_lost =
                                  [&](const auto&) {
                                    assigned.Pass();
                                    handle = WatchHandle();
                                  }},
                             [captured = std::shared_ptr<int>(nullptr, [&](int*) {
                                released.set_value();
                              })](const WatchEvent&) {}));
  assigned.Open();
  server.Freeze();
  EXPECT_EQ(released.get_future().wait_for(kPatience), std::future_status::ready);
}

}  // namespace
}  // namespace watchkv
