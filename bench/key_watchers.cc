#include "bench/key_watchers.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "bench/connection.h"
#include "etcd/watch.pb.h"

namespace watchkv::bench {

class KeyWatchers::EtcdStream : public Call {
 public:
  explicit EtcdStream(KeyWatchers& owner)
      : Call(kWatchMethod, kStream),
        connection(owner.trial_.loop, owner.trial_.server.address()),
        owner_(owner) {}

  void Ask(const etcdserverpb::WatchRequest& request) {
    ++owner_.unconfirmed_;
    Send(request);
    if (!id_) id_ = connection.Start(*this);
    connection.Resume(*id_);
  }

  Connection connection;
  // By watch id, less one: zero would have the server choose.
  std::vector<Expectation> watchers;
  std::size_t running = 0;

 private:
  void OnReply(std::string_view reply) override {
    Parse(reply, response_);
    // etcd answers a create that it refuses as both created and canceled.
    if (std::cmp_greater(response_.watch_id(), watchers.size()) || response_.watch_id() < 1 ||
        !response_.cancel_reason().empty() || response_.compact_revision() != 0) {
      Fail("the server refused or ended a watch: {}", response_.ShortDebugString());
    }
    if (response_.created() || response_.canceled()) --owner_.unconfirmed_;
    for (const mvccpb::Event& event : response_.events()) {
      owner_.Check(watchers[response_.watch_id() - 1], event.kv());
    }
  }

  KeyWatchers& owner_;
  std::optional<std::int32_t> id_;
  etcdserverpb::WatchResponse response_;
};

class KeyWatchers::NativeCall : public Call {
 public:
  NativeCall(KeyWatchers& owner, Keys keys)
      : Call("/watchkv.v1.WatchKV/Watch", kStream), owner_(owner), watcher_{keys} {}

 private:
  void OnReply(std::string_view reply) override {
    v1::WatchResponse& response = owner_.native_response_;
    Parse(reply, response);
    if (response.type() == v1::WatchResponse::SYNCED) --owner_.unconfirmed_;
    for (const v1::Event& event : response.events()) owner_.Check(watcher_, event.kv());
  }

  KeyWatchers& owner_;
  Expectation watcher_;
};

KeyWatchers::KeyWatchers(Trial& trial, std::size_t connections) : trial_(trial) {
  while (streams_.size() < connections) streams_.push_back(std::make_unique<EtcdStream>(*this));
}

KeyWatchers::~KeyWatchers() = default;

void KeyWatchers::Add(Keys keys, std::int64_t start) {
  EtcdStream& stream = *streams_[added_++ % streams_.size()];
  stream.watchers.resize(++stream.running);
  stream.watchers.back() = {keys};
  etcdserverpb::WatchRequest request;
  auto& create = *request.mutable_create_request();
  create.set_watch_id(std::ssize(stream.watchers));
  create.set_start_revision(start);
  trial_.dataset.MakeKey(keys.first, *create.mutable_key());
  if (keys.end > keys.first + 1) trial_.dataset.MakeKey(keys.end, *create.mutable_range_end());
  stream.Ask(request);
}

void KeyWatchers::CancelLast() {
  EtcdStream& stream = *streams_[--added_ % streams_.size()];
  etcdserverpb::WatchRequest request;
  request.mutable_cancel_request()->set_watch_id(static_cast<std::int64_t>(stream.running--));
  stream.Ask(request);
}

void KeyWatchers::AddNative(Keys keys, const v1::Selector& selector, std::int64_t start) {
  v1::WatchRequest request;
  *request.add_selectors() = selector;
  request.set_start_revision(start);
  NativeCall& call = *calls_.emplace_back(std::make_unique<NativeCall>(*this, keys));
  call.Send(request);
  streams_[calls_.size() % streams_.size()]->connection.Start(call);
  ++unconfirmed_;
}

void KeyWatchers::Check(Expectation& watcher, const mvccpb::KeyValue& kv) {
  const Write write = trial_.dataset.Identify(kv.key(), kv.value());
  if (!watcher.keys.Contains(write.key) || kv.mod_revision() <= watcher.seen) {
    Fail("a watcher of key number {} received {} of revision {}, after {}", watcher.keys.first,
         kv.key(), kv.mod_revision(), watcher.seen);
  }
  watcher.seen = kv.mod_revision();
  trial_.ledger.Observe(write, watcher.seen);
  ++events_;
}

}  // namespace watchkv::bench
