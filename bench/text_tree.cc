#include "bench/text_tree.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "bench/load.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {
namespace {

constexpr std::uint32_t kTextKeysPerTxn = 100;

class TextTxns : public Load {
 public:
  // One at a time, so that the history is in key order too.
  TextTxns(Trial& trial, const TextTree& tree)
      : Load(trial, kTxnMethod, {.in_flight = 1, .connections = 1}), tree_(tree) {}

 private:
  const Message& MakeRequest(std::size_t) override {
    request_.Clear();
    for (const auto end = std::min(next_ + kTextKeysPerTxn, tree_.size()); next_ < end; ++next_) {
      etcdserverpb::PutRequest& put = *request_.add_success()->mutable_request_put();
      put.set_key(tree_.Key(next_));
      put.set_value(tree_.Value(next_));
    }
    return request_;
  }

  // Whoever reads the tree checks it.
  void CheckReply(std::size_t, std::string_view) override {}

  const TextTree& tree_;
  std::uint32_t next_ = 0;
  etcdserverpb::TxnRequest request_;
};

}  // namespace

TextTree::TextTree(Trial& trial) : trial_(trial) {
  TextTxns(trial, *this).Run((size() + kTextKeysPerTxn - 1) / kTextKeysPerTxn);
  trial.Settle();
}

std::string TextTree::Key(std::uint32_t number) const {
  std::string key;
  trial_.dataset.MakeKey(number, key);
  return key;
}

std::string TextTree::Value(std::uint32_t number) const {
  std::string bytes;
  trial_.dataset.MakeValue({.key = number}, bytes);
  return absl::BytesToHexString(bytes);
}

void TextTree::Check(std::uint32_t number, std::string_view key, std::string_view value) const {
  if (key != Key(number) || value != Value(number)) {
    Fail("read {:.100} in place of key number {} and its value", key, number);
  }
}

void TextTree::CheckJson(std::uint32_t number, std::string_view line) const {
  const std::string fields = fmt::format(R"("key":"{}","value":"{}",)", Key(number), Value(number));
  if (line.find(fields) == line.npos) {
    Fail("read {:.100} in place of key number {} and its value", line, number);
  }
}

void TextTree::CheckCount(std::int64_t count) const {
  if (count != size()) Fail("got {} keys of {}", count, size());
}

}  // namespace watchkv::bench
