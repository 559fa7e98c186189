#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace watchkv::http {

// Finds where each JSON object ends in a body that arrives in pieces. It only matches brackets and
// looks at each byte once; whether the object is valid is for the parser to say.
class JsonSplitter {
 public:
  explicit JsonSplitter(std::size_t max_object_bytes) : max_object_bytes_(max_object_bytes) {}

  void Append(std::string_view piece);
  // The next whole object, if there is one yet.
  Result<std::optional<std::string>> Next();

  std::size_t buffered_bytes() const { return buffer_.size(); }
  bool within_object() const { return depth_ > 0; }

 private:
  // Returns whether the byte ends an object.
  bool Scan(char byte);

  const std::size_t max_object_bytes_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t scanned_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace watchkv::http
