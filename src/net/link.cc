#include "net/link.h"

#include "net/acceptor.h"
#include "net/link_end.h"

namespace watchkv::net {
namespace {

// The user's hold on a LinkEnd.
class OwnedLink final : public Link {
 public:
  explicit OwnedLink(std::shared_ptr<LinkEnd> end) : end_(std::move(end)) {}
  ~OwnedLink() override { end_->Abandon(); }

  void SetHandler(LinkHandler& handler) override { end_->SetHandler(handler); }
  void Send(std::string_view head, std::string_view tail) override { end_->Send(head, tail); }
  void Flush() override { end_->Flush(); }
  std::size_t unsent_bytes() const override { return end_->unsent_bytes(); }
  std::uint64_t received_bytes() const override { return end_->received_bytes(); }
  void SetMaxMessageBytes(std::size_t bytes) override { end_->SetMaxMessageBytes(bytes); }
  void PauseReading() override { end_->PauseReading(); }
  void ResumeReading() override { end_->ResumeReading(); }
  void CloseWhenSent() override { end_->CloseWhenSent(); }
  const std::string& remote_address() const override { return end_->remote_address(); }

 private:
  const std::shared_ptr<LinkEnd> end_;
};

}  // namespace

std::unique_ptr<Link> Dial(EventLoop& loop, const Url& url, TlsContext* tls, LinkHandler& handler) {
  const auto end = std::make_shared<LinkEnd>(loop, url.tls ? tls : nullptr);
  end->SetHandler(handler);
  end->Dial(url);
  return std::make_unique<OwnedLink>(end);
}

Result<std::unique_ptr<LinkListener>> LinkListener::Listen(EventLoop& loop, const Url& url,
                                                           TlsContext* tls) {
  if (url.tls && !(tls && tls->options().has_certificate())) {
    return Invalid("cannot listen on " + url.ToString() + " without a certificate");
  }
  WATCHKV_ASSIGN_OR_RETURN(auto acceptor, Acceptor::Open(loop, url));
  return std::make_unique<LinkListener>(loop, std::move(acceptor), url.tls ? tls : nullptr);
}

LinkListener::~LinkListener() { acceptor_->Close(); }

const Url& LinkListener::url() const { return acceptor_->url(); }

void LinkListener::Start(absl::AnyInvocable<void(std::unique_ptr<Link>)> on_link) {
  acceptor_->Start([this]() -> EventLoop& { return loop_; },
                   [this, on_link = std::move(on_link)](Socket socket) mutable {
                     const auto end = std::make_shared<LinkEnd>(loop_, tls_);
                     end->Accept(std::move(socket));
                     on_link(std::make_unique<OwnedLink>(end));
                   });
}

}  // namespace watchkv::net
