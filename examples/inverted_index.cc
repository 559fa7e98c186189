// Keeps an index from each word to the documents under /docs that have it. Run as many workers as
// you like, and kill them when you like.
//
//   /index/words/WORD/docs/NAME   exists if that document has the word
//   /index/docs/NAME              its words as last indexed, so an edit writes only what differs
//   /index/last                   the revision and key of the change that was indexed last
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <csignal>
#include <iostream>
#include <set>
#include <thread>

#include "must.h"
#include "watchkv/client.h"

namespace {

using watchkv::Client, watchkv::Op, watchkv::Selector;

constexpr char kUsage[] = R"(usage: example_inverted_index URL work [CLAIM_TIMEOUT_MS]
       example_inverted_index URL search WORD)";

// Runs of ASCII letters, in lower case.
std::set<std::string> WordsOf(std::string text) {
  for (char& c : text) c = absl::ascii_isalpha(c) ? absl::ascii_tolower(c) : ' ';
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

std::string Postings(const std::string& word) { return "/index/words/" + word; }

// It needs no condition: if another worker commits this change first, ours is refused as stale.
absl::Status Index(const Client& client, const watchkv::DirtyKey& document, watchkv::Txn& txn) {
  const std::string& key = document.kv.key;
  const auto indexed = client.Get("/index" + key);
  if (!indexed.ok()) return indexed.status();
  const std::set<std::string> before = WordsOf(*indexed ? (*indexed)->value : "");
  const std::set<std::string> now = WordsOf(document.kv.value);

  for (const std::string& word : before) {
    if (!now.contains(word)) txn.Then(Op::Delete(Selector::Key(Postings(word) + key)));
  }
  for (const std::string& word : now) {
    if (!before.contains(word)) txn.Then(Op::Put(Postings(word) + key, ""));
  }
  txn.Then(document.deleted ? Op::Delete(Selector::Key("/index" + key))
                            : Op::Put("/index" + key, absl::StrJoin(now, " ")));
  txn.Then(Op::Put("/index/last", absl::StrCat(document.kv.mod_revision, " ", key)));
  return absl::OkStatus();
}

void Log(const watchkv::WorkerEvent& event) {
  if (event.status.ok()) return;
  std::cerr << Printable(
                   absl::StrCat(event.key, event.key.empty() ? "" : ": ", event.status.message())) +
                   '\n';
}

// Until SIGINT or SIGTERM.
void Work(const char* url, std::chrono::milliseconds claim_timeout) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Before the client starts its threads, which inherit this.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const Client client = Must(Client::Create({.endpoints = {url}, .wait_for_server = true}));
  const auto created = client.CreateObserver("index", Selector::Tree("/docs"), {.backfill = true});
  if (!absl::IsAlreadyExists(created.status())) Must(created.status());
  const std::jthread worker([&](const std::stop_token& stop) {
    Must(client.Work("index", {.claim_timeout = claim_timeout, .on_event = Log},
                     std::bind_front(Index, client), stop));
  });
  int received = 0;
  sigwait(&signals, &received);
}

void Search(const char* url, const std::string& word) {
  const std::string postings = Postings(absl::AsciiStrToLower(word));
  const Client client = Must(Client::Create({.endpoints = {url}}));
  Must(client.Scan(Selector::Tree(postings), {}, [&](const watchkv::KeyValue& posting) {
    std::cout << Printable(posting.key.substr(postings.size())) << '\n';
    return absl::OkStatus();
  }));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string action = argc == 3 || argc == 4 ? argv[2] : "";
  int claim_timeout_ms = 0;
  if (action == "search" && argc == 4 && !WordsOf(argv[3]).empty()) {
    Search(argv[1], argv[3]);
  } else if (action == "work" && (argc == 3 || absl::SimpleAtoi(argv[3], &claim_timeout_ms))) {
    Work(argv[1], std::chrono::milliseconds(claim_timeout_ms));
  } else {
    Fail(kUsage);
  }
}
