// grpc.health.v1.
#include "api/handler.h"
#include "api/methods.h"
#include "standard/health.pb.h"

namespace watchkv::api {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using Health = HealthCheckResponse::ServingStatus;

bool IsKnown(const std::string& service) {
  return service.empty() || std::ranges::binary_search(AllServices(), service);
}

Health HealthOf(const Context& context) {
  const bool well = !context.node.failed() && !context.standing.cut_off;
  return well ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

std::string Encode(Health health) {
  HealthCheckResponse response;
  response.set_status(health);
  return response.SerializeAsString();
}

class CheckHandler final : public SingleRequestHandler<HealthCheckRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(HealthCheckRequest request, std::string_view) override {
    if (!IsKnown(request.service())) return Fail(absl::NotFoundError("unknown service"));
    Answer(Encode(HealthOf(context_)));
  }
};

class HealthWatchHandler final : public SingleRequestHandler<HealthCheckRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  void OnDrain() override {
    if (last_ == HealthCheckResponse::SERVING) call_.Send(Encode(HealthCheckResponse::NOT_SERVING));
    Fail(Refuse(Refusal::kStopping));
  }

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(HealthCheckRequest request, std::string_view) override {
    if (IsKnown(request.service())) return Report();
    call_.Send(Encode(HealthCheckResponse::SERVICE_UNKNOWN));
  }

  void Report() {
    const Health health = HealthOf(context_);
    if (std::exchange(last_, health) != health) call_.Send(Encode(health));
    next_look_.Start(std::chrono::seconds(1), [this] { Report(); });
  }

  Health last_ = HealthCheckResponse::UNKNOWN;
  net::Timer next_look_{context_.loop};
};

}  // namespace

std::vector<Method> HealthMethods() {
  constexpr std::string_view kService = "grpc.health.v1.Health";
  return {Method::Of<CheckHandler, Anyone>(kService, "Check"),
          Method::Of<HealthWatchHandler, Anyone>(kService, "Watch")};
}

}  // namespace watchkv::api
