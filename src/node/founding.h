#pragma once

#include <string>

#include "disk/data_folder.h"
#include "disk/database.h"

namespace watchkv::node {

// Makes a fresh folder a store of its own, with whatever `database` holds: gives it new ids and a
// log of one member, and marks it ready once all of that is durable.
absl::Status FoundStore(disk::DataFolder& folder, disk::Database& database,
                        const std::string& peer_url);

}  // namespace watchkv::node
