#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bench/event_loop.h"
#include "bench/system.h"
#include "bench/tls.h"

namespace watchkv::bench {

// Where a member is, and what gets a client in.
struct Address {
  const Port& port;
  // Null for no TLS.
  const Certificate* certificate;
  // Empty for no login.
  std::string token;
};

// A socket to the server, driven by the loop. A subclass speaks the protocol.
class Channel {
 public:
  Channel(EventLoop& loop, const Address& address);
  Channel(const Channel&) = delete;
  virtual ~Channel();

  // A channel that does not read grants the server no more HTTP/2 window either.
  void SetReading(bool reading);

  // The rest is for EventLoop.
  void ScheduleWrite();
  void Write();
  void Read(std::span<std::uint8_t> buffer);

 protected:
  std::string output_;

 private:
  virtual void Receive(std::string_view bytes) = 0;
  // For a protocol that holds output of its own: appends some to `output_`.
  virtual void FillOutput() {}
  virtual bool HoldsOutput() const { return false; }

  void UpdateInterest();

  EventLoop& loop_;
  Descriptor socket_;
  std::optional<TlsSession> tls_;
  // With TLS, what has been encrypted and not yet sent.
  std::string sealed_;
  bool write_scheduled_ = false;
  bool reading_ = true;
  std::uint32_t interest_;
};

}  // namespace watchkv::bench
