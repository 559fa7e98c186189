// Any file must be read as a backup or refused, as `watchkv snapshot status` does it. Unless told
// not to, this adds the padding and the checksum, which no fuzzer would guess.
// Input: whether to seal | the file
// Needs: admin backup proto
#include "admin/jobs.h"
#include "backup/sha256.h"
#include "base/wire.h"
#include "etcd/accounts.pb.h"
#include "store/record.h"
#include "target.h"
#include "watchkv/v1/observers.pb.h"

namespace watchkv::fuzz {
namespace {

class Unwatched final : public admin::Progress {
  void Show(std::string_view, Unit, std::uint64_t, std::uint64_t) override {}
  void Note(std::string_view) override {}
};

bool RunBackup(std::string_view input) {
  const bool seal = TakeByte(input) != 0;
  std::string file(input);
  if (seal) {
    file.resize((file.size() / backup::kBlockBytes + 1) * backup::kBlockBytes);
    backup::Sha256 hash;
    hash.Add(file);
    file += hash.Finish();
  }
  Unwatched progress;
  const Result<admin::BackupSummary> summary = admin::Inspect(FileWith(file), progress);
  WATCHKV_CHECK(summary.ok() ? summary->bytes == file.size()
                             : absl::IsDataLoss(summary.status()) ||
                                   absl::IsFailedPrecondition(summary.status()));
  return summary.ok();
}

void AppendField(std::string& body, std::string_view bytes) { body += bytes; }
void AppendField(std::string& body, std::uint64_t number) { wire::AppendVarint(body, number); }

template <typename Entry>
std::string Encoded(Entry entry) {
  std::string body;
  entry.Fields([&](const auto&... fields) { (AppendField(body, fields), ...); });
  std::string head{static_cast<char>(Entry::kTag)};
  wire::AppendVarint(head, body.size());
  return head + body;
}

const Target kBackupTarget("backup", RunBackup, [] {
  v1::CreateObserverRequest observer;
  observer.set_name("index");
  observer.add_selectors()->set_glob("/a/**");
  observer.add_selectors()->mutable_tree()->set_path("/b");
  authpb::Role role;
  role.set_name("root");
  role.add_keypermission()->set_key("/a");
  authpb::User user;
  user.set_name("root");
  user.add_roles("root");
  return Seeds{"\1" + std::string(backup::kFormatWords) + "1\n" +
               Encoded(backup::Header{.store_id = 1, .revision = 3, .keys = 1}) +
               Encoded(backup::Change{0, 0, store::Record({"/a", 2, 2, 1, "v", 7}).encoded()}) +
               Encoded(backup::Change{1, 9, store::Record({"/b", 0, 3}).encoded()}) +
               Encoded(backup::Lease{7, 60}) +
               Encoded(backup::Observer{9, observer.SerializeAsString()}) +
               Encoded(backup::DirtyKey{9, 2, 1000, "/a"}) +
               Encoded(backup::Role{role.SerializeAsString()}) +
               Encoded(backup::User{user.SerializeAsString()}) + Encoded(backup::Auth{true, 4}) +
               static_cast<char>(backup::Tag::kEnd)};
});

}  // namespace
}  // namespace watchkv::fuzz
