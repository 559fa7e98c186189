#include "node/founding.h"

#include "base/random_id.h"
#include "disk/meta.h"
#include "replication/consensus.h"

namespace watchkv::node {

absl::Status FoundStore(disk::DataFolder& folder, disk::Database& database,
                        const std::string& peer_url) {
  internal::Identity identity;
  identity.set_cluster_id(RandomId());
  identity.set_member_id(RandomId());
  disk::Batch batch(database);
  disk::PutMeta(batch, identity);
  WATCHKV_RETURN_IF_ERROR(batch.Write());
  WATCHKV_RETURN_IF_ERROR(database.Flush());
  WATCHKV_RETURN_IF_ERROR(
      replication::Consensus::Bootstrap(folder.log_path(), identity.member_id(), peer_url));
  return folder.MarkReady();
}

}  // namespace watchkv::node
