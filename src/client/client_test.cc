#include "watchkv/client.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "client/test_fixture.h"

namespace watchkv {
namespace {

TEST(ClientOptionsTest, BadOnesAreRefused) {
  for (const char* url : {"", "ftp://127.0.0.1:1", "127.0.0.1:0", "127.0.0.1:65536", "::1",
                          "127.0.0.1:1/path", "[::1", ":1"}) {
    EXPECT_EQ(Client::Create({.endpoints = {url}}).status().code(), Code::kInvalidArgument) << url;
  }
  for (const char* url :
       {"localhost", "https://localhost", "[::1]", "http://[::1]:1/", " 127.0.0.1:1"}) {
    EXPECT_TRUE(Client::Create({.endpoints = {url}}).ok()) << url;
  }
  EXPECT_FALSE(Client::Create({.endpoints = {}}).ok());
  EXPECT_FALSE(Client::Create({.timeout = 0s}).ok());
  EXPECT_FALSE(Client::Create({.keepalive = 0s}).ok());
}

TEST_F(ClientTest, PutsGetsDeletesAndCompacts) {
  EXPECT_EQ(Must(client.Put("k", "1")).revision, 2);
  EXPECT_EQ(Must(client.Put("k", "2", {.previous = true})).previous.value().value, "1");
  EXPECT_EQ(Must(client.Get("k")), (KeyValue{"k", "2", 2, 3, 2}));
  EXPECT_EQ(Must(client.Delete(Selector::Key("k"), {.previous = true})).previous.at(0).value, "2");
  EXPECT_EQ(Must(client.Get("k")), std::nullopt);
  EXPECT_EQ(Must(client.Get("k", {.revision = 2})).value().value, "1");
  ASSERT_TRUE(client.Compact(3).ok());
  EXPECT_EQ(client.Get("k", {.revision = 2}).status().code(), Code::kOutOfRange);
}

TEST_F(ClientTest, SelectorsMeanWhatTheySay) {
  const Keys all{"/a", "/a-b", "/a/", "/a/b", "/a0", "\xff", "\xff\xff"};
  PutAll(all);
  EXPECT_EQ(KeysOf(Selector::Tree("/a")), (Keys{"/a", "/a/", "/a/b"}));
  EXPECT_EQ(KeysOf(Selector::Tree("/a/")), (Keys{"/a", "/a/", "/a/b"}));
  EXPECT_EQ(KeysOf(Selector::Tree("/")), Keys(all.begin(), all.end() - 2));
  EXPECT_EQ(KeysOf(Selector::Prefix("")), all);
  EXPECT_EQ(KeysOf(Selector::Prefix("\xff")), (Keys{"\xff", "\xff\xff"}));
  EXPECT_EQ(KeysOf(Selector::Range("", "/a/")), (Keys{"/a", "/a-b"}));
  EXPECT_EQ(KeysOf(Selector::Range("/a0", "")), Keys(all.end() - 3, all.end()));
  for (const Selector& bad :
       {Selector::Key(""), Selector::Tree(""), Selector::Tree("/a", 1), Selector::Glob("/*"),
        Selector::Range("b", "a"), Selector::Range("/", std::string(1, '\0'))}) {
    EXPECT_EQ(client.Delete(bad).status().code(), Code::kInvalidArgument) << bad.key;
  }
  EXPECT_EQ(KeysOf(Selector::Prefix("")), all);
}

TEST_F(ClientTest, ALimitSpansBothPartsOfATree) {
  PutAll({"/a", "/a/1", "/a/2"});
  const Selector tree = Selector::Tree("/a");
  EXPECT_EQ(KeysOf(tree, {.limit = 2}), (Keys{"/a", "/a/1"}));
  EXPECT_EQ(KeysOf(tree, {.limit = 2, .descending = true}), (Keys{"/a/2", "/a/1"}));
  EXPECT_TRUE(Must(client.Range(tree, {.limit = 2})).more);
  EXPECT_FALSE(Must(client.Range(tree, {.limit = 3})).more);
  EXPECT_EQ(Must(client.Range(tree, {.limit = 1})).count, 3);
}

TEST_F(ClientTest, ConditionsChooseTheBranch) {
  PutAll({"/t/k", "/t/k"}, "m");
  const auto holds = [&](const Compare& test) {
    return Must(client.Commit(Txn().If(test))).succeeded;
  };
  EXPECT_TRUE(holds(Compare::Value("/t/k") == "m"));
  EXPECT_FALSE(holds(Compare::Value("/t/k") != "m"));
  EXPECT_TRUE(holds(Compare::Value("/t/k") < "n"));
  EXPECT_FALSE(holds(Compare::Value("/t/k") > "n"));
  EXPECT_TRUE(holds(Compare::Version("/t/k") == 2));
  EXPECT_TRUE(holds(Compare::CreateRevision("/t/k") < 3));
  EXPECT_TRUE(holds(Compare::ModRevision("/t/k") == 3));
  EXPECT_TRUE(holds(Compare::Exists("/t/k")));
  EXPECT_TRUE(holds(Compare::Missing("/t")));
  EXPECT_FALSE(holds(Compare::Empty(Selector::Tree("/t"))));
}

TEST_F(ClientTest, ANestedTransactionGivesAResultPerOperation) {
  PutAll({"/t", "/t/1", "/t-"});
  const TxnResult result = Must(client.Commit(
      Txn()
          .If(Compare::Exists("/t"))
          .Then(Op::Delete(Selector::Tree("/t")))
          .Then(Txn().If(Compare::Missing("/t")).Then(Op::Put("x", "1")).Else(Op::Put("y", "2")))
          .Then(Op::Get("y"))));
  ASSERT_EQ(result.results.size(), 3U);
  EXPECT_EQ(result.results[0].deletion().deleted, 2);
  EXPECT_FALSE(result.results[1].txn().succeeded);
  EXPECT_EQ(result.results[1].txn().results.at(0).put().revision, 5);
  EXPECT_EQ(result.results[2].range().kvs.at(0).value, "2");
  EXPECT_EQ(KeysOf(Selector::Prefix("")), (Keys{"/t-", "y"}));
}

TEST_F(ClientTest, CompareAndSwapLosesNoUpdateAcrossThreads) {
  Must(client.Put("n", "0"));
  const auto add_25 = [&] {
    for (int added = 0; added < 25;) {
      const KeyValue seen = Must(client.Get("n")).value();
      const Txn add = Txn()
                          .If(Compare::ModRevision("n") == seen.mod_revision)
                          .Then(Op::Put("n", std::to_string(std::stoi(seen.value) + 1)));
      added += Must(client.Commit(add)).succeeded ? 1 : 0;
    }
  };
  {
    const std::jthread first(add_25);
    const std::jthread second(add_25);
  }
  EXPECT_EQ(Must(client.Get("n")).value().value, "50");
}

TEST_F(ClientTest, AScanKeepsItsRevisionThroughWritesAndACrash) {
  PutAll({"/big"});
  Keys expected = PutBigTree();
  expected.insert(expected.begin(), "/big");
  const Revision before = Must(client.Range(Selector::Tree("/big"))).revision;
  Keys seen;
  const auto visit = [&](const KeyValue& kv) {
    seen.push_back(kv.key);
    if (seen.size() == 1) Must(client.Delete(Selector::Tree("/big")));
    if (seen.size() == 3) {
      server.Kill();
      server.Start();
    }
    return absl::OkStatus();
  };
  EXPECT_EQ(Must(client.Scan(Selector::Tree("/big"), {}, visit)), before);
  EXPECT_EQ(seen, expected);
}

TEST_F(ClientTest, AVisitorsErrorEndsTheScan) {
  PutAll({"/a", "/a/1"});
  int visits = 0;
  const auto visit = [&](const KeyValue&) {
    ++visits;
    return absl::UnavailableError("mine");
  };
  EXPECT_EQ(client.Scan(Selector::Tree("/a"), {}, visit).status(), absl::UnavailableError("mine"));
  EXPECT_EQ(visits, 1);
}

TEST_F(ClientTest, FailsOverPastRefusingFrozenAndDyingServers) {
  const TestServer absent;
  TestServer frozen;
  TestServer last;
  frozen.Start();
  frozen.Freeze();
  last.Start();
  Must(client.Put("who", "first"));
  Must(ClientOf({last.url()}).Put("who", "last"));

  last.Freeze();
  const Client roaming = ClientOf({absent.url(), frozen.url(), server.url(), last.url()});
  EXPECT_EQ(Must(roaming.Get("who")).value().value, "first");
  last.Thaw();
  server.Kill();
  EXPECT_EQ(Must(roaming.Get("who")).value().value, "last");
}

TEST_F(ClientTest, AWriteThatWasNeverSentSaysSo) {
  server.Kill();
  EXPECT_EQ(client.Put("k", "v").status().code(), Code::kUnavailable);
  server.Start();
  EXPECT_EQ(Must(client.Put("k", "v")).revision, 2);
}

TEST_F(ClientTest, AnUnansweredWriteIsUnknownAndNotSentAgain) {
  TestServer spare;
  const Client both = ClientOf({server.url(), spare.url()});
  ASSERT_TRUE(both.Get("k").ok());
  spare.Start();
  server.Freeze();
  EXPECT_EQ(both.WithTimeout(500ms).Put("k", "v").status().code(), Code::kUnknown);
  EXPECT_EQ(Must(both.Get("k")), std::nullopt);
}

TEST_F(ClientTest, AnUnansweredReadTimesOut) {
  ASSERT_TRUE(client.Connect().ok());
  server.Freeze();
  EXPECT_EQ(client.WithTimeout(200ms).Get("k").status().code(), Code::kDeadlineExceeded);
}

TEST_F(ClientTest, CanWaitForAServerToStart) {
  server.Kill();
  const Client patient = Must(
      Client::Create({.endpoints = {server.url()}, .timeout = kPatience, .wait_for_server = true}));
  auto put = std::async(std::launch::async, [&] { return patient.Put("k", "v"); });
  server.Start();
  EXPECT_EQ(Must(put.get()).revision, 2);
}

TEST_F(ClientTest, AWatchOutlivesItsClientAndMergesItsSelectors) {
  const WatchHandle handle =
      Must(ClientOf({server.url()})
               .Watch({Selector::Tree("/a"), Selector::Range("/a/b", "/c")}, {}, inbox.Callback()));
  PutAll({"/a/b", "/c", "/b"});
  EXPECT_EQ(inbox.Take().type, Type::kSynced);
  EXPECT_EQ(inbox.Take().kv.key, "/a/b");
  EXPECT_EQ(inbox.Take().kv.key, "/b");
}

TEST_F(ClientTest, ABadWatchIsRefusedAtOnce) {
  const auto code = [&](const std::vector<Selector>& selectors, const WatchOptions& options) {
    return client.Watch(selectors, options, inbox.Callback()).status().code();
  };
  EXPECT_EQ(code({}, {}), Code::kInvalidArgument);
  EXPECT_EQ(code({Selector::Key("k")}, {.from = 1, .snapshot = true}), Code::kInvalidArgument);
  EXPECT_EQ(client.Watch(Selector::Key("k"), {}, WatchCallback()).status().code(),
            Code::kInvalidArgument);
}

TEST_F(ClientTest, DetachingWaitsForTheCallback) {
  std::promise<void> entered;
  std::atomic<bool> returned = false;
  WatchHandle handle = Must(client.Watch(Selector::Key("k"), {}, [&](const WatchEvent& event) {
    if (event.type != Type::kSynced) return;
    entered.set_value();
    PutAll(Keys(20, "k"));
    returned = true;
  }));
  entered.get_future().wait();
  handle.Detach();
  EXPECT_TRUE(returned);
}

TEST_F(ClientTest, ACallbackMayDestroyItsOwnHandle) {
  std::promise<void> released;
  std::shared_ptr<int> captured(nullptr, [&](int*) { released.set_value(); });
  int puts = 0;
  WatchHandle handle;
  std::mutex assigned;
  {
    const std::lock_guard lock(assigned);
    handle = Must(client.Watch(Selector::Prefix(""), {},
                               [&, captured = std::move(captured)](const WatchEvent& event) {
                                 if (event.type != Type::kPut) return;
                                 const std::lock_guard inner(assigned);
                                 handle = WatchHandle();
                                 ++puts;
                               }));
  }
  Must(client.Commit(Txn().Then(Op::Put("a", "")).Then(Op::Put("b", ""))));
  ASSERT_EQ(released.get_future().wait_for(kPatience), std::future_status::ready);
  EXPECT_EQ(puts, 1);
}

TEST_F(ClientTest, DetachingWorksWhileTheServerIsDown) {
  const auto captured = std::make_shared<int>();
  WatchHandle handle = Must(client.Watch(
      Selector::Key("k"), {},
      [captured, record = inbox.Callback()](const WatchEvent& event) { record(event); }));
  server.Kill();
  inbox.SkipTo(Type::kDisconnected);
  handle.Detach();
  EXPECT_EQ(captured.use_count(), 1);
}

// Were the client buffering, the slow watch would have had everything before the compaction.
TEST_F(ClientTest, ASlowCallbackHoldsBackItsOwnStreamAlone) {
  Inbox<WatchEvent> late;
  WatchHandle slow;
  std::promise<void> gate;
  slow = Must(client.Watch(
      Selector::Tree("/big"), {},
      [open = gate.get_future().share(), record = late.Callback()](const WatchEvent& event) {
        open.wait();
        record(event);
      }));
  const WatchHandle quick = Must(client.Watch(Selector::Tree("/big"), {}, inbox.Callback()));
  for (const std::string& key : PutBigTree()) EXPECT_EQ(inbox.SkipTo(Type::kPut).kv.key, key);
  ASSERT_TRUE(client.Compact(Must(client.Put("other", "")).revision).ok());
  gate.set_value();

  WatchEvent event = late.SkipTo(Type::kPut);
  for (Revision next = 2; event.type == Type::kPut; event = late.Take()) {
    EXPECT_EQ(event.revision, next++);
  }
  EXPECT_EQ(event.type, Type::kEnded);
  EXPECT_EQ(event.status.code(), Code::kOutOfRange);
}

TEST_F(ClientTest, AWatchNoticesASilentServerAndResumes) {
  const Client wary =
      Must(Client::Create({.endpoints = {server.url()}, .timeout = kPatience, .keepalive = 1s}));
  const WatchHandle handle = Must(wary.Watch(Selector::Key("k"), {}, inbox.Callback()));
  server.Freeze();
  inbox.SkipTo(Type::kDisconnected);
  server.Thaw();
  Must(client.Put("k", "v"));
  EXPECT_EQ(inbox.SkipTo(Type::kPut).revision, 2);
}

TEST_F(ClientTest, ASavedCursorResumesOnItsOwnStoreAlone) {
  const Selector key = Selector::Key("k");
  WatchHandle handle = Must(client.Watch(key, {.progress = true}, inbox.Callback()));
  Must(client.Put("k", "seen"));
  inbox.SkipTo(Type::kPut);
  const WatchEvent mark = inbox.Take();
  ASSERT_EQ(mark.type, Type::kProgress);
  EXPECT_EQ(mark.revision, 2);
  handle.Detach();

  Must(client.Put("k", "missed"));
  handle = Must(client.Watch(key, {.resume = mark.cursor}, inbox.Callback()));
  EXPECT_EQ(inbox.SkipTo(Type::kPut).kv.value, "missed");
  server.Kill();
  server.Wipe();
  server.Start();
  EXPECT_EQ(inbox.SkipTo(Type::kEnded).status.code(), Code::kFailedPrecondition);
}

}  // namespace
}  // namespace watchkv
