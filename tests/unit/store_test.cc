#include <gtest/gtest.h>

#include <map>
#include <set>

#include "dice.h"
#include "open_store.h"

namespace watchkv::store {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// Every version of every key, for ever.
class Model {
 public:
  void Set(const std::string& key, Revision revision, std::optional<std::string> value) {
    history_[key][revision] = std::move(value);
  }

  Pairs Scan(const KeyRange& range, Revision at) const {
    Pairs found;
    for (const auto& [key, versions] : history_) {
      const auto after = versions.upper_bound(at);
      if (range.Contains(key) && after != versions.begin() && std::prev(after)->second) {
        found.emplace_back(key, *std::prev(after)->second);
      }
    }
    return found;
  }

  std::set<std::pair<Revision, std::string>> Changes(const KeyRange& range, Revision first) const {
    std::set<std::pair<Revision, std::string>> found;
    for (const auto& [key, versions] : history_) {
      for (const auto& [revision, value] : versions) {
        if (range.Contains(key) && revision >= first) found.emplace(revision, key);
      }
    }
    return found;
  }

 private:
  std::map<std::string, std::map<Revision, std::optional<std::string>>> history_;
};

Pairs ScanAll(Reader& reader, const KeyRange& range, const ScanOptions& options) {
  Pairs found;
  const absl::Status status = reader.Scan(range, options, [&](const Record& record) {
    found.emplace_back(record.key(), record.fields().value);
    return true;
  });
  EXPECT_TRUE(status.ok()) << status;
  return found;
}

class StoreModelTest : public testing::TestWithParam<std::size_t> {
 protected:
  // Some share a prefix that is longer than a tree node keeps.
  std::string Key() {
    const std::size_t shared = dice_.OneIn(2) ? 0 : dice_.Below(3) * 45;
    return std::string(shared, 'b') + dice_.Text(std::string_view("abc/\0\xff", 6), 1, 6);
  }

  KeyRange Range() {
    if (dice_.OneIn(3)) return KeyRange::Prefix(Key().substr(0, dice_.Below(4)));
    return dice_.OneIn(4) ? KeyRange::Single(Key()) : KeyRange{Key(), Key()};
  }

  void WriteRevision() {
    Writer& writer = store_->writer();
    const Revision revision = writer.reader().window().current + 1;
    if (dice_.OneIn(60)) {
      for (const auto& [key, value] : model_.Scan(Range(), revision)) {
        writer.Delete(key);
        model_.Set(key, revision, std::nullopt);
      }
    } else {
      std::set<std::string> keys;
      for (int count = dice_.Below(40); count >= 0; --count) keys.insert(Key());
      for (const std::string& key : keys) {
        const std::string value = dice_.Text("xyz", 0, 200);
        writer.Put(key, value, 0);
        model_.Set(key, revision, value);
      }
    }
    writer.EndRevision();
  }

  Revision RevisionIn(const RevisionWindow& window) {
    const Revision oldest = std::max<Revision>(window.compacted, 1);
    return oldest + dice_.Below(window.current - oldest + 1);
  }

  void CheckReads(Reader& reader) {
    const KeyRange range = Range();
    const Revision at = RevisionIn(reader.window());
    Pairs expected = model_.Scan(range, at);
    ASSERT_EQ(ScanAll(reader, range, {.at = at}), expected);
    ASSERT_EQ(reader.Count(range, at).value(), std::ssize(expected));
    if (!expected.empty()) {
      const int passed = dice_.Below(expected.size());
      ASSERT_EQ(reader.Count({expected[passed].first, range.end}, at).value(),
                std::ssize(expected) - passed);
    }
    std::ranges::reverse(expected);
    ASSERT_EQ(ScanAll(reader, range, {.at = at, .direction = Direction::kDescending}), expected);
  }

  void CheckChanges(Reader& reader) {
    const KeyRange range = Range();
    const Revision first = RevisionIn(reader.window());
    std::set<std::pair<Revision, std::string>> found;
    const auto visit = [&](const ChangeLog::Row& row) {
      const ChangeId id = row.id;
      const Fields fields = Fields::Parse(row.record);
      if (!range.Contains(fields.key)) return true;
      found.emplace(id.revision, fields.key);
      const bool existed = static_cast<bool>(reader.Get(fields.key, id.revision - 1).value());
      EXPECT_EQ(existed, fields.version != 1);
      return true;
    };
    ASSERT_TRUE(reader.ScanChanges({{first}, reader.window().current, {&range, 1}}, visit).ok());
    ASSERT_EQ(found, model_.Changes(range, first));
    ASSERT_EQ(reader.ChangedSince(range, first), !found.empty());
  }

