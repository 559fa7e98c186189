#include "replication/raft_log.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "dice.h"
#include "scratch_folder.h"

namespace watchkv::replication {
namespace {

using Entries = std::vector<std::string>;

class RaftLogTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kSegmentBytes = 1024;

  Result<Entries> Reopen() {
    Entries found;
    places_.clear();
    const auto replay = [&](internal::LogFrame& frame, RaftLog::Place place) {
      places_.push_back(place);
      found.push_back(frame.entries(0).data());
      return absl::OkStatus();
    };
    WATCHKV_ASSIGN_OR_RETURN(log_, RaftLog::Open(folder_.path(), replay, kSegmentBytes));
    return found;
  }

  void Append(const std::string& data) {
    written_.push_back(data);
    internal::LogFrame frame;
    frame.set_first_index(written_.size());
    frame.add_entries()->set_data(data);
    places_.push_back(log_->Append(frame).value());
  }

  std::vector<std::string> Files() {
    std::vector<std::string> names = disk::ListFolder(folder_.path()).value();
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
    return names;
  }
  disk::File Open(const std::string& name) {
    return disk::File::Open(folder_.path() / name, O_RDWR).value();
  }

  ScratchFolder folder_;
  std::optional<RaftLog> log_;
  Entries written_;
  std::vector<RaftLog::Place> places_;
  Dice dice_{1};
};

TEST_F(RaftLogTest, ReusedFilesNeverBringOldFramesBack) {
  ASSERT_TRUE(Reopen().ok());
  std::size_t trimmed = 0;
  for (int round = 0; round < 1'000; ++round) {
    // Equal sizes put an old frame exactly where the next one is looked for.
    Append(dice_.OneIn(20) ? dice_.Text("ab", 0, 3'000) : dice_.Text("ab", 100, 100));
    if (dice_.OneIn(15)) {
      trimmed += dice_.Below(written_.size() - trimmed + 1);
      ASSERT_TRUE(log_->Trim(trimmed, dice_.Below(4)).ok());
    }
    if (!dice_.OneIn(30)) continue;
    const Entries found = Reopen().value();
    ASSERT_GE(found.size(), std::max<std::size_t>(written_.size() - trimmed, 1));
    ASSERT_EQ(found, Entries(written_.end() - std::ssize(found), written_.end()));
  }
  ASSERT_TRUE(log_->Trim(written_.size(), 0).ok());
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(RaftLogTest, AfterACleanStopAFlippedByteCostsNothingOrIsRefusedByName) {
  ASSERT_TRUE(Reopen().ok());
  for (int i = 0; i < 12; ++i) Append(dice_.Text("ab", 100, 100));
  ASSERT_GT(Files().size(), 1);
  log_.reset();
  int refusals = 0;
  for (const std::string& name : Files()) {
    disk::File file = Open(name);
    const std::string original = file.ReadAll().value();
    for (std::size_t at = 0; at < original.size(); at += 3) {
      ASSERT_TRUE(file.WriteAt(at, std::string(1, static_cast<char>(original[at] ^ 0x10))).ok());
      const Result<Entries> found = Reopen();
      if (found.ok()) {
        ASSERT_TRUE(*found == written_) << name << " at " << at;
      } else {
        ASSERT_NE(found.status().message().find(name), std::string::npos) << found.status();
        ++refusals;
      }
      ASSERT_TRUE(file.WriteAt(at, original.substr(at, 1)).ok());
    }
  }
  EXPECT_GT(refusals, 400);
}

TEST_F(RaftLogTest, GoesOnAfterATornFrame) {
  ASSERT_TRUE(Reopen().ok());
  Append("kept");
  Append(std::string(500, 'x'));
  ASSERT_TRUE(Open(Files().back()).WriteAt(300, std::string(100, '\0')).ok());
  written_.pop_back();
  ASSERT_EQ(Reopen().value(), written_);
  Append("next");
  EXPECT_EQ(Reopen().value(), written_);
}

TEST_F(RaftLogTest, GoesOnAfterAFileHasLostOnlyItsPadding) {
  ASSERT_TRUE(Reopen().ok());
  for (const char* data : {"a", "bb", "ccc"}) {
    Append(data);
    const std::size_t end = Open(Files().back()).ReadAll().value().find_last_not_of('\0') + 1;
    std::filesystem::resize_file(folder_.path() / Files().back(), end);
    ASSERT_EQ(Reopen().value(), written_);
  }
}

TEST_F(RaftLogTest, AFrameIsReadBackByItsPlaceUntilItIsDamagedOrTrimmed) {
  ASSERT_TRUE(Reopen().ok());
  for (int i = 0; i < 30; ++i) Append(dice_.Text("ab", 1, 300));
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < written_.size(); ++i) {
      EXPECT_EQ(log_->Read(places_.at(i)).value().entries(0).data(), written_[i]);
    }
    ASSERT_TRUE(Reopen().ok());
  }
  ASSERT_TRUE(Open(Files().front()).WriteAt(kFrameHeaderBytes, "?").ok());
  EXPECT_EQ(log_->Read(places_.front()).status().code(), absl::StatusCode::kDataLoss);
  ASSERT_TRUE(log_->Trim(written_.size(), 0).ok());
  EXPECT_EQ(log_->Read(places_.front()).status().code(), absl::StatusCode::kNotFound);
}

TEST_F(RaftLogTest, AMissingFileIsRefused) {
  ASSERT_TRUE(Reopen().ok());
  for (int i = 0; i < 3; ++i) Append(std::string(kSegmentBytes, 'x'));
  for (const std::string& name : {Files()[1], Files()[2]}) {
    std::filesystem::rename(folder_.path() / name, folder_.path() / "aside");
    EXPECT_EQ(Reopen().status().code(), absl::StatusCode::kDataLoss) << name;
    std::filesystem::rename(folder_.path() / "aside", folder_.path() / name);
  }
}

}  // namespace
}  // namespace watchkv::replication
