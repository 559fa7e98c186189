#include "replication/raft_views.h"

#include "base/check.h"

namespace watchkv::replication {

static_assert(int{Entry::COMMANDS} == RAFT_COMMAND && int{Entry::TERM_START} == RAFT_BARRIER &&
              int{Entry::MEMBERSHIP} == RAFT_CHANGE);

raft_configuration ConfigurationOf(const Membership& membership) {
  raft_configuration configuration{};
  raft_configuration_init(&configuration);
  for (const Member& member : membership.members()) {
    // It needs only that the addresses differ.
    const std::string address = std::to_string(member.id());
    WATCHKV_CHECK(raft_configuration_add(&configuration, member.id(), address.c_str(),
                                         Votes(member) ? RAFT_VOTER : RAFT_STANDBY) == 0);
  }
  return configuration;
}

void EntryViews::Add(Term term, Entry::Type type, const Membership* membership) {
  raft_buffer encoded{};
  if (membership) {
    raft_configuration configuration = ConfigurationOf(*membership);
    WATCHKV_CHECK(raft_configuration_encode(&configuration, &encoded) == 0);
    raft_configuration_close(&configuration);
    configurations_.emplace_back(encoded.base, &raft_free);
  }
  views_.push_back({term, static_cast<raft_entry_type>(type), encoded, batch_});
}

}  // namespace watchkv::replication
