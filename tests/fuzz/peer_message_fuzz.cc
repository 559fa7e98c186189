// Whatever its peers send, and whenever, a member may refuse to go on but must not crash.
// Input: a Hello, then PeerMessages. Each comes after a byte that picks its sender and the time
// that passes, and a byte that is its size.
// Needs: node
#include "../unit/scratch_folder.h"
#include "base/wire.h"
#include "node/entry_parts.h"
#include "node/read_barrier.h"
#include "replication/dialer.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

using replication::PeerMessage;

class DeadLetters final : public replication::Outbox {
  void Send(replication::MemberId, const PeerMessage&) override {}
  bool HasRoom(replication::MemberId) const override { return true; }
  void Flush() override {}
  void SendCheckpoint(replication::MemberId, replication::Term) override {}
};

replication::Consensus::Stored ThreeFounders() {
  replication::Consensus::Stored stored;
  stored.position.set_index(2);
  stored.position.set_term(1);
  stored.membership.set_index(2);
  stored.membership.set_store_id(1);
  for (const replication::MemberId id : {1, 2, 3}) {
    replication::Member& member = *stored.membership.add_members();
    member.set_id(id);
    member.set_role(replication::Member::VOTER);
  }
  return stored;
}

std::string_view TakeSized(std::string_view& input) {
  const std::size_t size = TakeByte(input);
  const std::string_view taken = input.substr(0, size);
  input.remove_prefix(taken.size());
  return taken;
}

absl::Status TakeTurn(replication::Consensus& consensus, node::ReadBarrier& reads,
                      replication::Outbox& outbox) {
  if (consensus.accepting()) consensus.Submit(std::string(2, '\0'));
  WATCHKV_RETURN_IF_ERROR(consensus.Send(outbox));
  if (consensus.needs_sync()) WATCHKV_RETURN_IF_ERROR(consensus.Sync());
  while (consensus.has_committed()) {
    WATCHKV_ASSIGN_OR_RETURN(const replication::Entry* entry, consensus.TakeCommitted());
    std::string_view data = entry->data();
    node::TakeParts(data);
  }
  reads.Add([](const absl::Status&) {});
  reads.Send(outbox);
  reads.Release();
  return consensus.Trim(consensus.position().index(), 0);
}

bool RunPeer(std::string_view input) {
  const replication::Consensus::Stored stored = ThreeFounders();
  internal::Identity self;
  self.set_cluster_id(1);
  self.set_member_id(1);
  replication::Hello hello;
  const std::string_view greeting = TakeSized(input);
  replication::ParseWelcome(greeting);
  if (!wire::Parse(greeting, hello) ||
      replication::Judge(hello, self, stored.membership).verdict() != internal::Welcome::ACCEPTED) {
    return false;
  }
  const ScratchFolder folder;
  WATCHKV_CHECK(replication::EntryLog::Create(folder.path(), stored.position).ok());
  const auto consensus = replication::Consensus::Open(folder.path(), 1, stored, {}).value();
  node::ReadBarrier reads(*consensus, 1);
  DeadLetters outbox;
  while (!input.empty()) {
    const unsigned char choice = TakeByte(input);
    const replication::MemberId from = 2 + choice % 4;
    PeerMessage message;
    if (!wire::Parse(TakeSized(input), message)) return false;
    consensus->Advance(choice / 4 * 50);
    reads.Receive(outbox, from, message);
    if (!consensus->Receive(from, message).ok() || !TakeTurn(*consensus, reads, outbox).ok()) {
      return false;
    }
  }
  return consensus->position().index() > stored.position.index();
}

Seeds PeerSeeds() {
  const auto sized = [](const google::protobuf::Message& message) {
    return static_cast<char>(message.ByteSizeLong()) + message.SerializeAsString();
  };
  internal::Identity caller;
  caller.set_cluster_id(1);
  caller.set_member_id(2);
  const std::string hello = sized(replication::MakeHello(caller, {}, 1));

  PeerMessage message;
  PeerMessage::Append& append = *message.mutable_append();
  append.set_term(2);
  append.set_previous_index(2);
  append.set_previous_term(1);
  append.set_commit(4);
  for (const auto type : {replication::Entry::COMMANDS, replication::Entry::MEMBERSHIP}) {
    replication::Entry& entry = *append.add_entries();
    entry.set_term(2);
    entry.set_type(type);
    entry.set_data(ThreeFounders().membership.SerializeAsString());
  }
  const std::string following = hello + '\0' + sized(message);

  message.mutable_vote()->set_term(2);
  message.mutable_vote()->set_granted(true);
  message.mutable_vote()->set_pre_vote(true);
  std::string leading = hello + '\xf0' + sized(message);
  message.mutable_vote()->set_pre_vote(false);
  leading += '\0' + sized(message);
  message.mutable_appended()->set_term(2);
  message.mutable_appended()->set_last_index(3);
  leading += '\0' + sized(message);
  return {following, leading};
}

const Target kPeerTarget("peer_message", RunPeer, PeerSeeds);

}  // namespace
}  // namespace watchkv::fuzz
