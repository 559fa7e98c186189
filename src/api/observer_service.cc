// Creating, deleting and listing durable observers.
#include <absl/strings/ascii.h>

#include "api/handler.h"
#include "api/methods.h"
#include "base/random_id.h"
#include "state/selectors.h"

namespace watchkv::api {
namespace {

using internal::Command;
using state::Reply;

absl::Status ValidateObserver(const v1::CreateObserverRequest& request) {
  constexpr std::size_t kLongestName = 128;
  const auto allowed = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("._-/:").find(letter) != std::string_view::npos;
  };
  const std::string& name = request.name();
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, allowed)) {
    return Invalid("an observer's name is from 1 to 128 ASCII letters, digits and ._-/:");
  }
  return state::MakeSelection(request.selectors()).status();
}

class CreateHandler final : public SingleRequestHandler<v1::CreateObserverRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::CreateObserverRequest request, std::string_view) override {
    if (const absl::Status valid = ValidateObserver(request); !valid.ok()) return Fail(valid);
    internal::Observer observer;
    observer.set_id(RandomId());
    *observer.mutable_request() = std::move(request);
    observer.DiscardUnknownFields();
    Submit(Command::kCreateObserver, observer.SerializeAsString(), Growth::kMayGrow,
           [this](const Result<Reply>& reply) {
             if (!reply.ok()) return Fail(reply.status());
             v1::CreateObserverResponse response;
             response.set_revision(reply->revision);
             Answer(response.SerializeAsString());
           });
  }
};

class DeleteObserverHandler final : public SingleRequestHandler<v1::DeleteObserverRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::DeleteObserverRequest, std::string_view encoded) override {
    Submit(Command::kDeleteObserver, encoded, Growth::kNone,
           [this](const Result<Reply>& reply) { AnswerEmpty(reply.status()); });
  }
};

bool Selects(const Rights::Selectors& selectors, std::string_view key) {
  const Result<match::Selection> selection = state::MakeSelection(selectors);
  return selection.ok() && selection->Contains(key);
}

class ListObserversHandler final : public SingleRequestHandler<v1::ListObserversRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::ListObserversRequest request, std::string_view) override {
    auto done = FromAnyThread([this, key = request.key()](v1::ListObserversResponse all) {
      const Rights rights = gate().Recall(call_);
      v1::ListObserversResponse response;
      for (auto& observer : *all.mutable_observers()) {
        const bool wanted = key.empty() || Selects(observer.selectors(), key);
        if (wanted && rights.Observes(observer.selectors()))
          *response.add_observers() = std::move(observer);
      }
      Answer(response.SerializeAsString());
    });
    Coordinate([done](observe::Coordinator& coordinator) { coordinator.DescribeObservers(done); });
  }
};

bool ObservesTheKeys(const Rights& rights, const v1::CreateObserverRequest& request) {
  return rights.Observes(request.selectors());
}

}  // namespace

std::vector<Method> ObserverMethods() {
  return {Method::Of<CreateHandler, ObservesTheKeys>(kObserverService, "Create",
                                                     {"/watchkv/v1/observers/create"}),
          Method::Of<DeleteObserverHandler, UsesTheObserver>(kObserverService, "Delete",
                                                             {"/watchkv/v1/observers/delete"}),
          Method::Of<ListObserversHandler, AnyUser>(
              kObserverService, "List", {"/watchkv/v1/observers/list"}, Venue::kLeaderRepeatable)};
}

}  // namespace watchkv::api