  Dice dice_{static_cast<unsigned>(GetParam())};
  OpenStore store_{GetParam()};
  Model model_;
};

TEST_P(StoreModelTest, AgreesThroughCompactionsAndRestarts) {
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    do {
      WriteRevision();
    } while (dice_.OneIn(2));
    CheckReads(store_->writer().reader());
    {
      Reader before_commit = store_->Read(Patience::kMayWait);
      CheckReads(before_commit);
    }
    const Revision target = RevisionIn(store_->window());
    const bool compacted = dice_.OneIn(25) && store_->writer().Compact(target).ok();
    const RevisionWindow window = store_.Commit()->window;
    if (compacted) store_->compactor().Wake();
    if (dice_.OneIn(40)) store_.Reopen();

    Reader reader = store_->Read(Patience::kMayWait);
    ASSERT_EQ(reader.window().current, window.current);
    ASSERT_EQ(reader.window().compacted, window.compacted);
    CheckReads(reader);
    CheckChanges(reader);
  }
}

INSTANTIATE_TEST_SUITE_P(CacheBytes, StoreModelTest, testing::Values(0, 20'000, 1 << 26));

TEST(Store, AReaderKeepsItsWindowThroughACompaction) {
  OpenStore store(0);
  store->writer().Put("k", "old", 0);
  store.Commit();
  std::future<absl::Status> swept;
  {
    Reader reader = store->Read(Patience::kMayWait);
    for (const char* value : {"newer", "newest"}) {
      store->writer().Put("k", value, 0);
      store.Commit();
    }
    ASSERT_TRUE(store->writer().Compact(4).ok());
    store.Commit();
    swept = store.StartSweep();
    EXPECT_EQ(swept.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    EXPECT_EQ(reader.Get("k", 2).value().fields().value, "old");
  }
  EXPECT_TRUE(swept.get().ok());
  EXPECT_FALSE(store->Read(Patience::kMayWait).Get("k", 2).value());
}

TEST(Store, ANarrowScanOfALongHistoryVisitsOnlyItsOwnChangesInOrder) {
  OpenStore store(0);
  Dice dice(1);
  // Wanted keys are few, and each revision changes three of them.
  std::vector<std::pair<ChangeId, std::string>> wanted;
  for (Revision revision = 2; revision < 100'000; ++revision) {
    const bool ours = dice.OneIn(200);
    const int number = dice.Below(200);
    for (std::uint32_t index = 0; index < (ours ? 3 : 1); ++index) {
      const std::string key = "k" + std::to_string(3 * number + index) + (ours ? "+" : "-");
      store->writer().Put(key, "", 0);
      if (ours) wanted.push_back({{revision, index}, key});
    }
    store->writer().EndRevision();
  }
  const Revision last = store.Commit()->window.current;

  Reader reader = store->Read(Patience::kMayWait);
  const KeyRange range = KeyRange::Prefix("k");
  const auto wants = [](std::string_view key) { return key.ends_with('+'); };
  for (const std::size_t skipped : {0, 1, 1'001}) {
    std::vector<std::pair<ChangeId, std::string>> visited;
    const auto visit = [&](const ChangeLog::Row& row) {
      visited.emplace_back(row.id, Fields::ParseKey(row.record));
      return true;
    };
    const ChangeScan scan{
        .first = wanted[skipped].first, .last = last, .ranges = {&range, 1}, .wants = wants};
    ASSERT_TRUE(reader.ScanChanges(scan, visit).ok());
    EXPECT_TRUE(std::ranges::equal(visited, std::span(wanted).subspan(skipped))) << skipped;
  }
}

TEST(Store, AnImpatientReaderNeverGoesToDisk) {
  OpenStore store(0);
  store->writer().Put("k", "v", 0);
  store.Commit();
  Reader reader = store->Read(Patience::kImmediate);
  EXPECT_EQ(RefusalOf(reader.Get("k", 2).status()), Refusal::kWouldWait);
  EXPECT_EQ(reader.Get("k", 2, /*values=*/false).value().fields().version, 1);
}

}  // namespace
}  // namespace watchkv::store
