#pragma once

#include <cstdint>

#include "net/call.h"
#include "net/event_loop.h"
#include "net/grpc_framing.h"
#include "net/http2_stream.h"

namespace watchkv::net {

class Http2Session;

// One HTTP/2 stream, spoken to as a gRPC call.
class GrpcCall final : public Call, public Http2Stream {
 public:
  GrpcCall(Http2Session& session, std::int32_t stream_id);

  void Send(std::string message) override;
  void Finish(const absl::Status& status) override;
  std::string_view metadata(std::string_view name) const override;
  std::string_view certificate_name() const override;
  std::string_view client_address() const override;
  bool open() const override { return session_ != nullptr && !finished_; }
  bool writable() const override;
  absl::Status CheckRoom() const override;
  absl::Status Keep(std::size_t bytes) override;
  void Release(std::size_t bytes) override;
  void PauseReading() override { paused_ = true; }
  void ResumeReading() override;

  void OnHeaders(const HeaderBlock& headers) override;
  void OnData(std::string_view data) override;
  void OnRequestEnd() override;
  ssize_t PlanOutput(std::size_t room, std::uint32_t& flags) override;
  bool MoveOutput(std::string& out, std::size_t count) override;
  void OnWritable() override;
  void Sweep() override;
  void OnDrain() override;
  void OnDisconnect() override { finished_ = true; }
  void Detach() override;

 private:
  void OnHeader(std::string_view name, std::string_view value);
  // Hands whole messages to the handler, and returns what is left.
  std::string_view Deliver(std::string_view input);
  void DeliverBuffered();
  void WakeOutput();
  void SubmitStatus();
  void Expire();

  Http2Session* session_;
  const std::int32_t stream_id_;
  std::unique_ptr<CallHandler> handler_;
  Timer deadline_;
  absl::InlinedVector<std::pair<std::string, std::string>, 1> metadata_;
  // The first thing wrong with the headers; later, what the call finished with.
  absl::Status status_;
  std::string input_;
  // Received while paused, and so not yet given back to the client's window.
  std::size_t withheld_bytes_ = 0;
  std::size_t kept_bytes_ = 0;
  MessageQueue output_;
  std::uint8_t silent_sweeps_ = 0;
  bool had_message_ = false;
  bool is_grpc_ = false;
  bool gzip_ = false;
  bool paused_ = false;
  bool delivering_ = false;
  bool request_ended_ = false;
  bool half_close_told_ = false;
  bool responding_ = false;
  bool output_deferred_ = false;
  bool finished_ = false;
};

}  // namespace watchkv::net
