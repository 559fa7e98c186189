#include "state/leases.h"

#include "state/rows.h"

namespace watchkv::state {
namespace {

// With the keeper's share.
constexpr std::size_t kBytesPerLease = 160;
constexpr std::size_t kBytesBesideKey = 64;

}  // namespace

std::string RowKeyOfLease(std::int64_t lease) {
  return RowKey(RowKind::kLease, {static_cast<std::uint64_t>(lease)});
}

absl::Status Leases::Load(const disk::Database& database, store::Reader& reader) {
  WATCHKV_RETURN_IF_ERROR(
      LoadRows<internal::LeaseClock>(database, RowKind::kLeaseClock, [this](const auto& row) {
        clock_ = row;
        return absl::OkStatus();
      }));
  WATCHKV_RETURN_IF_ERROR(
      LoadRows<internal::Lease>(database, RowKind::kLease, [this](const auto& row) {
        leases_[row.id()] = {row.ttl_seconds(), row.expiry_ms(), row.grant()};
        return absl::OkStatus();
      }));
  bytes_ = leases_.size() * kBytesPerLease;
  if (leases_.empty()) return absl::OkStatus();
  return reader.Scan({}, {.at = reader.window().current, .values = false},
                     [this](const store::Record& record) {
                       const store::Fields fields = record.fields();
                       if (fields.lease != 0) AddKey(fields.lease, fields.key);
                       return true;
                     });
}

void Leases::Announce() {
  for (const auto& [lease, terms] : leases_) {
    notices_.emplace_back(LeaseGranted{
        lease, terms.ttl_seconds, terms.grant,
        terms.expiry_ms != 0 ? std::optional(terms.expiry_ms - clock_.ms()) : std::nullopt});
  }
}

absl::Status Leases::Grant(const internal::Lease& row, Ticket ticket) {
  const Terms terms{row.ttl_seconds(), 0, ticket};
  if (!leases_.emplace(row.id(), terms).second) return Refuse(Refusal::kLeaseExists);
  bytes_ += kBytesPerLease;
  Save(row.id(), terms);
  notices_.emplace_back(LeaseGranted{row.id(), row.ttl_seconds(), ticket});
  return absl::OkStatus();
}

absl::Status Leases::End(const internal::EndLease& command) {
  const std::int64_t lease = command.id();
  const auto found = leases_.find(lease);
  if (found == leases_.end() ||
      (command.has_expired_grant() && command.expired_grant() != found->second.grant)) {
    return Refuse(Refusal::kLeaseNotFound);
  }
  leases_.erase(found);
  bytes_ -= kBytesPerLease;
  DeleteRow(batch_, RowKeyOfLease(lease));
  notices_.emplace_back(LeaseEnded{lease});
  return absl::OkStatus();
}

void Leases::BeginTerm() {
  for (auto& [lease, terms] : leases_) {
    if (terms.expiry_ms != 0) continue;
    terms.expiry_ms = clock_.ms() + terms.ttl_seconds * 1000;
    Save(lease, terms);
  }
}

void Leases::Age(std::int64_t elapsed_ms) {
  clock_.set_ms(clock_.ms() + elapsed_ms);
  PutRow(batch_, RowKey(RowKind::kLeaseClock), clock_);
}

absl::Status Leases::Renew(std::int64_t lease) {
  const auto found = leases_.find(lease);
  if (found == leases_.end()) return Refuse(Refusal::kLeaseNotFound);
  found->second.expiry_ms = 0;
  Save(lease, found->second);
  return absl::OkStatus();
}

void Leases::Save(std::int64_t lease, const Terms& terms) {
  internal::Lease row;
  row.set_id(lease);
  row.set_ttl_seconds(terms.ttl_seconds);
  row.set_expiry_ms(terms.expiry_ms);
  row.set_grant(terms.grant);
  PutRow(batch_, RowKeyOfLease(lease), row);
}

void Leases::AddKey(std::int64_t lease, std::string_view key) {
  keys_.emplace(lease, key);
  bytes_ += kBytesBesideKey + key.size();
}

void Leases::Track(std::span<const store::Change> changes) {
  if (leases_.empty() && keys_.empty()) return;
  for (const store::Change& change : changes) {
    const store::Fields fields = change.record.fields();
    if (fields.lease == change.previous_lease) continue;
    const std::lock_guard lock(keys_mutex_);
    if (keys_.erase({change.previous_lease, std::string(fields.key)}) > 0) {
      bytes_ -= kBytesBesideKey + fields.key.size();
    }
    if (fields.lease != 0) AddKey(fields.lease, fields.key);
  }
}

std::vector<std::string> Leases::KeysOf(std::int64_t lease) const {
  std::vector<std::string> keys;
  const std::lock_guard lock(keys_mutex_);
  for (auto next = keys_.lower_bound({lease, ""}); next != keys_.end() && next->first == lease;
       ++next) {
    keys.push_back(next->second);
  }
  return keys;
}

bool Leases::KeysLieIn(const KeySet& keys, std::optional<std::int64_t> lease) const {
  const std::lock_guard lock(keys_mutex_);
  auto next = lease ? keys_.lower_bound({*lease, ""}) : keys_.begin();
  // One step for each run of `keys`, however many of the lease's lie in it.
  while (next != keys_.end() && next->first == lease.value_or(next->first)) {
    const KeyRange* run = keys.RunOf(next->second);
    if (!run) return false;
    if (!run->end.empty()) {
      next = keys_.lower_bound({next->first, run->end});
    } else if (next->first < std::numeric_limits<std::int64_t>::max()) {
      next = keys_.lower_bound({next->first + 1, ""});
    } else {
      break;
    }
  }
  return true;
}

}  // namespace watchkv::state
