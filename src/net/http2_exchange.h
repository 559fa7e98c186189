#pragma once

#include "net/exchange.h"
#include "net/http2_session.h"

namespace watchkv::net {

// One HTTP/2 stream that is not gRPC, spoken to as an Exchange.
class Http2Exchange final : public Http2Stream {
 public:
  Http2Exchange(Http2Session& session, std::int32_t stream_id)
      : session_(session), stream_id_(stream_id) {}

  void OnHeaders(const HeaderBlock& headers) override;
  void OnData(std::string_view data) override;
  void OnRequestEnd() override;
  ssize_t PlanOutput(std::size_t room, std::uint32_t& flags) override;
  bool MoveOutput(std::string& out, std::size_t count) override {
    return exchange_->MoveOutput(out, count);
  }
  void OnWritable() override;
  void Sweep() override { exchange_->Sweep(); }
  void OnDrain() override;
  void Detach() override { exchange_->Detach(); }

 private:
  void OnChange();
  void SubmitHead();

  Http2Session& session_;
  const std::int32_t stream_id_;
  std::shared_ptr<Exchange> exchange_;
  // Received, and not yet given back to the client's window.
  std::size_t withheld_bytes_ = 0;
  std::size_t dropped_bytes_ = 0;
  bool head_submitted_ = false;
  bool output_deferred_ = false;
};

}  // namespace watchkv::net
