// The members of a cluster, and their state.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/connector.h"
#include "client/survey.h"
#include "client/wire.h"
#include "etcd/cluster.pb.h"
#include "etcd/maintenance.pb.h"
#include "watchkv/client.h"

namespace watchkv::inline client {
namespace {

using google::protobuf::RepeatedPtrField;

std::vector<Member> ToMembers(const RepeatedPtrField<etcdserverpb::Member>& wire) {
  std::vector<Member> members;
  for (const etcdserverpb::Member& each : wire) {
    members.push_back({.id = each.id(),
                       .name = each.name(),
                       .peer_urls = {each.peerurls().begin(), each.peerurls().end()},
                       .client_urls = {each.clienturls().begin(), each.clienturls().end()},
                       .learner = each.islearner()});
  }
  std::ranges::sort(members, {}, [](const Member& each) { return std::tie(each.name, each.id); });
  return members;
}

// The server checks the rest, but cannot even read a request whose text is not UTF-8.
absl::Status SetUrls(const std::vector<std::string>& urls, RepeatedPtrField<std::string>& wire) {
  for (const std::string& url : urls) {
    if (EncodeText(url) != url) return absl::InvalidArgumentError("a peer URL must be UTF-8");
    *wire.Add() = url;
  }
  return absl::OkStatus();
}

// Errors hold each member's alarms as "memberID:7 alarm:NOSPACE ".
void SortErrors(const RepeatedPtrField<std::string>& errors, MemberStatus& status) {
  constexpr std::string_view kMark = "alarm:";
  for (const std::string& error : errors) {
    const size_t mark = error.find(kMark);
    if (mark == error.npos) {
      status.errors.push_back(error);
      continue;
    }
    std::string alarm = error.substr(mark + kMark.size());
    absl::StripAsciiWhitespace(&alarm);
    if (std::ranges::count(status.alarms, alarm) == 0) status.alarms.push_back(std::move(alarm));
  }
}

// What a member knows with no leader's help.
absl::Status Inquire(Connection& connection, Deadline deadline, MemberStatus& status) {
  const CallOptions options{.deadline = deadline, .needs_leader = false};
  etcdserverpb::StatusResponse wire;
  absl::Status answered = connection.Call(etcdserverpb::StatusRequest(), wire, options);
  if (!answered.ok()) return answered;
  status.id = wire.header().member_id();
  status.learner = wire.islearner();
  status.leader = wire.leader();
  status.term = wire.raftterm();
  status.index = wire.raftindex();
  status.revision = wire.header().revision();
  status.size_bytes = wire.dbsize();
  status.version =
      wire.watchkvversion().empty() ? "etcd " + wire.version() : "watchkv " + wire.watchkvversion();
  SortErrors(wire.errors(), status);

  if (!wire.watchkvversion().empty()) {
    v1::StatsResponse stats;
    answered = connection.Call(v1::StatsRequest(), stats, options);
    if (!answered.ok()) return answered;
    status.activity = {.keys = static_cast<std::int64_t>(stats.keys()),
                       .compacted_revision = stats.compacted_revision(),
                       .watchers = static_cast<std::int64_t>(stats.watchers()),
                       .writes = static_cast<std::int64_t>(stats.writes()),
                       .events = static_cast<std::int64_t>(stats.events())};
  }

  // Only for the name, which etcd's learners will not tell.
  etcdserverpb::MemberListResponse list;
  if (status.name.empty() &&
      connection.Call(etcdserverpb::MemberListRequest(), list, options).ok()) {
    for (const etcdserverpb::Member& member : list.members()) {
      if (member.id() == status.id) status.name = member.name();
    }
  }
  return answered;
}

}  // namespace

absl::StatusOr<std::vector<Member>> Client::ListMembers(bool linearizable) const {
  etcdserverpb::MemberListRequest request;
  request.set_linearizable(linearizable);
  etcdserverpb::MemberListResponse response;
  absl::Status status = connector_->Read(After(timeout_), [&](Connection& connection, Deadline by) {
    return connection.Call(request, response, {.deadline = by, .needs_leader = linearizable});
  });
  if (!status.ok()) return status;
  return ToMembers(response.members());
}

absl::StatusOr<AddedMember> Client::AddMember(const std::vector<std::string>& peer_urls,
                                              bool learner) const {
  etcdserverpb::MemberAddRequest request;
  request.set_islearner(learner);
  etcdserverpb::MemberAddResponse response;
  absl::Status status = SetUrls(peer_urls, *request.mutable_peerurls());
  if (status.ok()) status = connector_->Write(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  return AddedMember{response.member().id(), ToMembers(response.members())};
}

absl::Status Client::RemoveMember(MemberId member) const {
  etcdserverpb::MemberRemoveRequest request;
  request.set_id(member);
  etcdserverpb::MemberRemoveResponse response;
  return connector_->Write(After(timeout_), Calling(request, response));
}

absl::Status Client::PromoteMember(MemberId member) const {
  etcdserverpb::MemberPromoteRequest request;
  request.set_id(member);
  etcdserverpb::MemberPromoteResponse response;
  return connector_->Write(After(timeout_), Calling(request, response));
}

absl::Status Client::UpdateMember(MemberId member,
                                  const std::vector<std::string>& peer_urls) const {
  etcdserverpb::MemberUpdateRequest request;
  request.set_id(member);
  if (absl::Status status = SetUrls(peer_urls, *request.mutable_peerurls()); !status.ok()) {
    return status;
  }
  etcdserverpb::MemberUpdateResponse response;
  return connector_->Write(After(timeout_), Calling(request, response));
}

absl::Status Client::MoveLeader(MemberId member) const {
  // The given endpoints come first: the URLs that members advertise may be out of reach from here.
  std::vector<MemberStatus> statuses = EndpointStatus();
  if (std::ranges::none_of(statuses, &MemberStatus::leads)) {
    absl::StatusOr<std::vector<MemberStatus>> all = ClusterStatus();
    if (!all.ok()) return all.status();
    statuses = *std::move(all);
  }
  // One that has been deposed may not know it yet.
  const auto rank = [](const MemberStatus& each) { return std::pair(each.leads(), each.term); };
  const auto leader = std::ranges::max_element(statuses, {}, rank);
  if (leader == statuses.end() || !leader->leads()) {
    return absl::UnavailableError("no member that answers is the leader");
  }
  const auto connector = connector_->Only(leader->endpoint);
  if (!connector.ok()) return connector.status();
  etcdserverpb::MoveLeaderRequest request;
  request.set_targetid(member);
  etcdserverpb::MoveLeaderResponse response;
  return (*connector)->Write(After(timeout_), Calling(request, response));
}

std::vector<MemberStatus> Client::EndpointStatus() const {
  Survey<MemberStatus> survey(*connector_, timeout_, Inquire);
  for (const Endpoint& endpoint : connector_->endpoints()) survey.Ask({endpoint.url}, {});
  return survey.Collect();
}

absl::StatusOr<std::vector<MemberStatus>> Client::ClusterStatus() const {
  const absl::StatusOr<std::vector<Member>> members = ListMembers(/*linearizable=*/false);
  if (!members.ok()) return members.status();
  Survey<MemberStatus> survey(*connector_, timeout_, Inquire);
  for (const Member& member : *members) {
    survey.Ask(member.client_urls,
               {.id = member.id, .name = member.name, .learner = member.learner});
  }
  return survey.Collect();
}

}  // namespace watchkv::inline client
