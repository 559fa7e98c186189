// The method that takes each kind of request.
#pragma once

#include "etcd/kv.pb.h"
#include "etcd/lease.pb.h"
#include "standard/health.pb.h"
#include "watchkv/v1/inspect.pb.h"
#include "watchkv/v1/observers.pb.h"
#include "watchkv/v1/watchkv.pb.h"

namespace etcdserverpb {
class AuthenticateRequest;
class MemberAddRequest;
class MemberListRequest;
class MemberPromoteRequest;
class MemberRemoveRequest;
class MemberUpdateRequest;
class MoveLeaderRequest;
class StatusRequest;
}  // namespace etcdserverpb

namespace watchkv::inline client {

template <typename Request>
consteval const char* MethodFor() = delete;

#define WATCHKV_METHOD(request, path)          \
  template <>                                  \
  consteval const char* MethodFor<request>() { \
    return path;                               \
  }

WATCHKV_METHOD(etcdserverpb::TxnRequest, "/etcdserverpb.KV/Txn")
WATCHKV_METHOD(etcdserverpb::PutRequest, "/etcdserverpb.KV/Put")
WATCHKV_METHOD(etcdserverpb::RangeRequest, "/etcdserverpb.KV/RangeStream")
WATCHKV_METHOD(etcdserverpb::CompactionRequest, "/etcdserverpb.KV/Compact")
WATCHKV_METHOD(etcdserverpb::LeaseGrantRequest, "/etcdserverpb.Lease/LeaseGrant")
WATCHKV_METHOD(etcdserverpb::LeaseRevokeRequest, "/etcdserverpb.Lease/LeaseRevoke")
WATCHKV_METHOD(etcdserverpb::LeaseTimeToLiveRequest, "/etcdserverpb.Lease/LeaseTimeToLive")
WATCHKV_METHOD(etcdserverpb::LeaseLeasesRequest, "/etcdserverpb.Lease/LeaseLeases")
// A stream of one request and one reply is a unary call on the wire.
WATCHKV_METHOD(etcdserverpb::LeaseKeepAliveRequest, "/etcdserverpb.Lease/LeaseKeepAlive")
WATCHKV_METHOD(etcdserverpb::AuthenticateRequest, "/etcdserverpb.Auth/Authenticate")
WATCHKV_METHOD(etcdserverpb::MemberAddRequest, "/etcdserverpb.Cluster/MemberAdd")
WATCHKV_METHOD(etcdserverpb::MemberListRequest, "/etcdserverpb.Cluster/MemberList")
WATCHKV_METHOD(etcdserverpb::MemberPromoteRequest, "/etcdserverpb.Cluster/MemberPromote")
WATCHKV_METHOD(etcdserverpb::MemberRemoveRequest, "/etcdserverpb.Cluster/MemberRemove")
WATCHKV_METHOD(etcdserverpb::MemberUpdateRequest, "/etcdserverpb.Cluster/MemberUpdate")
WATCHKV_METHOD(etcdserverpb::MoveLeaderRequest, "/etcdserverpb.Maintenance/MoveLeader")
WATCHKV_METHOD(etcdserverpb::StatusRequest, "/etcdserverpb.Maintenance/Status")
WATCHKV_METHOD(grpc::health::v1::HealthCheckRequest, "/grpc.health.v1.Health/Check")
WATCHKV_METHOD(v1::WatchRequest, "/watchkv.v1.WatchKV/Watch")
WATCHKV_METHOD(v1::ListRequest, "/watchkv.v1.WatchKV/List")
WATCHKV_METHOD(v1::AcknowledgeRequest, "/watchkv.v1.WatchKV/Acknowledge")
WATCHKV_METHOD(v1::KeepAliveRequest, "/watchkv.v1.WatchKV/KeepAlive")
WATCHKV_METHOD(v1::DetachRequest, "/watchkv.v1.WatchKV/Detach")
WATCHKV_METHOD(v1::CreateObserverRequest, "/watchkv.v1.Observers/Create")
WATCHKV_METHOD(v1::DeleteObserverRequest, "/watchkv.v1.Observers/Delete")
WATCHKV_METHOD(v1::ListObserversRequest, "/watchkv.v1.Observers/List")
WATCHKV_METHOD(v1::WorkRequest, "/watchkv.v1.Observers/Work")
WATCHKV_METHOD(v1::CompleteRequest, "/watchkv.v1.Observers/Complete")
WATCHKV_METHOD(v1::StatsRequest, "/watchkv.v1.Inspect/Stats")
WATCHKV_METHOD(v1::WatchersRequest, "/watchkv.v1.Inspect/Watchers")
WATCHKV_METHOD(v1::SessionsRequest, "/watchkv.v1.Inspect/Sessions")
WATCHKV_METHOD(v1::HistoryRequest, "/watchkv.v1.Inspect/History")

#undef WATCHKV_METHOD

}  // namespace watchkv::inline client
