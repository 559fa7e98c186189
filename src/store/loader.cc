#include "store/loader.h"

#include <algorithm>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "store/core.h"

namespace watchkv::store {
namespace {

// A run of the log. Going into the index in key order, it waits for memory far less.
class LogRun {
 public:
  explicit LogRun(bool with_values) : with_values_(with_values) {}

  void Add(const ChangeLog::Row& row) {
    const Fields fields = Fields::Parse(row.record);
    const bool keep = with_values_ && !fields.deleted();
    rows_.push_back({.id = row.id,
                     .fields = fields,
                     .record_bytes = row.record.size(),
                     .record = keep ? Record::FromEncoded(row.record) : Record()});
    keys_.append(fields.key);
    bytes_ += sizeof(Row) + fields.key.size() + rows_.back().record.size();
  }

  bool full() const { return bytes_ >= kRunBytes; }

  void InsertInto(Core& core) {
    for (const Place& place : order_) {
      Row& row = rows_[place.row];
      core.index.Update(place.key, [&](KeyEntry& entry) {
        core.AddVersion(entry, row.id, row.fields, row.record_bytes);
        if (!core.cache.IsLight() || !core.cache.HasRoomFor(row.record_bytes)) row.record = {};
        core.cache.Replace(entry, std::move(row.record));
      });
    }
  }

  // It must not be moved afterwards.
  void Sort() {
    std::string_view keys = keys_;
    order_.reserve(rows_.size());
    for (const Row& row : rows_) {
      order_.push_back({keys.substr(0, row.fields.key.size()), order_.size()});
      keys.remove_prefix(row.fields.key.size());
    }
    std::ranges::stable_sort(order_, {}, &Place::key);
  }

 private:
  static constexpr std::size_t kRunBytes = 16 << 20;

  struct Row {
    ChangeId id;
    // Of its key and value, only the sizes are left.
    Fields fields;
    std::size_t record_bytes;
    Record record;
  };
  struct Place {
    std::string_view key;
    std::size_t row;
  };

  const bool with_values_;
  std::vector<Row> rows_;
  std::string keys_;
  std::vector<Place> order_;
  std::size_t bytes_ = 0;
};

}  // namespace

absl::Status LoadIndex(Core& core) {
  auto run = std::make_unique<LogRun>(/*with_values=*/true);
  // One run goes in while the next is read.
  std::future<void> inserted;
  const auto hand_over = [&] {
    run->Sort();
    if (inserted.valid()) inserted.get();
    // A small store starts with everything cached. A large one starts sooner, and caches what is
    // read.
    auto next = std::make_unique<LogRun>(core.cache.IsLight());
    inserted = std::async(
        std::launch::async,
        [&core, sorted = std::exchange(run, std::move(next))] { sorted->InsertInto(core); });
  };
  WATCHKV_RETURN_IF_ERROR(core.log.Scan({}, [&](const ChangeLog::Row& row) {
    run->Add(row);
    if (run->full()) hand_over();
    return true;
  }));
  hand_over();
  inserted.get();
  return absl::OkStatus();
}

}  // namespace watchkv::store
