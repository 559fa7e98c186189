#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bench/trial.h"
#include "etcd/mvcc.pb.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::bench {

// Watchers that each select a few of the dataset's keys, dealt in turn to connections. Every event
// must be a put that was made, to one of its watcher's keys, and newer than the one before.
class KeyWatchers {
 public:
  // The numbers from `first` up to `end`, at that step.
  struct Keys {
    static Keys Only(std::uint32_t key) { return {key, key + 1}; }
    bool Contains(std::uint32_t key) const {
      return key >= first && key < end && (key - first) % step == 0;
    }

    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::uint32_t step = 1;
  };

  KeyWatchers(Trial& trial, std::size_t connections);
  ~KeyWatchers();

  // On etcd's service, with one stream to a connection. The keys' step must be 1.
  void Add(Keys keys, std::int64_t start = 0);
  // Cancels the newest that Add has made.
  void CancelLast();
  // On watchkv.v1, as a call of its own.
  void AddNative(Keys keys, const v1::Selector& selector, std::int64_t start = 0);

  // Whether the server has confirmed all that was asked.
  bool confirmed() const { return unconfirmed_ == 0; }
  // The total over all watchers.
  std::int64_t events() const { return events_; }

 private:
  struct Expectation {
    Keys keys;
    std::int64_t seen = 0;
  };
  class EtcdStream;
  class NativeCall;

  void Check(Expectation& watcher, const mvccpb::KeyValue& kv);

  Trial& trial_;
  std::vector<std::unique_ptr<NativeCall>> calls_;
  std::vector<std::unique_ptr<EtcdStream>> streams_;
  std::size_t added_ = 0;
  std::int64_t unconfirmed_ = 0;
  std::int64_t events_ = 0;
  v1::WatchResponse native_response_;
};

}  // namespace watchkv::bench
