#include "replication/consensus.h"

#include <fmt/core.h>

#include <chrono>
#include <random>
#include <vector>

#include "base/check.h"
#include "base/log.h"
#include "replication/libraft.h"

namespace watchkv::replication {
namespace {

raft_buffer BufferOf(const std::string& bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size()};
}

// libraft takes over each configuration that an event carries.
raft_configuration DecodeConfiguration(const std::string& encoded) {
  raft_configuration configuration{};
  const raft_buffer buffer = BufferOf(encoded);
  WATCHKV_CHECK(raft_configuration_decode(&buffer, &configuration) == 0);
  return configuration;
}

raft_snapshot_metadata SnapshotAt(const internal::AppliedPosition& position) {
  return {position.index(), position.term(), DecodeConfiguration(position.configuration()),
          position.configuration_index()};
}

// The entry stays ours, though libraft insists on a batch pointer.
raft_entry View(internal::LogFrame::Entry& entry) {
  return {entry.term(), static_cast<raft_entry_type>(entry.type()), BufferOf(entry.data()), &entry};
}

}  // namespace

absl::Status Consensus::Bootstrap(const disk::Path& folder, std::uint64_t member_id,
                                  const std::string& peer_url) {
  raft_configuration members{};
  raft_configuration_init(&members);
  WATCHKV_CHECK(raft_configuration_add(&members, member_id, peer_url.c_str(), RAFT_VOTER) == 0);
  raft_buffer encoded{};
  WATCHKV_CHECK(raft_configuration_encode(&members, &encoded) == 0);
  raft_configuration_close(&members);

  internal::LogFrame frame;
  frame.set_term(1);
  frame.set_first_index(1);
  Entry& entry = *frame.add_entries();
  entry.set_term(1);
  entry.set_type(RAFT_CHANGE);
  entry.set_data(encoded.base, encoded.len);
  raft_free(encoded.base);

  WATCHKV_ASSIGN_OR_RETURN(RaftLog log,
                           RaftLog::Open(folder, [](internal::LogFrame&, RaftLog::Place) {
                             return absl::FailedPreconditionError("it should be empty");
                           }));
  return log.Append(frame).status();
}

Result<std::unique_ptr<Consensus>> Consensus::Open(const disk::Path& folder,
                                                   std::uint64_t member_id,
                                                   const internal::AppliedPosition& applied) {
  std::unique_ptr<Consensus> consensus(new Consensus(member_id, applied));
  WATCHKV_RETURN_IF_ERROR(consensus->Recover(folder));
  WATCHKV_RETURN_IF_ERROR(consensus->Start());
  return consensus;
}

Consensus::Consensus(std::uint64_t member_id, const internal::AppliedPosition& applied)
    : member_id_(member_id),
      raft_(std::make_unique<raft>()),
      position_(applied),
      trimmed_index_(applied.index()) {
  WATCHKV_CHECK(raft_init(raft_.get(), nullptr, nullptr, member_id, "self") == 0);
  // The default tracer formats messages that nobody reads, at several times the cost of a step.
  raft_->tracer = nullptr;
  raft_seed(raft_.get(), std::random_device()());
}

Consensus::~Consensus() { raft_close(raft_.get(), nullptr); }

absl::Status Consensus::Recover(const disk::Path& folder) {
  const std::uint64_t first_needed = position_.index() + 1;
  std::uint64_t next_index = 0;
  const auto replay = [&](internal::LogFrame& frame, RaftLog::Place) {
    if (frame.first_index() > first_needed + untaken_.size()) {
      return absl::DataLossError("the entries before it are in neither the log nor the store");
    }
    term_ = frame.term();
    next_index = frame.first_index();
    untaken_.resize(std::max(next_index, first_needed) - first_needed);
    for (Entry& entry : *frame.mutable_entries()) {
      if (next_index++ >= first_needed) untaken_.push_back(std::move(entry));
    }
    return absl::OkStatus();
  };
  WATCHKV_ASSIGN_OR_RETURN(log_, RaftLog::Open(folder, replay));
  if (next_index < first_needed) {
    return absl::DataLossError(
        fmt::format("the log in {} has lost its end; restore the data folder from a copy",
                    Quoted(folder.native())));
  }
  return absl::OkStatus();
}

