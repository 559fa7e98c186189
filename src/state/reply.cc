#include "state/reply.h"

#include "base/wire.h"
#include "etcd/header.pb.h"

namespace watchkv::state {

void AppendHeader(std::string& response, store::Revision revision, std::string_view origin) {
  // The same in every response of etcd's API.
  constexpr int kHeaderField = 1;
  std::string revision_field;
  wire::AppendNumber(revision_field, etcdserverpb::ResponseHeader::kRevisionFieldNumber, revision);
  wire::OpenField(response, kHeaderField, origin.size() + revision_field.size());
  response.append(origin).append(revision_field);
}

}  // namespace watchkv::state
