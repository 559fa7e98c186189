#include "bench/setup.h"

#include <algorithm>

#include "etcd/auth.pb.h"
#include "etcd/maintenance.pb.h"

namespace watchkv::bench {
namespace {

constexpr char kBenchUser[] = "bench";
constexpr char kBenchPassword[] = "only on loopback";

void AddUser(Trial& trial, const char* name) {
  etcdserverpb::AuthRoleAddRequest role;
  role.set_name(name);
  etcdserverpb::AuthUserAddRequest user;
  user.set_name(name);
  user.set_password(kBenchPassword);
  etcdserverpb::AuthUserGrantRoleRequest grant;
  grant.set_user(name);
  grant.set_role(name);
  // Each of the replies is only a header.
  etcdserverpb::AuthEnableResponse reply;
  trial.Invoke("/etcdserverpb.Auth/RoleAdd", role, reply);
  trial.Invoke("/etcdserverpb.Auth/UserAdd", user, reply);
  trial.Invoke("/etcdserverpb.Auth/UserGrantRole", grant, reply);
}

}  // namespace

void AwaitLeader(Trial& trial) {
  using etcdserverpb::StatusResponse;
  for (const auto end = Clock::now() + std::chrono::minutes(1); Clock::now() < end;) {
    std::vector<StatusResponse> statuses(trial.server.members());
    for (std::size_t member = 0; member < statuses.size(); ++member) {
      trial.Invoke("/etcdserverpb.Maintenance/Status", etcdserverpb::StatusRequest(),
                   statuses[member], member);
    }
    const auto leader = std::ranges::find_if(statuses, [](const StatusResponse& status) {
      return status.leader() == status.header().member_id();
    });
    const auto follows = [&](const StatusResponse& status) {
      return status.leader() == leader->leader() &&
             status.header().revision() == leader->header().revision();
    };
    if (leader != statuses.end() && std::ranges::all_of(statuses, follows)) {
      return trial.server.PutFirst(leader - statuses.begin());
    }
    trial.loop.RunUntil(Clock::now() + std::chrono::milliseconds(20));
  }
  Fail("the members did not agree on a leader within a minute");
}

void EnableAuth(Trial& trial) {
  AddUser(trial, "root");
  AddUser(trial, kBenchUser);
  etcdserverpb::AuthRoleGrantPermissionRequest grant;
  grant.set_name(kBenchUser);
  grant.mutable_perm()->set_permtype(authpb::Permission::READWRITE);
  grant.mutable_perm()->set_key(std::string(Dataset::kPrefix));
  grant.mutable_perm()->set_range_end(PrefixEnd(Dataset::kPrefix));
  etcdserverpb::AuthEnableResponse reply;
  trial.Invoke("/etcdserverpb.Auth/RoleGrantPermission", grant, reply);
  trial.Invoke("/etcdserverpb.Auth/AuthEnable", etcdserverpb::AuthEnableRequest(), reply);

  etcdserverpb::AuthenticateRequest login;
  login.set_name(kBenchUser);
  login.set_password(kBenchPassword);
  etcdserverpb::AuthenticateResponse token;
  trial.Invoke("/etcdserverpb.Auth/Authenticate", login, token);
  trial.server.set_token(token.token());
}

}  // namespace watchkv::bench
