#include "store/record.h"

#include <google/protobuf/io/coded_stream.h>

#include <cstring>
#include <new>

#include "base/check.h"
#include "base/wire.h"
#include "etcd/mvcc.pb.h"

namespace watchkv::store {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using mvccpb::KeyValue;

// Records come only from our own encoder, and the disk checksums them.
class FieldReader {
 public:
  explicit FieldReader(std::string_view encoded)
      : encoded_(encoded),
        input_(reinterpret_cast<const std::uint8_t*>(encoded.data()),
               static_cast<int>(encoded.size())) {}

  // Zero at the end.
  int NextField() { return static_cast<int>(input_.ReadTag() >> 3); }

  std::int64_t Number() {
    std::uint64_t number = 0;
    WATCHKV_CHECK(input_.ReadVarint64(&number));
    return static_cast<std::int64_t>(number);
  }

  std::string_view Bytes() {
    const auto size = static_cast<int>(Number());
    const int start = input_.CurrentPosition();
    WATCHKV_CHECK(input_.Skip(size));
    return encoded_.substr(start, size);
  }

 private:
  std::string_view encoded_;
  CodedInputStream input_;
};

// Calls back with each field that is set, in field order.
template <typename OnNumber, typename OnBytes>
void ForEachField(const Fields& fields, OnNumber on_number, OnBytes on_bytes) {
  const auto number = [&](int field, std::int64_t value) {
    if (value != 0) on_number(field, static_cast<std::uint64_t>(value));
  };
  on_bytes(KeyValue::kKeyFieldNumber, fields.key);
  number(KeyValue::kCreateRevisionFieldNumber, fields.create_revision);
  number(KeyValue::kModRevisionFieldNumber, fields.mod_revision);
  number(KeyValue::kVersionFieldNumber, fields.version);
  if (!fields.value.empty()) on_bytes(KeyValue::kValueFieldNumber, fields.value);
  number(KeyValue::kLeaseFieldNumber, fields.lease);
}

}  // namespace

std::string_view Fields::ParseKey(std::string_view encoded) {
  // A length below 128 is one byte, after a tag of one byte.
  if (const auto size = static_cast<std::uint8_t>(encoded[1]); size < 0x80) {
    return encoded.substr(2, size);
  }
  return Parse(encoded).key;
}

Fields Fields::Parse(std::string_view encoded) {
  Fields fields;
  FieldReader reader(encoded);
  while (const int field = reader.NextField()) {
    switch (field) {
      case KeyValue::kKeyFieldNumber:
        fields.key = reader.Bytes();
        break;
      case KeyValue::kCreateRevisionFieldNumber:
        fields.create_revision = reader.Number();
        break;
      case KeyValue::kModRevisionFieldNumber:
        fields.mod_revision = reader.Number();
        break;
      case KeyValue::kVersionFieldNumber:
        fields.version = reader.Number();
        break;
      case KeyValue::kValueFieldNumber:
        fields.value = reader.Bytes();
        break;
      default:
        WATCHKV_CHECK(field == KeyValue::kLeaseFieldNumber);
        fields.lease = reader.Number();
    }
  }
  return fields;
}

Record::Record(const Fields& fields) {
  std::size_t size = 0;
  ForEachField(
      fields, [&](int, std::uint64_t value) { size += 1 + CodedOutputStream::VarintSize64(value); },
      [&](int, std::string_view bytes) { size += wire::FieldSize(bytes.size()); });
  std::uint8_t* out = Allocate(size);
  ForEachField(
      fields,
      [&](int field, std::uint64_t value) {
        *out++ = wire::NumberTag(field);
        out = CodedOutputStream::WriteVarint64ToArray(value, out);
      },
      [&](int field, std::string_view bytes) {
        *out++ = wire::BytesTag(field);
        out = CodedOutputStream::WriteVarint64ToArray(bytes.size(), out);
        out = CodedOutputStream::WriteRawToArray(bytes.data(), static_cast<int>(bytes.size()), out);
      });
}

Record Record::FromEncoded(std::string_view encoded) {
  Record record;
  std::memcpy(record.Allocate(encoded.size()), encoded.data(), encoded.size());
  return record;
}

Record Record::WithoutValue() const {
  Fields bare = fields();
  if (bare.value.empty()) return *this;
  bare.value = {};
  return Record(bare);
}

std::uint8_t* Record::Allocate(std::size_t size) {
  block_ = new (::operator new(sizeof(Block) + size)) Block{1, static_cast<std::uint32_t>(size)};
  return reinterpret_cast<std::uint8_t*>(block_ + 1);
}

void Record::Free() { ::operator delete(block_); }

void AppendRecord(std::string& message, int field, const Record& record, bool keys_only) {
  if (keys_only) return AppendRecord(message, field, record.WithoutValue());
  // Most replies are one record and a header: leave room, so that they are allocated once.
  constexpr std::size_t kRoomForHeader = 64;
  if (message.empty()) message.reserve(record.size() + kRoomForHeader);
  wire::AppendBytes(message, field, record.encoded());
}

}  // namespace watchkv::store
