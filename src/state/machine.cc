#include "state/machine.h"

#include "base/wire.h"
#include "state/mutation.h"
#include "state/transaction.h"

namespace watchkv::state {

using internal::Command;

void AppendCommand(std::string& entry, Command::KindCase kind, std::string_view request) {
  wire::AppendVarint(entry, wire::FieldSize(request.size()));
  wire::AppendBytes(entry, kind, request);
}

Result<std::vector<Result<Reply>>> Machine::Apply(std::string_view entry) {
  std::vector<Result<Reply>> outcomes;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(entry.data()),
                                               static_cast<int>(entry.size()));
  for (int size = 0; input.ReadVarintSizeAsInt(&size); input.Skip(size)) {
    // Refusing, rather than failing, keeps one odd request from stopping every later start.
    if (!wire::Parse(entry.substr(input.CurrentPosition(), size), command_)) {
      outcomes.emplace_back(absl::InvalidArgumentError("watchkv: the request is nested too deep"));
      continue;
    }
    Result<Reply> outcome = Run(command_);
    if (!outcome.ok() && !RefusalOf(outcome.status())) return outcome.status();
    writer_.EndRevision();
    outcomes.push_back(std::move(outcome));
  }
  return outcomes;
}

Result<Reply> Machine::Run(const Command& command) {
  switch (command.kind_case()) {
    case Command::kPut:
      WATCHKV_RETURN_IF_ERROR(CheckPut(writer_.reader(), command.put()));
      return Put(writer_, command.put());
    case Command::kDeleteRange:
      return DeleteRange(writer_, command.delete_range());
    case Command::kTxn:
      return Transact(writer_, command.txn());
    case Command::kCompact:
      WATCHKV_RETURN_IF_ERROR(writer_.Compact(command.compact().revision()));
      return Reply{.revision = writer_.reader().window().current};
    case Command::KIND_NOT_SET:
      break;
  }
  return absl::DataLossError("the log holds a command that this watchkv does not know");
}

}  // namespace watchkv::state
