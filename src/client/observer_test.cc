#include <atomic>
#include <map>

#include "client/test_fixture.h"

namespace watchkv {
namespace {

using Told = WorkerEvent::Type;

absl::Status Copy(const DirtyKey& key, Txn& txn) {
  txn.Then(Op::Put("/out" + key.kv.key, key.deleted ? "deleted" : key.kv.value));
  return absl::OkStatus();
}

class ObserverTest : public ClientTest {
 protected:
  ObserverTest() { Must(client.CreateObserver("o", Selector::Tree("/in"))); }

  void Start(WorkCallback callback, WorkerOptions options = {},
             std::chrono::milliseconds timeout = kPatience) {
    options.on_event = events.Callback();
    worker = std::jthread([=, this, callback = std::move(callback)](const std::stop_token& stop) {
      ended.set_value(client.WithTimeout(timeout).Work("o", options, callback, stop));
    });
  }

  absl::Status Stop() {
    worker.request_stop();
    worker.join();
    return ended.get_future().get();
  }

  ObserverInfo Info() const { return Must(client.ListObservers()).at(0); }

  void Drain() {
    Eventually([&] { return Info().backlog == 0; });
    EXPECT_TRUE(Stop().ok());
  }

  Inbox<WorkerEvent> events;
  Gate gate;
  std::promise<absl::Status> ended;
  std::jthread worker;
};

TEST_F(ObserverTest, CreatesListsAndDeletes) {
  PutAll({"/a/1", "/a/1/2", "k"});
  const std::vector selectors{Selector::Tree("/a", 1), Selector::Key("k"), Selector::Glob("/*/x"),
                              Selector::Prefix("p"), Selector::Range("x", "y")};
  EXPECT_EQ(Must(client.CreateObserver("a", selectors, {.backfill = true})), 4);
  EXPECT_EQ(Info().selectors, selectors);
  EXPECT_EQ(Info().backlog, 2);
  EXPECT_EQ(client.CreateObserver("a", selectors).status().code(), Code::kAlreadyExists);
  EXPECT_EQ(client.CreateObserver("\xff", selectors).status().code(), Code::kInvalidArgument);
  EXPECT_TRUE(client.DeleteObserver("a").ok());
  EXPECT_EQ(client.DeleteObserver("a").code(), Code::kNotFound);
  EXPECT_EQ(client.Work("a", {}, Copy).code(), Code::kNotFound);
  EXPECT_EQ(client.Work("o", {.batch = 0}, Copy).code(), Code::kInvalidArgument);
}

TEST_F(ObserverTest, LargeTransactionsAreSplitOverCalls) {
  for (int i = 0; i < 16; ++i) Must(client.Put("/in/" + std::to_string(i), ""));
  Start([](const DirtyKey& key, Txn& txn) {
    for (int i = 0; i < 300; ++i) {
      txn.Then(Op::Put("/out" + key.kv.key + "/" + std::to_string(i), std::string(3000, 'x')));
    }
    return absl::OkStatus();
  });
  EXPECT_EQ(events.Take().type, Told::kJoined);
  for (int i = 0; i < 16; ++i) EXPECT_EQ(events.Take().txn.results.size(), 300U);
  EXPECT_EQ(Must(client.Range(Selector::Tree("/out"), {.count_only = true})).count, 4800);
}

TEST_F(ObserverTest, EachKindOfFailureWritesNothingAndBlocksNoOtherKey) {
  PutAll({"/in/error", "/in/huge", "/in/mute", "/in/refused", "/in/throw", "/in/well"});
  Start([](const DirtyKey& key, Txn& txn) {
    const std::string name = key.kv.key.substr(4);
    if (name == "huge") txn.Then(Op::Put("big", std::string(3 << 20, 'x')));
    if (name == "refused") txn.Then(Op::Put("/out" + key.kv.key, "twice"));
    absl::Status status = Copy(key, txn);
    if (name == "throw") throw std::runtime_error("oops");
    if (name == "mute") return absl::NotFoundError("");
    return name == "error" ? absl::NotFoundError("not \xff text") : status;
  });
  Eventually([&] { return Info().failing == 5 && Info().backlog == 5; });
  Keys errors;
  for (const auto& key : Info().failing_keys) errors.push_back(key.last_error);
  EXPECT_EQ(errors,
            (Keys{"not  text", "the transaction is too large", "NOT_FOUND",
                  "etcdserver: duplicate key given in txn request", "the callback threw: oops"}));
  EXPECT_EQ(KeysOf(Selector::Tree("/out")), Keys{"/out/in/well"});
  EXPECT_EQ(events.SkipTo(Told::kFailed).status.code(), Code::kNotFound);
}

TEST_F(ObserverTest, TheCallbacksOwnWritesMarkNoKey) {
  PutAll({"/in/k"});
  Start([&](const DirtyKey& key, Txn&) {
    Must(client.Put(key.kv.key, "mine"));
    std::jthread([&] { Must(client.WithHold(key.hold).Put("/in/other", "")); }).join();
    return absl::OkStatus();
  });
  Drain();
  EXPECT_EQ(Must(client.Get("/in/k")).value().version, 2);
  EXPECT_EQ(Must(client.Get("/in/other")).value().version, 1);
}

TEST_F(ObserverTest, AConflictIsRunAgain) {
  PutAll({"/in/k"});
  Start([](const DirtyKey& key, Txn& txn) { return Copy(key, txn.If(Compare::Exists("go"))); });
  EXPECT_EQ(events.SkipTo(Told::kConflict).key, "/in/k");
  PutAll({"go"});
  Drain();
  EXPECT_EQ(ValueOf("/out/in/k"), "v");
}

TEST_F(ObserverTest, ASlowCallbackHoldsBackNoCompletionAndAStopCompletesIt) {
  PutAll({"/in/1", "/in/2", "/in/3"});
  std::atomic<int> runs = 0;
  Start([&](const DirtyKey& key, Txn& txn) {
    if (++runs == 2) gate.Pass();
    return Copy(key, txn);
  });
  EXPECT_EQ(events.SkipTo(Told::kCommitted).key, "/in/1");
  Eventually([&] { return runs == 2; });
  worker.request_stop();
  gate.Open();
  EXPECT_TRUE(Stop().ok());
  EXPECT_EQ(KeysOf(Selector::Tree("/out")), (Keys{"/out/in/1", "/out/in/2"}));
}

TEST_F(ObserverTest, AfterALapseItsRunIsStaleAndItRejoins) {
  PutAll({"/in/1", "/in/2"});
  Start(
      [&](const DirtyKey& key, Txn& txn) {
        gate.Pass();
        return Copy(key, txn);
      },
      {.claim_timeout = 200ms});
  Eventually([&] { return Info().failing == 1; });
  {
    const std::jthread other(
        [&](const std::stop_token& stop) { EXPECT_TRUE(client.Work("o", {}, Copy, stop).ok()); });
    Eventually([&] { return Info().backlog == 0; });
  }
  gate.Open();
  EXPECT_EQ(events.SkipTo(Told::kStale).key, "/in/1");
  EXPECT_EQ(events.Take().status.code(), Code::kAborted);
  EXPECT_EQ(events.Take().type, Told::kJoined);
  EXPECT_EQ(Must(client.Get("/out/in/1")).value().version, 1);
  Must(client.Delete(Selector::Key("/in/1")));
  Drain();
  EXPECT_EQ(ValueOf("/out/in/1"), "deleted");
}

TEST_F(ObserverTest, RejoinsAfterACompletionThatGotNoAnswer) {
  PutAll({"/in/k"});
  Start(
      [&, first = true](const DirtyKey& key, Txn& txn) mutable {
        if (std::exchange(first, false)) server.Freeze();
        return Copy(key, txn);
      },
      {}, 2s);
  EXPECT_EQ(events.SkipTo(Told::kUnknown).key, "/in/k");
  EXPECT_EQ(events.Take().type, Told::kLeft);
  server.Kill();
  server.Start();
  Drain();
  EXPECT_EQ(Must(client.Get("/out/in/k")).value().version, 1);
}

TEST_F(ObserverTest, EndsWhenTheObserverIsDeleted) {
  Start(Copy);
  events.SkipTo(Told::kJoined);
  ASSERT_TRUE(client.DeleteObserver("o").ok());
  EXPECT_EQ(ended.get_future().get().code(), Code::kNotFound);
}

}  // namespace
}  // namespace watchkv