absl::Status Consensus::Start() {
  // libraft lets a sole voter lead without a new term. After a crash, it could then write another
  // entry under an index and term that a learner already holds.
  ++term_;
  WATCHKV_RETURN_IF_ERROR(log_->Append(NextFrame()).status());

  std::vector<raft_entry> entries;
  entries.reserve(untaken_.size());
  for (Entry& entry : untaken_) entries.push_back(View(entry));
  std::optional<raft_snapshot_metadata> snapshot;
  if (position_.index() > 0) snapshot = SnapshotAt(position_);
  raft_event event{.type = RAFT_START};
  event.start = {term_,
                 member_id_,
                 snapshot ? &*snapshot : nullptr,
                 position_.index() + 1,
                 entries.data(),
                 static_cast<unsigned>(entries.size())};
  Step(event);
  if (raft_state(raft_.get()) != RAFT_LEADER) {
    return absl::FailedPreconditionError("the log and the store come from different data folders");
  }
  // A leader knows what is committed only once an entry of its own term is.
  Entry barrier;
  barrier.set_type(RAFT_BARRIER);
  return Submit(std::move(barrier));
}

absl::Status Consensus::Propose(std::string commands) {
  Entry entry;
  entry.set_type(RAFT_COMMAND);
  entry.set_data(std::move(commands));
  return Submit(std::move(entry));
}

absl::Status Consensus::Submit(Entry entry) {
  entry.set_term(term_);
  raft_entry view = View(entry);
  raft_event submit{.type = RAFT_SUBMIT};
  submit.submit = {&view, 1};
  Step(submit);

  internal::LogFrame frame = NextFrame();
  WATCHKV_CHECK(frame.first_index() == raft_last_index(raft_.get()));
  *frame.add_entries() = std::move(entry);
  WATCHKV_RETURN_IF_ERROR(log_->Append(frame).status());
  untaken_.push_back(std::move(*frame.mutable_entries(0)));

  raft_event persisted{.type = RAFT_PERSISTED_ENTRIES};
  persisted.persisted_entries = {frame.first_index()};
  Step(persisted);
  return absl::OkStatus();
}

std::optional<std::string> Consensus::TakeCommitted() {
  if (position_.index() >= raft_commit_index(raft_.get())) return std::nullopt;
  Entry entry = std::move(untaken_.front());
  untaken_.pop_front();
  position_.set_index(position_.index() + 1);
  position_.set_term(entry.term());
  if (entry.type() == RAFT_CHANGE) {
    position_.set_configuration_index(position_.index());
    position_.set_configuration(entry.data());
    raft_event event{.type = RAFT_CONFIGURATION};
    event.configuration = {position_.index(), DecodeConfiguration(entry.data())};
    Step(event);
  }
  return entry.type() == RAFT_COMMAND ? std::move(*entry.mutable_data()) : std::string();
}

absl::Status Consensus::Trim(const internal::AppliedPosition& flushed, std::size_t spare_segments) {
  if (flushed.index() > trimmed_index_) {
    trimmed_index_ = flushed.index();
    raft_event event{.type = RAFT_SNAPSHOT};
    event.snapshot = {SnapshotAt(flushed), 0};
    Step(event);
  }
  return log_->Trim(trimmed_index_, spare_segments);
}

internal::LogFrame Consensus::NextFrame() const {
  internal::LogFrame frame;
  frame.set_term(term_);
  frame.set_voted_for(member_id_);
  frame.set_first_index(position_.index() + untaken_.size() + 1);
  return frame;
}

void Consensus::Step(raft_event& event) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  event.time = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  raft_update update{};
  WATCHKV_CHECK(raft_step(raft_.get(), &event, &update) == 0);
  // Alone, we have nobody to write to and no election to hold.
  WATCHKV_CHECK(update.messages.n == 0 && raft_current_term(raft_.get()) == term_);
}

}  // namespace watchkv::replication
