#include "node/founding.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/log.h"
#include "base/random_id.h"
#include "disk/meta.h"
#include "net/url.h"
#include "replication/entry_log.h"

namespace watchkv::node {
namespace {

// A store may be founded with data that no entry holds. So the log starts too late for libraft to
// send all of it to a new member, which gets a checkpoint instead.
constexpr replication::Index kFoundingIndex = 2;

std::uint64_t IdOf(const std::string& text) { return XXH3_64bits(text.data(), text.size()) | 1; }

}  // namespace

Result<InitialCluster> InitialCluster::Parse(const std::vector<std::string>& list,
                                             const std::string& name,
                                             const std::vector<std::string>& peer_urls,
                                             std::string token) {
  const auto refuse = [](const std::string& why) { return Invalid("--initial-cluster " + why); };
  std::map<std::string, std::set<std::string>> by_name;
  std::set<std::string> seen;
  for (const std::string& item : list) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) return refuse("takes NAME=URL, not " + Quoted(item));
    const Result<net::Url> url = net::Url::Parse(item.substr(equals + 1));
    if (!url.ok()) return refuse("has a bad URL: " + std::string(url.status().message()));
    if (!seen.insert(url->ToString()).second) return refuse("has " + url->ToString() + " twice");
    by_name[item.substr(0, equals)].insert(url->ToString());
  }
  std::set<std::string> own;
  for (const std::string& text : peer_urls) {
    const Result<net::Url> url = net::Url::Parse(text);
    if (!url.ok())
      return Invalid("--initial-advertise-peer-urls: " + std::string(url.status().message()));
    own.insert(url->ToString());
  }
  // That is etcd's default.
  if (list.empty())
    by_name[name] = own.empty() ? std::set<std::string>{"http://localhost:2380"} : own;
  const auto self = by_name.find(name);
  if (self == by_name.end()) return refuse("does not have this member's --name, " + Quoted(name));
  if (!own.empty() && self->second != own) {
    return refuse(fmt::format("gives {} as {}, but --initial-advertise-peer-urls is {}",
                              Quoted(name), absl::StrJoin(self->second, ","),
                              absl::StrJoin(own, ",")));
  }
  if (by_name.size() > replication::kMaxMembers) {
    return refuse(fmt::format("has more than {} members", replication::kMaxMembers));
  }
  InitialCluster cluster{.self = static_cast<std::size_t>(std::distance(by_name.begin(), self)),
                         .token = std::move(token)};
  for (const auto& [founder, urls] : by_name) {
    cluster.founders.push_back({founder, {urls.begin(), urls.end()}});
  }
  return cluster;
}

Founding InitialCluster::Found(std::string_view data) const {
  const bool alone = founders.size() == 1;
  Founding founding;
  std::string everybody;
  for (const Founder& founder : founders) {
    const std::string text =
        fmt::format("{}\n{}\n{}\n", absl::StrJoin(founder.peer_urls, ","), token, data);
    replication::Member& member = *founding.members.add_members();
    member.set_id(alone ? RandomId() : IdOf(text));
    member.set_role(replication::Member::VOTER);
    member.set_name(founder.name);
    member.mutable_peer_urls()->Assign(founder.peer_urls.begin(), founder.peer_urls.end());
    everybody += text;
  }
  founding.member_id = founding.members.members(static_cast<int>(self)).id();
  founding.cluster_id = alone ? RandomId() : IdOf(everybody);
  if (alone) founding.members.set_store_id(founding.cluster_id);
  return founding;
}

absl::Status FoundStore(disk::DataFolder& folder, disk::Database& database,
                        const Founding& founding) {
  internal::Identity identity;
  identity.set_cluster_id(founding.cluster_id);
  identity.set_member_id(founding.member_id);
  identity.set_incarnation(RandomId());
  replication::Position position;
  if (!founding.joining) {
    position.set_index(kFoundingIndex);
    position.set_term(1);
  }
  replication::Membership members = founding.members;
  members.set_index(position.index());
  disk::Batch batch(database);
  disk::PutMeta(batch, identity);
  disk::PutMeta(batch, position);
  disk::PutMeta(batch, members);
  WATCHKV_RETURN_IF_ERROR(batch.Write());
  WATCHKV_RETURN_IF_ERROR(database.Flush());
  WATCHKV_RETURN_IF_ERROR(replication::EntryLog::Create(folder.log_path(), position));
  return folder.MarkReady();
}

}  // namespace watchkv::node
