#include "disk/appender.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <string>

#include "dice.h"
#include "scratch_folder.h"

namespace watchkv::disk {
namespace {

std::string ContentsOf(const Path& path) { return File::Open(path, O_RDONLY)->ReadAll().value(); }

TEST(AppenderTest, KeepsWhatCameBeforeAtAnyOffsetAndSize) {
  const ScratchFolder folder;
  const Path path = folder.path() / "file";
  Dice dice(1);
  std::string expected;
  for (const std::size_t large : {4'095, 4'096, 4'097, 70'000, 1 << 20, (2 << 20) + 1}) {
    Appender appender = Appender::Open(path, expected.size(), 2 << 20).value();
    for (const std::size_t size : {large, std::size_t{1}, large % 9'001}) {
      const std::string bytes = dice.Text("abcdefg", size, size);
      ASSERT_TRUE(appender.Append(bytes).ok());
      expected += bytes;
      const std::string found = ContentsOf(path);
      ASSERT_TRUE(found.starts_with(expected)) << large;
      ASSERT_EQ(found.find_first_not_of('\0', expected.size()), std::string::npos) << large;
    }
  }
}

TEST(AppenderTest, AWriteThatCannotBypassTheCacheGoesThroughIt) {
  const ScratchFolder folder;
  const Path path = folder.path() / "file";
  File file = File::Open(path, O_RDWR | O_CREAT).value();
  file.BypassCache();
  ASSERT_EQ(file.WriteAt(0, "less than a block"), absl::OkStatus());
  EXPECT_EQ(ContentsOf(path), "less than a block");
}

}  // namespace
}  // namespace watchkv::disk
