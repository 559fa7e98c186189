#include "http/event_writer.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"

namespace watchkv::http {
namespace {

using v1::WatchResponse;

// `json` ends with its newline. The id comes last, so that no client has it without the data.
void AppendEvent(std::string& out, std::string_view json, const EventId& id) {
  if (!json.empty()) out.append("data: ").append(json);
  out.append("id: ").append(id.ToString()).append("\n\n");
}

}  // namespace

Result<EventId> EventId::Parse(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), '.');
  std::uint64_t store = 0;
  std::int64_t revision = 0;
  std::uint32_t index = 0;
  std::int64_t batch_first = 0;
  std::int64_t batch_last = 0;
  EventId id;
  const bool in_snapshot = parts.size() == 2 && parts[1] == "snapshot";
  const bool at_change = (parts.size() == 4 || parts.size() == 6) &&
                         absl::SimpleAtoi(parts[1], &revision) &&
                         absl::SimpleAtoi(parts[2], &index) && absl::SimpleAtoi(parts[3], &id.seen);
  if (!absl::SimpleHexAtoi(parts[0], &store) || !(in_snapshot || at_change) ||
      (parts.size() == 6 &&
       !(absl::SimpleAtoi(parts[4], &batch_first) && absl::SimpleAtoi(parts[5], &batch_last)))) {
    return Invalid(Quoted(text) + " is not the id of an event");
  }
  id.cursor.set_store_id(store);
  id.cursor.set_in_snapshot(in_snapshot);
  id.cursor.set_revision(revision);
  id.cursor.set_index(index);
  id.cursor.set_batch_first(batch_first);
  id.cursor.set_batch_last(batch_last);
  return id;
}

std::string EventId::ToString() const {
  if (cursor.in_snapshot()) return fmt::format("{:x}.snapshot", cursor.store_id());
  std::string text =
      fmt::format("{:x}.{}.{}.{}", cursor.store_id(), cursor.revision(), cursor.index(), seen);
  if (cursor.batch_first() == 0) return text;
  return fmt::format("{}.{}.{}", text, cursor.batch_first(), cursor.batch_last());
}

EventWriter::EventWriter(const v1::WatchRequest& request, std::uint64_t seen)
    : with_values_(!request.keys_only()),
      latest_(request.mode() == v1::WatchRequest::LATEST),
      repeated_revision_(request.resume().revision()),
      repeats_left_(seen),
      in_batch_(request.resume().batch_first() != 0) {}

std::string EventWriter::Write(const WatchResponse& response) {
  std::string out;
  std::string mark;
  switch (response.type()) {
    case WatchResponse::CHANGES:
      WriteChanges(response, out);
      break;
    case WatchResponse::SNAPSHOT:
      for (const v1::Event& event : response.events()) {
        AppendEvent(out, DataOf(event), {response.cursor()});
      }
      break;
    case WatchResponse::SYNCED:
      mark = JsonLine({{"type", "synced"}, {"revision", response.revision()}});
      break;
    case WatchResponse::RESET:
      repeats_left_ = 0;
      in_batch_ = false;
      mark = JsonLine({{"type", "reset"}});
      break;
    default:
      // Other progress only moves the id, which is what lets an idle watch outlive a compaction.
      if (std::exchange(in_batch_, false)) {
        mark = JsonLine({{"type", "progress"}, {"revision", response.revision()}});
      }
  }
  if (response.events().empty()) AppendEvent(out, mark, IdAt(response.cursor()));
  cursor_ = response.cursor();
  return out;
}

void EventWriter::WriteChanges(const WatchResponse& response, std::string& out) {
  const v1::Cursor& after = response.cursor();
  EventId id{cursor_};
  if (after.batch_first() != 0) {
    id.cursor.set_batch_first(after.batch_first());
    id.cursor.set_batch_last(after.batch_last());
  } else if (latest_) {
    // The cursor after a batch's last message no longer names the batch.
    if (cursor_.batch_first() == 0) id.cursor.set_batch_first(cursor_.revision());
    id.cursor.set_batch_last(after.revision() - 1);
  }
  in_batch_ = latest_;
  int left = response.events_size();
  for (const v1::Event& event : response.events()) {
    const std::int64_t revision = event.kv().mod_revision();
    if (revision != id.cursor.revision()) {
      id.cursor.set_revision(revision);
      id.cursor.set_index(0);
      id.seen = 0;
    }
    ++id.seen;
    --left;
    if (revision == repeated_revision_ && repeats_left_ > 0) {
      --repeats_left_;
    } else {
      AppendEvent(out, DataOf(event), left > 0 ? id : IdAt(after));
    }
  }
}

EventId EventWriter::IdAt(const v1::Cursor& cursor) const {
  return {cursor, cursor.revision() == repeated_revision_ ? repeats_left_ : 0};
}

std::string EventWriter::DataOf(const v1::Event& event) const {
  const bool is_put = event.type() == v1::Event::PUT;
  JsonObject line{{"type", is_put ? "put" : "delete"}, {"key", event.kv().key()}};
  if (is_put && with_values_) line.push_back({"value", event.kv().value()});
  line.push_back({"revision", event.kv().mod_revision()});
  if (event.has_prev_kv()) {
    if (with_values_) line.push_back({"prev_value", event.prev_kv().value()});
    line.push_back({"prev_revision", event.prev_kv().mod_revision()});
  }
  if (event.expired()) line.push_back({"expired", true});
  return JsonLine(line);
}

}  // namespace watchkv::http
