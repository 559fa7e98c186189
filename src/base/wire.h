// protobuf's wire format. Replies are appended field by field, not built from message objects,
// so that a stored record goes out as the bytes it already is.
#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace watchkv::wire {

constexpr std::uint32_t NumberTag(int field) { return field << 3; }
constexpr std::uint32_t BytesTag(int field) { return field << 3 | 2; }

inline void AppendVarint(std::string& out, std::uint64_t value) {
  while (value >= 0x80) {
    out.push_back(static_cast<char>(value | 0x80));
    value >>= 7;
  }
  out.push_back(static_cast<char>(value));
}

// As in proto3, zero is left out.
template <typename Number>
void AppendNumber(std::string& out, int field, Number value) {
  if (value == Number{}) return;
  AppendVarint(out, NumberTag(field));
  AppendVarint(out, static_cast<std::uint64_t>(value));
}

// Starts a bytes or message field; the caller then appends exactly `size` bytes.
inline void OpenField(std::string& out, int field, std::size_t size) {
  AppendVarint(out, BytesTag(field));
  AppendVarint(out, size);
}

inline void AppendBytes(std::string& out, int field, std::string_view bytes) {
  OpenField(out, field, bytes.size());
  out.append(bytes);
}

// What AppendBytes adds.
inline std::size_t FieldSize(std::size_t size, int field = 1) {
  return (field < 16 ? 1 : 2) + google::protobuf::io::CodedOutputStream::VarintSize64(size) + size;
}

// Takes a varint off `input`. Nothing if it does not start with one.
inline std::optional<std::uint64_t> TakeVarint(std::string_view& input) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(input.data()),
                                                static_cast<int>(input.size()));
  std::uint64_t value = 0;
  if (!stream.ReadVarint64(&value)) return std::nullopt;
  input.remove_prefix(stream.CurrentPosition());
  return value;
}

// protobuf's own limit of 100 levels is below what 128 nested transactions need.
template <typename Message>
[[nodiscard]] bool Parse(std::string_view bytes, Message& message) {
  constexpr int kMaxNesting = 300;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  input.SetRecursionLimit(kMaxNesting);
  return message.ParsePartialFromCodedStream(&input) && input.ConsumedEntireMessage();
}

}  // namespace watchkv::wire
