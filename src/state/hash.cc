#include "state/hash.h"

#include <zlib.h>

namespace watchkv::state {

Result<std::uint32_t> HashHistory(store::Reader& reader, store::Revision last) {
  uLong hash = 0;
  const auto add = [&hash](std::string_view record) {
    hash = crc32_z(hash, reinterpret_cast<const Bytef*>(record.data()), record.size());
    return true;
  };
  const store::Revision base = std::max<store::Revision>(reader.window().compacted, 0);
  const KeyRange all;
  WATCHKV_RETURN_IF_ERROR(reader.Scan(
      all, {.at = base}, [&](const store::Record& record) { return add(record.encoded()); }));
  WATCHKV_RETURN_IF_ERROR(
      reader.ScanChanges({{base + 1}, last, {&all, 1}},
                         [&](const store::ChangeLog::Row& row) { return add(row.record); }));
  return static_cast<std::uint32_t>(hash);
}

}  // namespace watchkv::state
