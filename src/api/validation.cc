#include "api/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/key_range.h"

namespace watchkv::api {
namespace {

using etcdserverpb::RangeRequest;
using etcdserverpb::RequestOp;
using etcdserverpb::TxnRequest;
using Branch = google::protobuf::RepeatedPtrField<RequestOp>;

absl::Status RequireKey(std::string_view key) {
  return key.empty() ? Refuse(Refusal::kEmptyKey) : absl::OkStatus();
}

// A nested transaction gets what its parent's longest list leaves of the allowance.
absl::Status ValidateParts(const TxnRequest& request, int allowance) {
  allowance -= std::max({request.compare_size(), request.success_size(), request.failure_size()});
  if (allowance < 0) return Refuse(Refusal::kTooManyOperations);
  for (const auto& compare : request.compare()) WATCHKV_RETURN_IF_ERROR(RequireKey(compare.key()));
  const auto validate = [allowance](const RequestOp& op) {
    if (op.has_request_range()) return Validate(op.request_range());
    if (op.has_request_put()) return Validate(op.request_put());
    if (op.has_request_delete_range()) return Validate(op.request_delete_range());
    if (op.has_request_txn()) return ValidateParts(op.request_txn(), allowance);
    return Refuse(Refusal::kKeyNotFound);
  };
  for (const RequestOp& op : request.success()) WATCHKV_RETURN_IF_ERROR(validate(op));
  for (const RequestOp& op : request.failure()) WATCHKV_RETURN_IF_ERROR(validate(op));
  return absl::OkStatus();
}

// What an operation may write, whichever way its comparisons go.
struct Footprint {
  std::vector<std::string_view> puts;
  std::vector<KeyRange> deletes;
};

void AddFootprint(const RequestOp& op, Footprint& footprint) {
  if (op.has_request_put()) footprint.puts.push_back(op.request_put().key());
  if (op.has_request_delete_range()) {
    const auto& range = op.request_delete_range();
    footprint.deletes.push_back(RangeOf(range));
  }
  for (const RequestOp& inner : op.request_txn().success()) AddFootprint(inner, footprint);
  for (const RequestOp& inner : op.request_txn().failure()) AddFootprint(inner, footprint);
}

// Whether one operation may put a key that another puts or deletes.
bool Overlaps(const Branch& branch) {
  if (branch.size() < 2) return false;
  using KeyAndOperation = std::pair<std::string_view, int>;
  std::vector<KeyAndOperation> puts;
  std::vector<std::vector<KeyRange>> deletes;
  for (int op = 0; op < branch.size(); ++op) {
    Footprint footprint;
    AddFootprint(branch[op], footprint);
    for (const std::string_view key : footprint.puts) puts.emplace_back(key, op);
    deletes.push_back(MergeRanges(std::move(footprint.deletes)));
  }
  std::ranges::sort(puts);
  const auto clash = [](const KeyAndOperation& a, const KeyAndOperation& b) {
    return a.first == b.first && a.second != b.second;
  };
  if (std::ranges::adjacent_find(puts, clash) != puts.end()) return true;
  for (int op = 0; op < branch.size(); ++op) {
    for (const KeyRange& range : deletes[op]) {
      auto put = std::ranges::lower_bound(puts, range.begin, {}, &KeyAndOperation::first);
      for (; put != puts.end() && range.EndsAfter(put->first); ++put) {
        if (put->second != op) return true;
      }
    }
  }
  return false;
}

bool MayChangeAKeyTwice(const TxnRequest& request) {
  const auto nested = [](const RequestOp& op) {
    return op.has_request_txn() && MayChangeAKeyTwice(op.request_txn());
  };
  return Overlaps(request.success()) || Overlaps(request.failure()) ||
         std::ranges::any_of(request.success(), nested) ||
         std::ranges::any_of(request.failure(), nested);
}

}  // namespace

absl::Status Validate(const RangeRequest& request) {
  WATCHKV_RETURN_IF_ERROR(RequireKey(request.key()));
  const bool known = RangeRequest::SortOrder_IsValid(request.sort_order()) &&
                     RangeRequest::SortTarget_IsValid(request.sort_target());
  return known ? absl::OkStatus() : Refuse(Refusal::kInvalidSort);
}

absl::Status Validate(const etcdserverpb::PutRequest& request) {
  WATCHKV_RETURN_IF_ERROR(RequireKey(request.key()));
  if (request.ignore_value() && !request.value().empty()) return Refuse(Refusal::kValueProvided);
  if (request.ignore_lease() && request.lease() != 0) return Refuse(Refusal::kLeaseProvided);
  return absl::OkStatus();
}

absl::Status Validate(const etcdserverpb::DeleteRangeRequest& request) {
  return RequireKey(request.key());
}

absl::Status Validate(const TxnRequest& request, int max_operations) {
  WATCHKV_RETURN_IF_ERROR(ValidateParts(request, max_operations));
  return MayChangeAKeyTwice(request) ? Refuse(Refusal::kDuplicateKey) : absl::OkStatus();
}

Result<std::uint32_t> Setting::Resolve(std::uint32_t asked) const {
  if (asked == 0) return usual;
  if (asked < least) return Invalid(fmt::format("{} must be at least {}", name, least));
  if (asked > most) return Invalid(fmt::format("{} must be at most {}", name, most));
  return asked;
}

}  // namespace watchkv::api
