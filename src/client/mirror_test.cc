#include "watchkv/mirror.h"

#include <atomic>

#include "client/test_fixture.h"

namespace watchkv {
namespace {

class MirrorTest : public ClientTest, public testing::WithParamInterface<WatchMode> {
 protected:
  Mirror Create(decltype(MirrorOptions::on_change) on_change = nullptr) const {
    const bool sync = GetParam() == WatchMode::kSync;
    return Must(Mirror::Create(
        client, tree,
        {.mode = GetParam(), .ack_timeout = sync ? 60s : 0s, .on_change = std::move(on_change)}));
  }

  static std::vector<KeyValue> Contents(const Mirror& mirror) {
    std::vector<KeyValue> kvs;
    mirror
        .Read([&](const MirrorView& view) {
          for (const auto& [key, kv] : view.keys) kvs.push_back(kv);
        })
        .IgnoreError();
    return kvs;
  }

  const Selector tree = Selector::Tree("/a");
};

TEST_P(MirrorTest, WaitsForARevisionAndSaysWhatChanged) {
  PutAll({"/a/1", "/ab"});
  Inbox<Keys> changes;
  const Mirror mirror =
      Create([record = changes.Callback()](const MirrorView&, const Keys& keys) { record(keys); });
  EXPECT_EQ(Must(mirror.Get("/a/1")), Must(client.Get("/a/1")));
  EXPECT_EQ(Must(mirror.Get("/ab")), std::nullopt);
  EXPECT_EQ(changes.Take(), Keys{"/a/1"});

  Must(client.Commit(Txn().Then(Op::Put("/a/2", "")).Then(Op::Delete(Selector::Key("/a/1")))));
  const Revision elsewhere = Must(client.Put("/b", "")).revision;
  ASSERT_TRUE(mirror.WaitFor(elsewhere, kPatience).ok());
  EXPECT_EQ(Contents(mirror), Must(client.Range(tree)).kvs);
  EXPECT_EQ(changes.Take(), (Keys{"/a/1", "/a/2"}));
  EXPECT_EQ(mirror.WaitFor(elsewhere + 1, 10ms).code(), Code::kDeadlineExceeded);
}

// Each revision spans several messages.
TEST_P(MirrorTest, AReaderSeesOnlyWholeStepsThroughCrashes) {
  const auto write = [&](char letter) {
    Txn txn;
    for (int i = 0; i < 100; ++i)
      txn.Then(Op::Put("/a/" + std::to_string(i), std::string(14'000, letter)));
    Eventually([&] { return client.Commit(txn).ok(); });
  };
  write('a');
  const Mirror mirror = Create();
  std::atomic<int> reads = 0;
  const auto check = [&](const MirrorView& view) {
    ++reads;
    ASSERT_EQ(view.keys.size(), 100U);
    for (const auto& [key, kv] : view.keys) ASSERT_EQ(kv.mod_revision, view.revision);
  };
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) mirror.Read(check).IgnoreError();
  });
  for (char letter = 'b'; letter <= 'z'; ++letter) {
    write(letter);
    if (letter % 8 != 0) continue;
    server.Kill();
    server.Start();
  }
  const RangeResult store = Must(client.Range(tree));
  ASSERT_TRUE(mirror.WaitFor(store.revision, kPatience).ok());
  EXPECT_TRUE(Contents(mirror) == store.kvs);
  EXPECT_GT(reads, 0);
}

TEST_P(MirrorTest, ConvergesAfterACompactionAndAfterAWipe) {
  PutAll({"/a/gone", "/a/kept"});
  Gate gate;
  Inbox<Keys> changes;
  // Held up, it cannot attach again until the test has compacted.
  const Mirror mirror = Must(Mirror::Create(
      client, tree,
      {.mode = GetParam(), .on_change = [&, record = changes.Callback()](auto&, const Keys& keys) {
         record(keys);
         gate.Pass();
       }}));
  changes.Take();
  server.Kill();
  server.Start();
  Eventually([&] { return client.Delete(Selector::Key("/a/gone")).ok(); });
  ASSERT_TRUE(client.Compact(Must(client.Put("other", "")).revision).ok());
  gate.Open();
  EXPECT_EQ(changes.Take(), Keys{"/a/gone"});

  server.Kill();
  server.Wipe();
  server.Start();
  Eventually([&] { return client.Put("/a/new", "").ok(); });
  Eventually([&] { return Contents(mirror) == Must(client.Range(tree)).kvs; });
}

TEST_P(MirrorTest, CutOffItServesUnlessSync) {
  PutAll({"/a/1"});
  const Mirror mirror = Create();
  server.Kill();
  if (GetParam() == WatchMode::kSync) {
    Eventually([&] { return absl::IsUnavailable(mirror.Get("/a/1").status()); });
    server.Start();
    ASSERT_TRUE(mirror.WaitFor(2, kPatience).ok());
  }
  EXPECT_EQ(Must(mirror.Get("/a/1")).value().value, "v");
}

TEST_P(MirrorTest, AThrowEndsIt) {
  const Mirror mirror = Create([](auto&, auto&) { throw std::runtime_error("oops"); });
  const Revision revision = Must(client.Put("/a", "")).revision;
  EXPECT_EQ(mirror.WaitFor(revision + 1, kPatience).code(), Code::kInternal);
  EXPECT_EQ(mirror.Get("/a").status().code(), Code::kInternal);
}

INSTANTIATE_TEST_SUITE_P(Modes, MirrorTest,
                         testing::Values(WatchMode::kEvery, WatchMode::kLatest, WatchMode::kSync));

TEST_F(ClientTest, ASyncMirrorHasEachWriteThatHasReturned) {
  const Mirror mirror = Must(
      Mirror::Create(client, Selector::Tree("/a"), {.mode = WatchMode::kSync, .ack_timeout = 60s}));
  const auto write = [&](const std::string& key) {
    for (int i = 0; i < 200; ++i) {
      const Txn both = Txn().Then(Op::Put(key, "")).Then(Op::Put(key + "/twin", ""));
      const Revision revision = Must(client.Commit(both)).revision;
      ASSERT_EQ(Must(mirror.Get(key)).value().mod_revision, revision);
    }
  };
  const std::jthread first(write, "/a/1");
  const std::jthread second(write, "/a/2");
}

}  // namespace
}  // namespace watchkv
