#include "bench/watchers.h"

#include <google/protobuf/wire_format_lite.h>

#include "etcd/watch.pb.h"

namespace watchkv::bench {
namespace {

using etcdserverpb::WatchResponse;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr std::size_t kRecentEvents = 4096;

// Finds a WatchResponse's events without decoding them, which would cost more than the server spent
// on sending them. Returns the watch id.
std::uint64_t SplitEvents(std::string_view reply, std::vector<std::string_view>& events) {
  constexpr auto kIdTag = Wire::MakeTag(WatchResponse::kWatchIdFieldNumber, Wire::WIRETYPE_VARINT);
  constexpr auto kEventTag =
      Wire::MakeTag(WatchResponse::kEventsFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED);
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(reply.data()),
                                               static_cast<int>(reply.size()));
  std::uint64_t id = 0;
  events.clear();
  while (!input.ExpectAtEnd()) {
    const std::uint32_t tag = input.ReadTag();
    bool valid = false;
    if (tag == kEventTag) {
      int size = 0;
      valid = input.ReadVarintSizeAsInt(&size) && input.Skip(size);
      if (valid) events.push_back(reply.substr(input.CurrentPosition() - size, size));
    } else {
      valid = tag == kIdTag ? input.ReadVarint64(&id) : Wire::SkipField(&input, tag);
    }
    if (!valid) Fail("received a malformed WatchResponse");
  }
  return id;
}

}  // namespace

class Watchers::Stream : public Call {
 public:
  Stream(Watchers& owner, Connection::Window window)
      : Call(kWatchMethod, kStream),
        connection(owner.trial_.loop,
                   owner.trial_.server.address(owner.trial_.server.members() - 1), window),
        owner_(owner) {}

  Connection connection;
  // By watch id.
  std::vector<std::int64_t> next_revision;

 private:
  void OnReply(std::string_view reply) override {
    const std::uint64_t id = SplitEvents(reply, events_);
    if (events_.empty()) return OnNotice(reply);
    if (id >= created_) Fail("received an event for watch {}, which does not exist", id);
    if (next_revision[id] == kIdle) Fail("a watcher of unwritten keys received an event");
    for (const std::string_view event : events_) owner_.Receive(next_revision[id]++, event);
  }

  void OnNotice(std::string_view reply) {
    WatchResponse notice;
    Parse(reply, notice);
    if (notice.canceled()) Fail("the server canceled a watch: {}", notice.ShortDebugString());
    if (!notice.created()) return;
    if (created_ == next_revision.size() || std::cmp_not_equal(notice.watch_id(), created_)) {
      Fail("watch {} was confirmed out of turn", notice.watch_id());
    }
    ++created_;
    ++owner_.created_;
  }

  Watchers& owner_;
  std::size_t created_ = 0;
  std::vector<std::string_view> events_;
};

Watchers::Watchers(Trial& trial, std::size_t connections, Connection::Window window)
    : trial_(trial), recent_(kRecentEvents) {
  while (streams_.size() < connections) streams_.push_back(std::make_unique<Stream>(*this, window));
}

Watchers::~Watchers() = default;

void Watchers::Add(std::string_view prefix, std::int64_t start) {
  etcdserverpb::WatchRequest request;
  auto& create = *request.mutable_create_request();
  create.set_key(std::string(prefix));
  create.set_range_end(PrefixEnd(prefix));
  create.set_start_revision(start);
  Stream& stream = *streams_[added_++ % streams_.size()];
  stream.Send(request);
  stream.next_revision.push_back(start);
}

void Watchers::Attach() {
  for (const auto& stream : streams_) stream->connection.Start(*stream);
  trial_.loop.RunUntil([&] { return created_ == added_; });
}

void Watchers::Expect(std::size_t watcher, std::int64_t start) {
  streams_[watcher % streams_.size()]->next_revision[watcher / streams_.size()] = start;
}

Connection& Watchers::connection(std::size_t index) { return streams_[index]->connection; }

void Watchers::Receive(std::int64_t revision, std::string_view event) {
  CheckedEvent& checked = recent_[revision % kRecentEvents];
  if (checked.revision != revision || checked.bytes != event) {
    Parse(event, decoded_);
    const mvccpb::KeyValue& kv = decoded_.kv();
    if (decoded_.type() != mvccpb::Event::PUT || kv.mod_revision() != revision) {
      Fail("a watcher received a {} at revision {} in place of the put at {}",
           mvccpb::Event::EventType_Name(decoded_.type()), kv.mod_revision(), revision);
    }
    checked.write = trial_.dataset.Identify(kv.key(), kv.value());
    trial_.ledger.Observe(checked.write, revision);
    checked.revision = revision;
    checked.bytes = event;
  }
  ++events_;
  on_event(checked.write);
}

}  // namespace watchkv::bench
