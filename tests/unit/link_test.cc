#include "net/link.h"

#include <gtest/gtest.h>

#include <fstream>
#include <functional>
#include <random>

#include "net/link_framing.h"
#include "net/self_signed.h"
#include "scratch_folder.h"

namespace watchkv::net {
namespace {

using namespace std::chrono_literals;

TEST(LinkFraming, AnyCutsGiveTheSameMessages) {
  std::mt19937 random(1);
  std::vector<std::string> sent;
  std::string stream;
  for (int i = 0; i < 500; ++i) {
    sent.emplace_back(random() % 40, static_cast<char>(i));
    const std::string_view whole = sent.back();
    AppendLinkMessage(stream, whole.substr(0, whole.size() / 2), whole.substr(whole.size() / 2));
  }
  LinkDecoder decoder;
  std::vector<std::string> got;
  for (std::string_view rest = stream; !rest.empty();) {
    std::string_view piece = rest.substr(0, random() % 60);
    rest.remove_prefix(piece.size());
    while (const auto message = decoder.Next(piece, 39).value()) got.emplace_back(*message);
  }
  EXPECT_EQ(got, sent);
}

struct LinkSide : LinkHandler {
  void OnMessage(std::string_view message) override {
    got.emplace_back(message);
    if (after_message) after_message();
  }
  void OnDrained() override { ++drains; }
  void OnClosed(const absl::Status& why) override {
    EXPECT_FALSE(closed);
    closed = why;
    link.reset();
  }
  bool ClosedFor(std::string_view words) const {
    return closed && std::string(closed->message()).find(words) != std::string::npos;
  }

  std::unique_ptr<Link> link;
  std::vector<std::string> got;
  std::function<void()> after_message;
  std::optional<absl::Status> closed;
  int drains = 0;
};

class LinkTest : public testing::TestWithParam<bool> {
 protected:
  // A certificate that trusts only itself.
  TlsContext& Certify(const std::vector<std::string>& hosts, TlsOptions options = {}) {
    const std::string stem = folder_.path() / std::to_string(contexts_.size());
    const auto [key, certificate] = MakeSelfSigned(hosts, 1).value();
    std::ofstream(options.key_file = stem + ".key") << key;
    std::ofstream(options.cert_file = stem + ".crt") << certificate;
    if (!options.auto_tls) options.trusted_ca_file = options.cert_file;
    EXPECT_TRUE(contexts_.emplace_back(std::make_unique<TlsContext>(options))->Load().ok());
    return *contexts_.back();
  }

  void Connect(TlsContext* listening, TlsContext* dialling, const char* host = "127.0.0.1") {
    listener_ = LinkListener::Listen(loop_, {"127.0.0.1", 0, "", !!listening}, listening).value();
    listener_->Start([this](std::unique_ptr<Link> link) {
      server_.link = std::move(link);
      server_.link->SetHandler(server_);
    });
    client_.link = Dial(loop_, {host, listener_->url().port, "", !!dialling}, dialling, client_);
  }

  void Connect() {
    TlsContext* tls = GetParam() ? &Certify({"127.0.0.1"}) : nullptr;
    Connect(tls, tls);
  }

  // Takes each step once the one before it has returned true.
  void Run(const std::vector<std::function<bool()>>& steps) {
    std::size_t next = 0;
    Timer poll(loop_);
    Timer deadline(loop_);
    const std::function<void()> check = [&] {
      while (next < steps.size() && steps[next]()) ++next;
      next == steps.size() ? loop_.Stop() : poll.Start(1ms, check);
    };
    deadline.Start(60s, [this] { loop_.Stop(); });
    loop_.Post(check);
    loop_.Run();
    ASSERT_EQ(next, steps.size());
  }

  void RunUntilBothClose() {
    client_.link->Send("secret");
    Run({[this] { return client_.closed && server_.closed; }});
    EXPECT_TRUE(server_.got.empty());
  }

