#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bench/load.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {

// Enters a new write to `key` in the ledger, and fills `request` with it.
Write MakePut(Trial& trial, std::uint32_t key, etcdserverpb::PutRequest& request);
// Fails unless `kv` is what was written to `key` at `revision`.
void CheckVersion(Trial& trial, std::uint32_t key, std::int64_t revision,
                  const mvccpb::KeyValue& kv);
// Fails unless `kv` is the newest write to `key`. No write may be in flight.
void CheckNewest(Trial& trial, std::uint32_t key, const mvccpb::KeyValue& kv);
// Fails unless `page` has the size, `count` and `more` that suit a range of `remaining` keys.
void CheckPageSize(const etcdserverpb::RangeResponse& page, std::int64_t limit,
                   std::int64_t remaining);

// Fails unless `reply` is of a transaction whose compare held, and whose one put made `write`.
void CheckTxnPut(Trial& trial, Write write, const etcdserverpb::TxnResponse& reply);
// Fails unless the store has `kv` as it is now.
void CheckCurrent(Trial& trial, const mvccpb::KeyValue& kv);

class Puts : public Load {
 public:
  Puts(Trial& trial, Shape shape);

  // Called once for each put, just before it is sent. Random unless replaced.
  std::function<std::uint32_t()> choose_key;
  // Called with each put's revision when it returns.
  std::function<void(std::int64_t)> on_reply = [](std::int64_t) {};

 private:
  const Message& MakeRequest(std::size_t slot) override;
  void CheckReply(std::size_t slot, std::string_view reply) override;

  std::vector<Write> writes_;
  etcdserverpb::PutRequest request_;
  etcdserverpb::PutResponse reply_;
};

// Linearizable reads, each of which must see every write that was acknowledged before it was sent.
class Reads : public Load {
 protected:
  Reads(Trial& trial, Shape shape) : Load(trial, kRangeMethod, shape), asked_(shape.in_flight) {}

  // Fails unless `kv` is what `key` held at the reply's revision.
  void CheckAsOfReply(std::uint32_t key, const mvccpb::KeyValue& kv);

  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;

 private:
  struct Asked {
    std::uint32_t key = 0;
    std::int64_t acknowledged = 0;
  };

  virtual std::uint32_t ChooseFirstKey() = 0;
  virtual void CheckKeys(std::uint32_t first_key) = 0;

  const Message& MakeRequest(std::size_t slot) final;
  void CheckReply(std::size_t slot, std::string_view reply) final;

  std::vector<Asked> asked_;
};

// Of random keys, written or not. None may get its first write meanwhile.
class Gets : public Reads {
 public:
  Gets(Trial& trial, Shape shape) : Reads(trial, shape) {}

 private:
  std::uint32_t ChooseFirstKey() override;
  void CheckKeys(std::uint32_t key) override;
};

// Random pages of a full store. A page's count covers all keys from there to the end.
class Pages : public Reads {
 public:
  Pages(Trial& trial, Shape shape, std::uint32_t page_keys);

 private:
  std::uint32_t ChooseFirstKey() override;
  void CheckKeys(std::uint32_t key) override;

  std::uint32_t page_keys_;
};

// Puts once every key that `skip` does not name, in an order unrelated to the keys' own.
void Fill(Trial& trial, bool (*skip)(std::uint32_t key) = nullptr);
// Checks the store's totals and a sample of its keys against the ledger.
void ReadBack(Trial& trial);

}  // namespace watchkv::bench
