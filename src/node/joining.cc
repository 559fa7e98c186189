#include "node/joining.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <list>

#include "base/text.h"
#include "replication/dialer.h"

namespace watchkv::node {
namespace {

using replication::Member;
using replication::Welcome;

// Members may be starting too, or may not have applied the addition yet.
constexpr auto kJoinPatience = std::chrono::seconds(10);
constexpr auto kJoinRetry = std::chrono::milliseconds(200);

struct Inquiry {
  std::vector<std::string> own_urls;
  Result<Founding> outcome;
  // What a member has said outweighs a failure to reach another.
  bool answered = false;
};

class Question final : net::LinkHandler {
 public:
  Question(const replication::Dialer& dialer, std::string url, Inquiry& inquiry)
      : dialer_(dialer), url_(std::move(url)), inquiry_(inquiry), retry_(dialer.loop) {
    Ask();
  }

 private:
  void Ask() {
    replication::Hello hello;
    hello.set_purpose(replication::Hello::JOIN);
    hello.set_protocol(replication::kPeerProtocol);
    for (const std::string& url : inquiry_.own_urls) hello.add_peer_urls(url);
    link_ = dialer_.Call(url_, hello, *this);
  }

  void OnClosed(const absl::Status& why) override {
    link_.reset();
    retry_.Start(kJoinRetry, [this] { Ask(); });
    if (inquiry_.answered) return;
    inquiry_.outcome = absl::UnavailableError(
        fmt::format("cannot join: no member in --initial-cluster answers; at {}: {}", url_,
                    std::string(why.message())));
  }

  void OnMessage(std::string_view message) override {
    const Welcome welcome = replication::ParseWelcome(message);
    if (welcome.verdict() == Welcome::ACCEPTED) Consider(welcome);
    OnClosed(absl::UnavailableError(Escape(welcome.reason())));
  }

  void Consider(const Welcome& welcome) {
    if (inquiry_.outcome.ok()) return;
    inquiry_.answered = true;
    const auto& members = welcome.membership().members();
    const auto self = std::ranges::find_if(members, [this](const Member& member) {
      return std::ranges::is_permutation(member.peer_urls(), inquiry_.own_urls);
    });
    if (self == members.end()) {
      inquiry_.outcome = absl::FailedPreconditionError(fmt::format(
          "cannot join: the cluster has no member at {}; run `watchkv member add` first",
          absl::StrJoin(inquiry_.own_urls, ",")));
    } else if (self->incarnation() != 0) {
      inquiry_.outcome =
          replication::Remedy(Welcome::LOST_DISK, self->id(), "the member at " + url_);
    } else {
      inquiry_.outcome = Founding{welcome.cluster_id(), self->id(), welcome.membership(), true};
      dialer_.loop.Stop();
    }
  }

  const replication::Dialer& dialer_;
  const std::string url_;
  Inquiry& inquiry_;
  std::unique_ptr<net::Link> link_;
  net::Timer retry_;
};

}  // namespace

Result<Founding> AskToJoin(const InitialCluster& cluster, net::TlsContext* tls) {
  if (cluster.founders.size() == 1) {
    return Invalid("--initial-cluster-state existing needs the others in --initial-cluster");
  }
  net::EventLoop loop;
  const replication::Dialer dialer{loop, tls};
  Inquiry inquiry{cluster.founders[cluster.self].peer_urls,
                  absl::UnavailableError("cannot join: no member in --initial-cluster answers")};
  std::list<Question> questions;
  for (const InitialCluster::Founder& other : cluster.founders) {
    if (&other == &cluster.founders[cluster.self]) continue;
    for (const std::string& url : other.peer_urls) questions.emplace_back(dialer, url, inquiry);
  }
  net::Timer deadline(loop);
  deadline.Start(kJoinPatience, [&loop] { loop.Stop(); });
  loop.Run();
  return inquiry.outcome;
}

}  // namespace watchkv::node
