#include "cli/commands.h"
#include "cli/listing.h"

namespace watchkv::cli {

absl::Status Run(const LsCommand& command, const Context& context) {
  Listing listing(command.path, 0);
  while (true) {
    const auto next = listing.Next(context.client);
    if (!next.ok() || !next->has_value()) return next.status();
    absl::Status status = context.out.Write(context.json ? ToJson(**next) : Label(**next) + '\n');
    if (!status.ok()) return status;
  }
}

}  // namespace watchkv::cli
