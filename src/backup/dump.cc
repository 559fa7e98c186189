#include "backup/dump.h"

#include "disk/meta.h"
#include "internal/storage.pb.h"

namespace watchkv::backup {
namespace {

using state::RowKind;

void AppendField(std::string& out, std::string_view bytes) { out.append(bytes); }
void AppendField(std::string& out, std::uint64_t number) { wire::AppendVarint(out, number); }

void AppendFrame(std::string& out, Tag tag, std::string_view body) {
  out.push_back(static_cast<char>(tag));
  wire::AppendVarint(out, body.size());
  out.append(body);
}

template <typename Entry>
void Append(std::string& out, Entry entry) {
  std::string body;
  entry.Fields([&body](const auto&... fields) { (AppendField(body, fields), ...); });
  AppendFrame(out, Entry::kTag, body);
}

void Append(std::string& out, const internal::Lease& row) {
  Append(out, Lease{row.id(), row.ttl_seconds()});
}

void Append(std::string& out, const internal::Observer& row) {
  Append(out, Observer{row.id(), row.request().SerializeAsString()});
}

void Append(std::string& out, const internal::DirtyKey& row) {
  Append(out, DirtyKey{row.observer(), row.revision(), row.since_unix_ms(), row.key()});
}

void Append(std::string& out, const authpb::Role& row) {
  Append(out, Role{row.SerializeAsString()});
}

void Append(std::string& out, const internal::User& row) {
  Append(out, User{row.account().SerializeAsString()});
}

void Append(std::string& out, const internal::AuthSettings& row) {
  Append(out, Auth{row.enabled(), row.revision()});
}

}  // namespace

Result<std::unique_ptr<Dump>> Dump::Begin(const disk::Database& database, const store::Store& store,
                                          std::uint64_t store_id, std::int64_t unix_ms) {
  // Taken first, so that the index keeps the frozen revision until its keys are counted.
  store::Reader reader = store.Read(store::Patience::kMayWait);
  std::unique_ptr<Dump> dump(new Dump(database.Freeze()));
  WATCHKV_ASSIGN_OR_RETURN(const auto window,
                           disk::GetMeta<internal::RevisionWindow>(*dump->frozen_));
  WATCHKV_ASSIGN_OR_RETURN(const std::int64_t keys, reader.Count({}, window.current()));
  dump->revision_ = window.current();
  dump->piece_ = std::string(kFormatWords) + std::to_string(kFormatVersion) + '\n';
  Append(dump->piece_, Header{store_id, window.current(), window.compacted(), keys, unix_ms});
  return dump;
}

template <typename Row>
absl::Status Dump::AddRows(RowKind kind, Tag next_part) {
  const std::string prefix = state::RowKey(kind);
  if (!next_row_.starts_with(prefix)) next_row_ = prefix;
  bool damaged = false;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!key.starts_with(prefix)) return false;
    Row row;
    damaged = !wire::Parse(value, row);
    Append(piece_, row);
    next_row_ = KeyAfter(key);
    return !damaged && !full();
  };
  WATCHKV_RETURN_IF_ERROR(frozen_->Scan(disk::Table::kState, std::string(next_row_), add));
  if (damaged) return absl::DataLossError("the store has a damaged " + Row::descriptor()->name());
  if (!full()) part_ = next_part;
  return absl::OkStatus();
}

absl::Status Dump::AddChanges() {
  const auto add = [this](const store::ChangeLog::Row& row) {
    Append(piece_, Change{row.id.index, row.author, row.record});
    next_change_ = {row.id.revision, row.id.index + 1};
    return !full();
  };
  WATCHKV_RETURN_IF_ERROR(store::ChangeLog(*frozen_).Scan(next_change_, add));
  if (!full()) part_ = Tag::kLease;
  return absl::OkStatus();
}

void Dump::AddEnd() {
  AppendFrame(piece_, Tag::kEnd, "");
  piece_.append((kBlockBytes - (sent_bytes_ + piece_.size()) % kBlockBytes) % kBlockBytes, '\0');
}

absl::Status Dump::AddToPart() {
  switch (part_) {
    case Tag::kChange:
      return AddChanges();
    case Tag::kLease:
      return AddRows<internal::Lease>(RowKind::kLease, Tag::kObserver);
    case Tag::kObserver:
      return AddRows<internal::Observer>(RowKind::kObserver, Tag::kDirtyKey);
    case Tag::kDirtyKey:
      return AddRows<internal::DirtyKey>(RowKind::kDirtyKey, Tag::kRole);
    case Tag::kRole:
      return AddRows<authpb::Role>(RowKind::kRole, Tag::kUser);
    case Tag::kUser:
      return AddRows<internal::User>(RowKind::kUser, Tag::kAuth);
    default:
      return AddRows<internal::AuthSettings>(RowKind::kAuthSettings, Tag::kEnd);
  }
}

Result<std::string> Dump::Next() {
  while (!full() && part_ != Tag::kEnd) WATCHKV_RETURN_IF_ERROR(AddToPart());
  // The last part ends only with room to spare.
  if (part_ == Tag::kEnd) {
    AddEnd();
    hash_.Add(piece_);
    return piece_ + hash_.Finish();
  }
  std::string piece = piece_.substr(0, kPieceBytes);
  piece_.erase(0, kPieceBytes);
  hash_.Add(piece);
  sent_bytes_ += piece.size();
  return piece;
}

}  // namespace watchkv::backup
