#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <limits>

#include "client/intervals.h"
#include "client/wire.h"

namespace watchkv::inline client {
namespace {

namespace pb = etcdserverpb;
using Requests = google::protobuf::RepeatedPtrField<pb::RequestOp>;

// Calls `add` for a new message per interval, and aims that message at the interval.
template <typename Add>
absl::Status AddPerInterval(const Selector& keys, const Add& add, bool descending = false) {
  absl::StatusOr<std::vector<Interval>> intervals = ToIntervals(keys);
  if (!intervals.ok()) return intervals.status();
  if (descending) std::ranges::reverse(*intervals);
  for (Interval& interval : *intervals) {
    auto* message = add();
    message->set_key(std::move(interval.key));
    message->set_range_end(std::move(interval.end));
  }
  return absl::OkStatus();
}

pb::Compare::CompareResult ToWire(Compare::Relation relation) {
  switch (relation) {
    case Compare::Relation::kNotEqual:
      return pb::Compare::NOT_EQUAL;
    case Compare::Relation::kLess:
      return pb::Compare::LESS;
    case Compare::Relation::kGreater:
      return pb::Compare::GREATER;
    case Compare::Relation::kEqual:
      break;
  }
  return pb::Compare::EQUAL;
}

void Fill(const Compare& condition, pb::Compare& compare) {
  compare.set_result(ToWire(condition.relation));
  switch (condition.field) {
    case Compare::Field::kValue:
      compare.set_target(pb::Compare::VALUE);
      compare.set_value(std::get<std::string>(condition.operand));
      break;
    case Compare::Field::kVersion:
      compare.set_target(pb::Compare::VERSION);
      compare.set_version(std::get<std::int64_t>(condition.operand));
      break;
    case Compare::Field::kCreateRevision:
      compare.set_target(pb::Compare::CREATE);
      compare.set_create_revision(std::get<std::int64_t>(condition.operand));
      break;
    case Compare::Field::kLease:
      compare.set_target(pb::Compare::LEASE);
      compare.set_lease(std::get<std::int64_t>(condition.operand));
      break;
    case Compare::Field::kModRevision:
      compare.set_target(pb::Compare::MOD);
      compare.set_mod_revision(std::get<std::int64_t>(condition.operand));
      break;
  }
}

void Fill(const Selector& selector, v1::Selector& wire) {
  switch (selector.kind) {
    case Selector::Kind::kKey:
      wire.set_key(selector.key);
      break;
    case Selector::Kind::kTree:
      wire.mutable_tree()->set_path(selector.key);
      if (selector.depth) wire.mutable_tree()->set_depth(*selector.depth);
      break;
    case Selector::Kind::kGlob:
      wire.set_glob(selector.key);
      break;
    case Selector::Kind::kPrefix:
      wire.set_prefix(selector.key);
      break;
    case Selector::Kind::kRange:
      wire.mutable_range()->set_begin(selector.key);
      wire.mutable_range()->set_end(selector.end);
      break;
  }
}

absl::Status Append(const Op::RangeOp& op, Requests& requests) {
  const auto add = [&] {
    pb::RangeRequest* range = requests.Add()->mutable_request_range();
    range->set_revision(op.options.revision);
    range->set_limit(op.options.limit);
    range->set_keys_only(op.options.keys_only);
    range->set_count_only(op.options.count_only);
    if (op.options.descending) range->set_sort_order(pb::RangeRequest::DESCEND);
    return range;
  };
  return AddPerInterval(op.keys, add, op.options.descending);
}

absl::Status Append(const Op::PutOp& op, Requests& requests) {
  pb::PutRequest* put = requests.Add()->mutable_request_put();
  put->set_key(op.key);
  put->set_value(op.value);
  put->set_lease(op.options.lease);
  put->set_prev_kv(op.options.previous);
  return ToIntervals(Selector::Key(op.key)).status();
}

absl::Status Append(const Op::DeleteOp& op, Requests& requests) {
  return AddPerInterval(op.keys, [&] {
    pb::DeleteRangeRequest* deletion = requests.Add()->mutable_request_delete_range();
    deletion->set_prev_kv(op.options.previous);
    return deletion;
  });
}

absl::Status Append(const Txn& nested, Requests& requests) {
  return Encode(nested, *requests.Add()->mutable_request_txn());
}

}  // namespace

void Encode(const Selectors& selectors, google::protobuf::RepeatedPtrField<v1::Selector>& wire) {
  for (const Selector& selector : selectors.all) Fill(selector, *wire.Add());
}

std::uint32_t Encode(std::chrono::milliseconds duration) {
  return std::clamp<std::int64_t>(duration.count(), 0, std::numeric_limits<std::uint32_t>::max());
}

std::string EncodeText(const std::string& bytes) {
  return boost::locale::conv::utf_to_utf<char>(bytes);
}

absl::Status Encode(const Txn& txn, pb::TxnRequest& request) {
  absl::Status status;
  for (const Compare& condition : txn.conditions()) {
    status.Update(AddPerInterval(condition.keys, [&] {
      pb::Compare* compare = request.add_compare();
      Fill(condition, *compare);
      return compare;
    }));
  }
  for (const bool succeeded : {true, false}) {
    Requests& requests = succeeded ? *request.mutable_success() : *request.mutable_failure();
    for (const Op& op : txn.branch(succeeded)) {
      status.Update(std::visit([&](const auto& step) { return Append(step, requests); }, op.step));
    }
  }
  return status;
}

}  // namespace watchkv::inline client
