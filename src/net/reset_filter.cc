#include "net/reset_filter.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace watchkv::net {

bool ResetFilter::Pass(std::string_view bytes, absl::FunctionRef<bool(std::string_view)> sink) {
  char* const header = reinterpret_cast<char*>(header_.data());
  std::size_t passed = 0;
  std::size_t at = 0;
  while (true) {
    const std::size_t skipped = std::min(bytes_to_skip_, bytes.size() - at);
    bytes_to_skip_ -= skipped;
    at += skipped;
    const std::string_view before_header = bytes.substr(passed, at - passed);
    const std::size_t copied =
        bytes.copy(header + header_bytes_, header_.size() - header_bytes_, at);
    header_bytes_ += copied;
    // The start of a header is held back, since its type comes before its stream.
    if (header_bytes_ < header_.size()) return sink(before_header);
    header_bytes_ = 0;
    at += copied;
    if (!Inspect() && copied == header_.size()) continue;
    if (!sink(before_header) || !sink({header, header_.size()})) return false;
    passed = at;
  }
}

bool ResetFilter::Inspect() {
  constexpr unsigned char kUnassignedType = 0xfa;
  bytes_to_skip_ = boost::endian::load_big_u24(header_.data());
  unsigned char& type = header_[3];
  const std::uint32_t stream = boost::endian::load_big_u32(&header_[5]) & INT32_MAX;
  if (type == NGHTTP2_HEADERS) last_opened_ = std::max(last_opened_, stream);
  if (type != NGHTTP2_RST_STREAM || stream <= last_opened_) return false;
  type = kUnassignedType;
  return true;
}

}  // namespace watchkv::net
