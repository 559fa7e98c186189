#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "base/text.h"
#include "cli/import_spool.h"
#include "cli/progress_line.h"

namespace watchkv::cli {
namespace {

// Writes keys a transaction at a time, in order, so that it always knows how far it has come.
class Importer {
 public:
  Importer(const ImportCommand& command, const Client& client, std::int64_t total)
      : command_(command), client_(client), total_(total) {}

  Revision revision() const { return revision_; }

  absl::Status Add(ImportSpool::Entry entry) {
    // One transaction may not write a key twice.
    if (std::ssize(keys_) == command_.max_txn_ops || keys_.contains(entry.key) ||
        bytes_ + entry.txn_bytes() > command_.max_request_bytes) {
      WATCHKV_RETURN_IF_ERROR(Commit());
    }
    if (keys_.empty()) first_line_ = entry.line;
    last_line_ = entry.line;
    bytes_ += entry.txn_bytes();
    keys_.insert(entry.key);
    txn_.Then(Op::Put(std::move(entry.key), std::move(entry.value)));
    return absl::OkStatus();
  }

  absl::Status Commit() {
    if (keys_.empty()) return absl::OkStatus();
    const Result<TxnResult> result = client_.Commit(txn_);
    if (!result.ok()) return Stopped(result.status());
    revision_ = result->revision;
    written_ += std::ssize(keys_);
    txn_ = {};
    keys_.clear();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  absl::Status Stopped(const absl::Status& cause) const {
    const std::string doubt = absl::IsUnknown(cause) ? fmt::format(", and perhaps lines {} to {}",
                                                                   first_line_, last_line_)
                                                     : "";
    return {cause.code(),
            fmt::format("imported only {} of {}: those before line {}{}; {}", written_,
                        Counted(total_, "key"), first_line_, doubt, Reason(cause))};
  }

  const ImportCommand& command_;
  const Client& client_;
  const std::int64_t total_;
  std::int64_t written_ = 0;
  Revision revision_ = 0;

  // Of the transaction being gathered.
  Txn txn_;
  absl::flat_hash_set<std::string> keys_;
  std::int64_t bytes_ = 0;
  std::int64_t first_line_ = 0;
  std::int64_t last_line_ = 0;
};

}  // namespace

absl::Status Run(const ImportCommand& command, const Context& context) {
  ProgressLine progress;
  Result<ImportSpool> spool = ImportSpool::Fill(command, progress);
  if (!spool.ok()) return Invalid(Reason(spool.status()) + "; nothing was written");

  Importer importer(command, context.client, spool->size());
  for (std::int64_t done = 0; done < spool->size(); ++done) {
    progress.Show("importing", admin::Progress::Unit::kKeys, done, spool->size());
    WATCHKV_ASSIGN_OR_RETURN(ImportSpool::Entry entry, spool->Take());
    WATCHKV_RETURN_IF_ERROR(importer.Add(std::move(entry)));
  }
  WATCHKV_RETURN_IF_ERROR(importer.Commit());
  if (spool->leased() > 0) {
    progress.Note(Counted(spool->leased(), "key") + " had a lease, and will now not expire");
  }
  if (context.json) {
    return context.out.Write(
        JsonLine({{"keys", spool->size()}, {"revision", importer.revision()}}));
  }
  const std::string revision =
      spool->size() > 0 ? fmt::format(" (revision {})", importer.revision()) : "";
  return context.out.Write("imported " + Counted(spool->size(), "key") + revision + '\n');
}

}  // namespace watchkv::cli
