// etcd's Maintenance.Snapshot.
#include <atomic>

#include "api/errors.h"
#include "api/handler.h"
#include "api/methods.h"
#include "backup/dump.h"
#include "base/version.h"

namespace watchkv::api {
namespace {

// A backup under way keeps deleted rows on disk, so there are few, and none waits for ever.
constexpr int kMostAtOnce = 8;
constexpr auto kLongestStall = std::chrono::minutes(5);

std::atomic<int> under_way = 0;

class SnapshotHandler final : public SingleRequestHandler<etcdserverpb::SnapshotRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  ~SnapshotHandler() override { Release(); }

  void OnWritable() override {
    if (!dump_ || std::exchange(reading_, true)) return;
    OffThread([dump = dump_] { return dump->Next(); },
              [this](Result<std::string> piece) { SendPiece(std::move(piece)); });
  }

  void OnDrain() override { End(Refuse(Refusal::kStopping)); }

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kPreferred; }

  void OnRequest(etcdserverpb::SnapshotRequest, std::string_view) override {
    counted_ = true;
    if (++under_way > kMostAtOnce) return End(TooMany("snapshots under way", kMostAtOnce));
    using Begun = Result<std::shared_ptr<backup::Dump>>;
    OffThread(
        [&context = context_, store_id = context_.store_id()]() -> Begun {
          return backup::Dump::Begin(context.replica.database(), context.store, store_id,
                                     node::UnixMilliseconds());
        },
        [this](Begun dump) {
          if (!dump.ok()) return End(dump.status());
          dump_ = *std::move(dump);
          OnWritable();
        });
  }

  void OnDenied(const absl::Status& why) override { End(why); }

  template <typename Job, typename Done>
  void OffThread(Job job, Done done) {
    context_.readers.Submit(
        [job = std::move(job), done = FromAnyThread(std::move(done))] { done(job()); });
  }

  void SendPiece(Result<std::string> piece) {
    if (!StillAllowed()) return;
    if (!piece.ok()) return End(piece.status());
    etcdserverpb::SnapshotResponse response;
    response.set_blob(*std::move(piece));
    response.set_version(kEtcdVersion);
    call_.Send(WithHeader({response.SerializeAsString(), dump_->revision()}));
    if (dump_->done()) return End(absl::OkStatus());
    stall_.Start(kLongestStall, [this] {
      End(absl::DeadlineExceededError("watchkv: the snapshot was left unread for too long"));
    });
    reading_ = false;
    if (call_.writable()) OnWritable();
  }

  // The handler lives on for as long as its client leaves the last messages unread.
  void End(const absl::Status& status) {
    Release();
    call_.Finish(ForClient(status));
  }

  void Release() {
    dump_ = nullptr;
    if (std::exchange(counted_, false)) --under_way;
  }

  std::shared_ptr<backup::Dump> dump_;
  net::Timer stall_{context_.loop};
  bool counted_ = false;
  bool reading_ = false;
};

}  // namespace

std::vector<Method> SnapshotMethods() {
  return {Method::Of<SnapshotHandler, RootOnly>(kMaintenanceService, "Snapshot",
                                                {"/v3/maintenance/snapshot"})};
}

}  // namespace watchkv::api
