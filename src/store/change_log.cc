#include "store/change_log.h"

#include <array>
#include <boost/endian/conversion.hpp>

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

}  // namespace

void ChangeLog::Add(disk::Batch& batch, const Change& change) {
  batch.Put(Table::kChanges, RowKey(change.id).view(), change.record.encoded());
}

void ChangeLog::Remove(disk::Batch& batch, ChangeId id) {
  batch.Delete(Table::kChanges, RowKey(id).view());
}

Result<Record> ChangeLog::Load(ChangeId id) const {
  WATCHKV_ASSIGN_OR_RETURN(const auto encoded, database_.Get(Table::kChanges, RowKey(id).view()));
  if (!encoded) {
    return absl::DataLossError("the store has lost revision " + std::to_string(id.revision));
  }
  return Record::FromEncoded(*encoded);
}

absl::Status ChangeLog::Scan(ChangeId first, Visitor visit) const {
  return database_.Scan(Table::kChanges, RowKey(first).view(),
                        [visit](std::string_view key, std::string_view encoded) {
                          return visit(RowKey::Parse(key), encoded);
                        });
}

absl::Status ChangeLog::Reclaim(Revision revision) {
  return database_.Reclaim(Table::kChanges, RowKey({revision}).view());
}

}  // namespace watchkv::store
