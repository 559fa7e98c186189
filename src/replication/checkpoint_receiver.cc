#include "replication/checkpoint_receiver.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>

#include "base/wire.h"

namespace watchkv::replication {
namespace {

constexpr std::size_t kLargestPiece = 2 << 20;
// Small, steady syncs, so that the log's own are not held up behind a large one.
constexpr std::uint64_t kBytesPerSync = 8 << 20;
constexpr auto kSenderPatience = std::chrono::minutes(2);

bool IsPlainFileName(const std::string& name) {
  return absl::ascii_isalnum(name.front()) &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

}  // namespace

// For the pool's thread only.
class CheckpointReceiver::Files {
 public:
  explicit Files(disk::Path folder) : folder_(std::move(folder)) {}

  absl::Status Add(const internal::CheckpointPiece& piece) {
    if (!std::exchange(begun_, true)) {
      WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(folder_));
      WATCHKV_RETURN_IF_ERROR(disk::CreateFolder(folder_));
    }
    if (file_ && (piece.name() != name_ || offset_ % kBytesPerSync == 0)) {
      WATCHKV_RETURN_IF_ERROR(file_->Sync());
    }
    if (piece.name().empty()) return disk::SyncFolder(folder_);
    if (std::exchange(name_, piece.name()) != piece.name()) {
      if (!IsPlainFileName(name_)) return Invalid("a file of the checkpoint has a bad name");
      WATCHKV_ASSIGN_OR_RETURN(file_,
                               disk::File::Open(folder_ / name_, O_WRONLY | O_CREAT | O_EXCL));
      offset_ = 0;
    }
    return file_->WriteAt(std::exchange(offset_, offset_ + piece.data().size()), piece.data());
  }

  // What is left over goes at the next start.
  void Remove() { disk::RemoveAll(folder_).IgnoreError(); }

 private:
  const disk::Path folder_;
  bool begun_ = false;
  std::string name_;
  std::optional<disk::File> file_;
  std::uint64_t offset_ = 0;
};

CheckpointReceiver::CheckpointReceiver(net::EventLoop& loop, WorkerPool& pool,
                                       std::unique_ptr<net::Link> link, std::uint64_t cluster_id,
                                       disk::Path folder, Steps steps)
    : errands_(loop, pool),
      link_(std::move(link)),
      cluster_id_(cluster_id),
      files_(std::make_shared<Files>(std::move(folder))),
      steps_(std::move(steps)),
      deadline_(loop) {
  link_->SetHandler(*this);
  link_->SetMaxMessageBytes(kLargestPiece);
  Answer(absl::OkStatus());
  AwaitPiece();
}

CheckpointReceiver::~CheckpointReceiver() {
  errands_.Run([files = std::move(files_)] { files->Remove(); });
}

void CheckpointReceiver::AwaitPiece() {
  deadline_.Start(kSenderPatience, [this] { End(absl::UnavailableError("the leader stopped")); });
}

void CheckpointReceiver::OnMessage(std::string_view message) {
  internal::CheckpointPiece piece;
  if (!wire::Parse(message, piece)) return End(Invalid("a piece of the checkpoint is malformed"));
  link_->PauseReading();
  deadline_.Cancel();
  if (!piece.name().empty()) {
    return errands_.Run([files = files_, piece = std::move(piece)] { return files->Add(piece); },
                        [this](const absl::Status& written) {
                          if (!written.ok()) return End(written);
                          AwaitPiece();
                          link_->ResumeReading();
                        });
  }
  all_received_ = true;
  errands_.Run(
      [files = files_, stage = steps_.stage]() -> Result<Consensus::Stored> {
        WATCHKV_RETURN_IF_ERROR(files->Add({}));
        return stage();
      },
      [this](Result<Consensus::Stored> staged) {
        if (staged.ok()) steps_.install(std::move(*staged));
        End(staged.status());
      });
}

void CheckpointReceiver::OnClosed(const absl::Status& why) {
  link_.reset();
  if (!all_received_) End(why);
}

void CheckpointReceiver::Answer(const absl::Status& status) {
  Welcome welcome;
  welcome.set_cluster_id(cluster_id_);
  if (!status.ok()) welcome.set_verdict(Welcome::REFUSED);
  welcome.set_reason(std::string(status.message()));
  link_->Send(welcome.SerializeAsString());
  link_->Flush();
}

void CheckpointReceiver::End(const absl::Status& status) {
  if (link_) Answer(status);
  std::exchange(steps_.end, nullptr)(status);
}

}  // namespace watchkv::replication
