#pragma once

#include <string>
#include <string_view>

#include "store/record.h"

namespace watchkv::state {

// An encoded response of etcd's API that still lacks its header.
struct Reply {
  std::string body;
  // For the header.
  store::Revision revision = 0;
  // A transaction's comparisons held; an alarm was there to be cleared.
  bool succeeded = false;
};

// Adds the header to an encoded response. `origin` is the header's other fields, encoded.
void AppendHeader(std::string& response, store::Revision revision, std::string_view origin = {});

}  // namespace watchkv::state
