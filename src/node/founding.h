// How a data folder becomes a member of a cluster.
#pragma once

#include <string>
#include <vector>

#include "disk/data_folder.h"
#include "disk/database.h"
#include "replication/membership.h"

namespace watchkv::node {

struct Founding {
  std::uint64_t cluster_id = 0;
  replication::MemberId member_id = 0;
  replication::Membership members;
  // The cluster is running already, and its leader will send the data.
  bool joining = false;
};

// What --initial-cluster and its companions say.
struct InitialCluster {
  struct Founder {
    std::string name;
    std::vector<std::string> peer_urls;
  };

  // `list` is NAME=URL items; a name may have several. If it is empty, the cluster is this member
  // alone. Errors name the flags.
  static Result<InitialCluster> Parse(const std::vector<std::string>& list, const std::string& name,
                                      const std::vector<std::string>& peer_urls, std::string token);

  // Each founder works out the same ids without hearing from the others, provided that they are
  // given the same `data`, which names what the store starts with. A lone member's are random.
  Founding Found(std::string_view data = {}) const;

  std::vector<Founder> founders;
  std::size_t self = 0;
  std::string token;
};

// Makes a fresh folder a member's, with whatever `database` holds, and marks it ready once all of
// that is durable.
absl::Status FoundStore(disk::DataFolder& folder, disk::Database& database,
                        const Founding& founding);

}  // namespace watchkv::node
