#pragma once

#include <vector>

#include "internal/storage.pb.h"
#include "state/reply.h"
#include "store/writer.h"

namespace watchkv::state {

// Adds a command to a Raft entry. `request` is the encoded message that `kind` calls for.
void AppendCommand(std::string& entry, internal::Command::KindCase kind, std::string_view request);

// Applies Raft entries to the store. The same entries always give the same state and the same
// replies: nothing here may look at a clock or a socket.
class Machine {
 public:
  explicit Machine(store::Writer& writer) : writer_(writer) {}

  // One outcome for each command. A failure of the whole means that the disk failed halfway:
  // nothing more may be applied or committed.
  Result<std::vector<Result<Reply>>> Apply(std::string_view entry);

 private:
  Result<Reply> Run(const internal::Command& command);

  store::Writer& writer_;
  internal::Command command_;
};

}  // namespace watchkv::state
