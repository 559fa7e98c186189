// etcd's Lock service.
#include "api/contender.h"
#include "api/methods.h"
#include "etcd/lock.pb.h"

namespace watchkv::api {
namespace {

class LockHandler final : public Contender<v3lockpb::LockRequest> {
 public:
  using Contender::Contender;

 private:
  void OnRequest(v3lockpb::LockRequest request, std::string_view) override {
    Contend(request.name(), request.lease(), "");
  }

  std::string OnWon(const std::string&, const store::Fields& own) override {
    v3lockpb::LockResponse response;
    response.set_key(own.key.data(), own.key.size());
    return response.SerializeAsString();
  }
};

class UnlockHandler final : public SingleRequestHandler<v3lockpb::UnlockRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v3lockpb::UnlockRequest request, std::string_view) override {
    if (request.key().empty()) return Fail(AsContenderError(Refuse(Refusal::kEmptyKey)));
    etcdserverpb::DeleteRangeRequest leave;
    leave.set_key(request.key());
    Submit(internal::Command::kDeleteRange, leave.SerializeAsString(), Growth::kNone,
           [this](const Result<state::Reply>& reply) {
             if (!reply.ok()) return Fail(AsContenderError(reply.status()));
             Answer(state::Reply{.revision = reply->revision});
           });
  }
};

bool WritesTheLock(const Rights& rights, const v3lockpb::UnlockRequest& request) {
  return rights.Writes(request.key());
}

}  // namespace

std::vector<Method> LockMethods() {
  constexpr std::string_view kService = "v3lockpb.Lock";
  return {Method::Of<LockHandler, MayContend>(kService, "Lock", {"/v3/lock/lock"}),
          Method::Of<UnlockHandler, WritesTheLock>(kService, "Unlock", {"/v3/lock/unlock"})};
}

}  // namespace watchkv::api
