#include "state/mutation.h"

#include "base/wire.h"

namespace watchkv::state {

using etcdserverpb::DeleteRangeResponse;
using etcdserverpb::PutResponse;
using store::Record;

absl::Status CheckPut(store::Reader& reader, const etcdserverpb::PutRequest& request) {
  // No lease can be granted, so none exists.
  if (request.lease() != 0) return Refuse(Refusal::kLeaseNotFound);
  if (!request.ignore_value() && !request.ignore_lease()) return absl::OkStatus();
  WATCHKV_ASSIGN_OR_RETURN(const Record existing,
                           reader.Get(request.key(), reader.window().current, /*values=*/false));
  return existing ? absl::OkStatus() : Refuse(Refusal::kKeyNotFound);
}

Result<Reply> Put(store::Writer& writer, const etcdserverpb::PutRequest& request) {
  store::Reader& reader = writer.reader();
  Record previous;
  if (request.prev_kv() || request.ignore_value() || request.ignore_lease()) {
    WATCHKV_ASSIGN_OR_RETURN(previous, reader.Get(request.key(), reader.window().current));
  }
  writer.Put(request.key(), request.ignore_value() ? previous.fields().value : request.value(),
             request.ignore_lease() ? previous.fields().lease : request.lease());
  Reply reply{.revision = reader.window().current};
  if (request.prev_kv() && previous) {
    store::AppendRecord(reply.body, PutResponse::kPrevKvFieldNumber, previous);
  }
  return reply;
}

Result<Reply> DeleteRange(store::Writer& writer, const etcdserverpb::DeleteRangeRequest& request) {
  store::Reader& reader = writer.reader();
  Reply reply;
  std::int64_t deleted = 0;
  const auto remove = [&](const Record& record) {
    if (request.prev_kv()) {
      store::AppendRecord(reply.body, DeleteRangeResponse::kPrevKvsFieldNumber, record);
    }
    writer.Delete(record.key());
    ++deleted;
    return true;
  };
  WATCHKV_RETURN_IF_ERROR(reader.Scan(
      RangeOf(request), {.at = reader.window().current, .values = request.prev_kv()}, remove));
  wire::AppendNumber(reply.body, DeleteRangeResponse::kDeletedFieldNumber, deleted);
  reply.revision = reader.window().current;
  return reply;
}

}  // namespace watchkv::state
