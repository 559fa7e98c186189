#include "replication/checkpoint_sender.h"

#include <fcntl.h>

#include "base/text.h"

namespace watchkv::replication {
namespace {

constexpr std::size_t kPieceBytes = 1 << 20;
constexpr auto kPiecePatience = std::chrono::minutes(1);
constexpr auto kInstallPatience = std::chrono::minutes(30);

}  // namespace

// For the pool's thread only.
class CheckpointSender::Files {
 public:
  Files(std::unique_ptr<disk::Database> database, disk::Path folder)
      : database_(std::move(database)), folder_(std::move(folder)) {}

  Result<internal::CheckpointPiece> Next() {
    if (database_) {
      WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(folder_));
      WATCHKV_RETURN_IF_ERROR(std::exchange(database_, nullptr)->Checkpoint(folder_));
      WATCHKV_ASSIGN_OR_RETURN(names_, disk::ListFolder(folder_));
    }
    internal::CheckpointPiece piece;
    if (names_.empty()) return piece;
    piece.set_name(names_.back());
    WATCHKV_ASSIGN_OR_RETURN(const auto file, disk::File::Open(folder_ / piece.name(), O_RDONLY));
    WATCHKV_ASSIGN_OR_RETURN(*piece.mutable_data(), file.ReadAt(offset_, kPieceBytes));
    offset_ += kPieceBytes;
    if (piece.data().size() < kPieceBytes) {
      names_.pop_back();
      offset_ = 0;
    }
    return piece;
  }

  // What is left over goes at the next start.
  void Remove() { disk::RemoveAll(folder_).IgnoreError(); }

 private:
  std::unique_ptr<disk::Database> database_;
  const disk::Path folder_;
  std::vector<std::string> names_;
  std::uint64_t offset_ = 0;
};

CheckpointSender::CheckpointSender(net::EventLoop& loop, WorkerPool& pool,
                                   std::unique_ptr<disk::Database> database, disk::Path folder,
                                   OnEnd on_end)
    : errands_(loop, pool),
      files_(std::make_shared<Files>(std::move(database), std::move(folder))),
      on_end_(std::move(on_end)),
      deadline_(loop) {}

CheckpointSender::~CheckpointSender() {
  errands_.Run([files = std::move(files_)] { files->Remove(); });
}

void CheckpointSender::Start(PeerNetwork& network, MemberId to, Term term) {
  link_ = network.CallForCheckpoint(to, term, *this);
  Allow(link_ ? kPiecePatience : net::Clock::duration());
}

void CheckpointSender::OnMessage(std::string_view message) {
  const Welcome welcome = ParseWelcome(message);
  if (welcome.verdict() != Welcome::ACCEPTED) {
    return End(absl::UnavailableError(Escape(welcome.reason())));
  }
  if (stage_ == Stage::kOffered) return SendNext();
  End(absl::OkStatus());
}

void CheckpointSender::OnDrained() {
  if (stage_ == Stage::kSending) SendNext();
}

void CheckpointSender::SendNext() {
  stage_ = Stage::kReading;
  deadline_.Cancel();
  errands_.Run([files = files_] { return files->Next(); },
               [this](const Result<internal::CheckpointPiece>& piece) {
                 if (!piece.ok()) return End(piece.status());
                 const bool last = piece->name().empty();
                 stage_ = last ? Stage::kAwaitingInstall : Stage::kSending;
                 Allow(last ? kInstallPatience : kPiecePatience);
                 link_->Send(piece->SerializeAsString());
               });
}

void CheckpointSender::Allow(net::Clock::duration time) {
  deadline_.Start(time, [this] { End(absl::UnavailableError("the member does not answer")); });
}

void CheckpointSender::End(const absl::Status& status) { std::exchange(on_end_, nullptr)(status); }

}  // namespace watchkv::replication