  ScratchFolder folder_;
  std::vector<std::unique_ptr<TlsContext>> contexts_;
  EventLoop loop_;
  std::unique_ptr<LinkListener> listener_;
  LinkSide client_;
  LinkSide server_;
};

TEST_P(LinkTest, BothSidesSendMoreThanTheKernelHoldsAtOnce) {
  Connect();
  const std::string large(20 << 20, 'x');
  client_.link->Send("early", " bird");
  Run({[&] { return server_.got.size() == 1 && client_.drains == 1; },
       [&] {
         for (LinkSide* side : {&client_, &server_}) {
           side->link->SetMaxMessageBytes(large.size());
           side->link->Send(large);
           side->link->Send("");
           side->link->Flush();
           EXPECT_GT(side->link->unsent_bytes(), 0);
           EXPECT_LT(side->link->unsent_bytes(), large.size());
         }
         return true;
       },
       [&] { return server_.got.size() == 3 && client_.got.size() == 2 && client_.drains == 2; }});
  EXPECT_TRUE(server_.got == (std::vector<std::string>{"early bird", large, ""}));
  EXPECT_TRUE(client_.got == (std::vector<std::string>{large, ""}));
}

TEST_P(LinkTest, APauseHoldsMessagesAndTheEndBehindThem) {
  Connect();
  server_.after_message = [this] { server_.link->PauseReading(); };
  for (const char* message : {"a", "b", "c"}) client_.link->Send(message);
  client_.link->CloseWhenSent();
  std::vector<std::function<bool()>> steps;
  for (std::size_t count = 1; count <= 3; ++count) {
    steps.emplace_back([this, count] {
      if (server_.got.size() != count) return false;
      if (server_.link) server_.link->ResumeReading();
      return true;
    });
  }
  steps.emplace_back([this] { return client_.closed && server_.closed; });
  Run(steps);
  EXPECT_EQ(client_.closed, absl::OkStatus());
  EXPECT_TRUE(server_.ClosedFor("closed by the other side"));
}

TEST_P(LinkTest, MayBeDestroyedInItsCallback) {
  Connect();
  server_.after_message = [this] { server_.link.reset(); };
  for (const char* message : {"a", "b"}) client_.link->Send(message);
  Run({[this] { return client_.closed.has_value(); }});
  EXPECT_EQ(server_.got, std::vector<std::string>{"a"});
  EXPECT_FALSE(server_.closed);
}

TEST_P(LinkTest, AMessageOverTheLimitCloses) {
  Connect();
  client_.link->Send(std::string(Link::kFirstMaxMessageBytes + 1, 'x'));
  RunUntilBothClose();
  EXPECT_TRUE(server_.ClosedFor("over the limit of 65536"));
}

INSTANTIATE_TEST_SUITE_P(PlainAndTls, LinkTest, testing::Bool());

TEST_F(LinkTest, TheServersNameIsVerified) {
  TlsContext& tls = Certify({"127.0.0.1"});
  Connect(&tls, &tls, "localhost");
  RunUntilBothClose();
  EXPECT_TRUE(client_.ClosedFor("hostname mismatch")) << *client_.closed;
}

TEST_F(LinkTest, AStrangerIsRefusedAndToldSo) {
  Connect(&Certify({"127.0.0.1"}), &Certify({"127.0.0.1"}, {.auto_tls = true}));
  RunUntilBothClose();
  EXPECT_TRUE(server_.ClosedFor("refusing the certificate")) << *server_.closed;
  EXPECT_TRUE(client_.ClosedFor("refused by the other side")) << *client_.closed;
}

TEST_F(LinkTest, ACallersCertificateMustNameItsAddress) {
  TlsOptions trusting = Certify({"127.0.0.2"}).options();
  TlsContext& listening = *contexts_.back();
  trusting.auto_tls = true;
  TlsContext& dialling = *contexts_.emplace_back(std::make_unique<TlsContext>(trusting));
  ASSERT_TRUE(dialling.Load().ok());
  Connect(&listening, &dialling);
  RunUntilBothClose();
  EXPECT_TRUE(server_.ClosedFor("does not name the address 127.0.0.1")) << *server_.closed;
}

TEST_F(LinkTest, ANameThatResolvesToTheAddressSuffices) {
  TlsContext& tls = Certify({"localhost"});
  Connect(&tls, &tls, "localhost");
  client_.link->Send("hello");
  Run({[this] { return !server_.got.empty(); }});
}

TEST_F(LinkTest, TlsToAPlainPortIsNamed) {
  Connect(nullptr, &Certify({"127.0.0.1"}));
  RunUntilBothClose();
  EXPECT_TRUE(server_.ClosedFor("seems to speak TLS")) << *server_.closed;
}

TEST_F(LinkTest, AFailedDialSaysWhy) {
  const Url nobody{.socket_path = folder_.path() / "nobody"};
  client_.link = Dial(loop_, nobody, nullptr, client_);
  Run({[this] { return client_.ClosedFor("No such file"); }});
}

}  // namespace
}  // namespace watchkv::net
