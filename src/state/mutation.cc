#include "state/mutation.h"

#include "base/wire.h"

namespace watchkv::state {

using etcdserverpb::DeleteRangeResponse;
using etcdserverpb::PutResponse;
using store::Record;

absl::Status CheckPut(store::Reader& reader, const Leases& leases,
                      const etcdserverpb::PutRequest& request) {
  if (request.lease() != 0 && !leases.Has(request.lease())) return Refuse(Refusal::kLeaseNotFound);
  if (!request.ignore_value() && !request.ignore_lease()) return absl::OkStatus();
  WATCHKV_ASSIGN_OR_RETURN(const Record existing,
                           reader.Get(request.key(), reader.window().current, /*values=*/false));
  return existing ? absl::OkStatus() : Refuse(Refusal::kKeyNotFound);
}

absl::Status ReserveReply(Writing& writing, const Result<std::size_t>& bytes) {
  if (!bytes.ok()) return bytes.status();
  if (*bytes == 0) return absl::OkStatus();
  if (*bytes > writing.reply_limit) return Refuse(Refusal::kWriteReplyTooLarge);
  if (writing.entry_reply_bytes + *bytes > 2 * writing.reply_limit) {
    return Refuse(Refusal::kTooManyRequests);
  }
  writing.entry_reply_bytes += *bytes;
  return absl::OkStatus();
}

Result<Reply> Put(Writing& writing, const etcdserverpb::PutRequest& request) {
  store::Writer& writer = writing.writer;
  const bool with_previous = request.prev_kv() && writing.replying;
  store::Reader& reader = writer.reader();
  Record previous;
  if (with_previous || request.ignore_value() || request.ignore_lease()) {
    WATCHKV_ASSIGN_OR_RETURN(previous, reader.Get(request.key(), reader.window().current));
  }
  writer.Put(request.key(), request.ignore_value() ? previous.fields().value : request.value(),
             request.ignore_lease() ? previous.fields().lease : request.lease());
  Reply reply{.revision = reader.window().current};
  if (with_previous && previous) {
    store::AppendRecord(reply.body, PutResponse::kPrevKvFieldNumber, previous);
  }
  return reply;
}

Result<Reply> DeleteRange(Writing& writing, const etcdserverpb::DeleteRangeRequest& request) {
  store::Writer& writer = writing.writer;
  const bool with_previous = request.prev_kv() && writing.replying;
  store::Reader& reader = writer.reader();
  Reply reply;
  std::int64_t deleted = 0;
  const auto remove = [&](const Record& record) {
    if (with_previous) {
      store::AppendRecord(reply.body, DeleteRangeResponse::kPrevKvsFieldNumber, record);
    }
    writer.Delete(record.key());
    ++deleted;
    return true;
  };
  WATCHKV_RETURN_IF_ERROR(reader.Scan(
      RangeOf(request), {.at = reader.window().current, .values = with_previous}, remove));
  wire::AppendNumber(reply.body, DeleteRangeResponse::kDeletedFieldNumber, deleted);
  reply.revision = reader.window().current;
  return reply;
}

}  // namespace watchkv::state
