#include "store/change_log.h"

#include <array>
#include <boost/endian/conversion.hpp>

#include "base/wire.h"

namespace watchkv::store {
namespace {

using disk::Table;

// Revision, then index, big-endian so that rows sort as ids do.
class RowKey {
 public:
  explicit RowKey(ChangeId id) {
    boost::endian::store_big_s64(bytes_.data(), id.revision);
    boost::endian::store_big_u32(bytes_.data() + sizeof(Revision), id.index);
  }

  static ChangeId Parse(std::string_view key) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(key.data());
    return {boost::endian::load_big_s64(bytes),
            boost::endian::load_big_u32(bytes + sizeof(Revision))};
  }

  std::string_view view() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

 private:
  std::array<unsigned char, sizeof(Revision) + sizeof(std::uint32_t)> bytes_{};
};

// A row's value is the author, as a varint, and then the record.
ChangeLog::Row ParseRow(ChangeId id, std::string_view value) {
  const std::uint64_t author = wire::TakeVarint(value).value_or(0);
  return {id, author, value};
}

}  // namespace

void ChangeLog::Add(disk::Batch& batch, const Change& change) {
  std::string author;
  wire::AppendVarint(author, change.author);
  batch.Put(Table::kChanges, RowKey(change.id).view(), author, change.record.encoded());
}

void ChangeLog::Remove(disk::Batch& batch, ChangeId id) {
  batch.Delete(Table::kChanges, RowKey(id).view());
}

Result<Record> ChangeLog::Load(ChangeId id) const {
  Record record;
  WATCHKV_RETURN_IF_ERROR(Visit(id, [&record](const Row& row) {
                            record = Record::FromEncoded(row.record);
                            return true;
                          }).status());
  return record;
}

Result<bool> ChangeLog::Visit(ChangeId id, Visitor visit) const {
  WATCHKV_ASSIGN_OR_RETURN(const auto value, database_.Get(Table::kChanges, RowKey(id).view()));
  if (!value) {
    return absl::DataLossError("the store has lost revision " + std::to_string(id.revision));
  }
  return visit(ParseRow(id, *value));
}

absl::Status ChangeLog::Scan(ChangeId first, Visitor visit) const {
  return database_.Scan(Table::kChanges, RowKey(first).view(),
                        [visit](std::string_view key, std::string_view value) {
                          return visit(ParseRow(RowKey::Parse(key), value));
                        });
}

absl::Status ChangeLog::Reclaim(Revision revision) {
  return database_.Reclaim(Table::kChanges, RowKey({revision}).view());
}

}  // namespace watchkv::store
