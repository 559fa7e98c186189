// watchkv.v1's List.
#include "api/handler.h"
#include "api/methods.h"
#include "state/list.h"

namespace watchkv::api {
namespace {

class ListKeysHandler final : public SingleRequestHandler<v1::ListRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::ListRequest request, std::string_view) override {
    AnswerWithRead([request = std::move(request)](store::Reader& reader) {
      return state::List(reader, request);
    });
  }
};

bool ReadsListedKeys(const Rights& rights, const v1::ListRequest& request) {
  return rights.Reads(state::KeysBelow(request));
}

}  // namespace

std::vector<Method> ListMethods() {
  return {
      Method::Of<ListKeysHandler, ReadsListedKeys>(kNativeService, "List", {"/watchkv/v1/list"})};
}

}  // namespace watchkv::api
