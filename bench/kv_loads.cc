#include "bench/kv_loads.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace watchkv::bench {

Write MakePut(Trial& trial, std::uint32_t key, etcdserverpb::PutRequest& request) {
  const Write write = trial.ledger.Begin(key);
  trial.dataset.MakeKey(key, *request.mutable_key());
  trial.dataset.MakeValue(write, *request.mutable_value());
  return write;
}

void CheckVersion(Trial& trial, std::uint32_t key, std::int64_t revision,
                  const mvccpb::KeyValue& kv) {
  const Write write = trial.dataset.Identify(kv.key(), kv.value());
  if (write.key != key) Fail("read {} in place of key number {}", kv.key(), key);
  if (kv.mod_revision() != revision) {
    Fail("read {} of revision {}, not {}", kv.key(), kv.mod_revision(), revision);
  }
  trial.ledger.Observe(write, kv.mod_revision());
}

void CheckNewest(Trial& trial, std::uint32_t key, const mvccpb::KeyValue& kv) {
  CheckVersion(trial, key, trial.ledger.newest_revision(key), kv);
}

void CheckPageSize(const etcdserverpb::RangeResponse& page, std::int64_t limit,
                   std::int64_t remaining) {
  if (page.kvs_size() != std::min(limit, remaining) || page.count() != remaining ||
      page.more() != (remaining > limit)) {
    Fail("a page of {} out of {} keys has {}, with count={} and more={}", limit, remaining,
         page.kvs_size(), page.count(), page.more());
  }
}

void CheckTxnPut(Trial& trial, Write write, const etcdserverpb::TxnResponse& reply) {
  if (!reply.succeeded() || reply.responses_size() != 1 || !reply.responses(0).has_response_put()) {
    Fail("a transaction with a true compare did not put key number {}", write.key);
  }
  trial.ledger.Acknowledge(write, reply.header().revision());
}

void CheckCurrent(Trial& trial, const mvccpb::KeyValue& kv) {
  etcdserverpb::RangeRequest request;
  request.set_key(kv.key());
  etcdserverpb::RangeResponse reply;
  trial.Invoke(kRangeMethod, request, reply);
  if (reply.kvs_size() != 1 || reply.kvs(0).SerializeAsString() != kv.SerializeAsString()) {
    Fail("a watcher has {} of revision {}, and the store does not", kv.key(), kv.mod_revision());
  }
}

Puts::Puts(Trial& trial, Shape shape)
    : Load(trial, kPutMethod, shape),
      choose_key([&dataset = trial.dataset] { return dataset.RandomBelow(dataset.keys()); }),
      writes_(shape.in_flight) {}

const Message& Puts::MakeRequest(std::size_t slot) {
  writes_[slot] = MakePut(trial_, choose_key(), request_);
  return request_;
}

void Puts::CheckReply(std::size_t slot, std::string_view reply) {
  Parse(reply, reply_);
  trial_.ledger.Acknowledge(writes_[slot], reply_.header().revision());
  on_reply(reply_.header().revision());
}

const Message& Reads::MakeRequest(std::size_t slot) {
  asked_[slot] = {ChooseFirstKey(), trial_.ledger.acknowledged_revision()};
  trial_.dataset.MakeKey(asked_[slot].key, *request_.mutable_key());
  return request_;
}

void Reads::CheckReply(std::size_t slot, std::string_view reply) {
  Parse(reply, reply_);
  if (reply_.header().revision() < asked_[slot].acknowledged) {
    Fail("read revision {} after {} was acknowledged", reply_.header().revision(),
         asked_[slot].acknowledged);
  }
  CheckKeys(asked_[slot].key);
}

void Reads::CheckAsOfReply(std::uint32_t key, const mvccpb::KeyValue& kv) {
  const std::int64_t newest = trial_.ledger.newest_revision(key);
  // A write that is later than the read, or not yet acknowledged, leaves its revision open.
  const bool open = newest > reply_.header().revision() || newest < kv.mod_revision();
  CheckVersion(trial_, key, open ? kv.mod_revision() : newest, kv);
}

std::uint32_t Gets::ChooseFirstKey() { return trial_.dataset.RandomBelow(trial_.dataset.keys()); }

void Gets::CheckKeys(std::uint32_t key) {
  const int expected = trial_.ledger.newest_revision(key) == 0 ? 0 : 1;
  if (reply_.kvs_size() != expected || reply_.count() != expected) {
    Fail("a get of key number {} gave {} keys and the count {}, not {}", key, reply_.kvs_size(),
         reply_.count(), expected);
  }
  if (expected == 1) CheckAsOfReply(key, reply_.kvs(0));
}

Pages::Pages(Trial& trial, Shape shape, std::uint32_t page_keys)
    : Reads(trial, shape), page_keys_(page_keys) {
  request_.set_range_end(PrefixEnd(Dataset::kPrefix));
  request_.set_limit(page_keys_);
}

std::uint32_t Pages::ChooseFirstKey() {
  return trial_.dataset.RandomBelow(trial_.dataset.keys() / page_keys_) * page_keys_;
}

void Pages::CheckKeys(std::uint32_t key) {
  CheckPageSize(reply_, page_keys_, trial_.dataset.keys() - key);
  for (const mvccpb::KeyValue& kv : reply_.kvs()) CheckAsOfReply(key++, kv);
}

void Fill(Trial& trial, bool (*skip)(std::uint32_t key)) {
  std::vector<std::uint32_t> order(trial.dataset.keys());
  std::iota(order.begin(), order.end(), 0);
  if (skip != nullptr) std::erase_if(order, skip);
  std::ranges::shuffle(order, std::mt19937_64(trial.settings.seed));
  Puts puts(trial, kBusy);
  puts.choose_key = [next = order.begin()]() mutable { return *next++; };
  puts.Run(std::ssize(order));
}

void ReadBack(Trial& trial) {
  trial.CheckTotals();
  Gets(trial, kBusy).Run(5000);
}

}  // namespace watchkv::bench
