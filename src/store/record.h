#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace watchkv::store {

using Revision = std::int64_t;

// The fields of an mvccpb.KeyValue, viewed in place. Version 0 marks a deletion.
struct Fields {
  static Fields Parse(std::string_view encoded);
  // The first field, without reading the rest.
  static std::string_view ParseKey(std::string_view encoded);

  bool deleted() const { return version == 0; }

  std::string_view key;
  Revision create_revision = 0;
  Revision mod_revision = 0;
  std::int64_t version = 0;
  std::string_view value;
  std::int64_t lease = 0;
};

// One version of one key, encoded once as an mvccpb.KeyValue. The change log, the cache and
// every reply share these bytes. Immutable, cheap to copy, and possibly null.
class Record {
 public:
  Record() = default;
  explicit Record(const Fields& fields);
  static Record FromEncoded(std::string_view encoded);

  Record(const Record& other) : block_(other.block_) {
    if (block_) block_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Record(Record&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Record& operator=(Record other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Record() {
    if (block_ && block_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) Free();
  }

  explicit operator bool() const { return block_ != nullptr; }
  std::size_t size() const { return block_ ? block_->size : 0; }
  std::string_view encoded() const { return {reinterpret_cast<char*>(block_ + 1), block_->size}; }
  std::string_view key() const { return Fields::ParseKey(encoded()); }
  Fields fields() const { return Fields::Parse(encoded()); }
  Record WithoutValue() const;

 private:
  // The bytes follow it in the same allocation.
  struct Block {
    std::atomic<std::uint32_t> references;
    std::uint32_t size;
  };

  std::uint8_t* Allocate(std::size_t size);
  void Free();

  Block* block_ = nullptr;
};

// Adds the record to an encoded message, as the field with that number.
void AppendRecord(std::string& message, int field, const Record& record, bool keys_only = false);

}  // namespace watchkv::store
