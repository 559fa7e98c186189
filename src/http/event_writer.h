#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::http {

// Where an event stream goes on. A watch has a cursor only for each message, and a stream can be
// cut after any event, so an id also counts the events past its cursor that the client has had.
struct EventId {
  static Result<EventId> Parse(std::string_view text);
  std::string ToString() const;

  v1::Cursor cursor;
  // All are of the cursor's revision.
  std::uint64_t seen = 0;
};

// Puts one watch's responses, in order, into Server-Sent Events.
class EventWriter {
 public:
  EventWriter(const v1::WatchRequest& request, std::uint64_t seen);

  std::string Write(const v1::WatchResponse& response);

 private:
  void WriteChanges(const v1::WatchResponse& response, std::string& out);
  std::string DataOf(const v1::Event& event) const;
  EventId IdAt(const v1::Cursor& cursor) const;

  const bool with_values_;
  const bool latest_;
  // That of the response before.
  v1::Cursor cursor_;
  // The client has had this many more of the events of this revision.
  const std::int64_t repeated_revision_;
  std::uint64_t repeats_left_;
  bool in_batch_ = false;
};

}  // namespace watchkv::http
