#include "bench/errand.h"

#include <utility>

namespace watchkv::bench {

Errand::Errand(Trial& trial, std::string_view method, const Message& request, Message& reply,
               std::size_t member)
    : Errand(
          trial, method, kUnary, request, [&reply](std::string_view bytes) { Parse(bytes, reply); },
          member) {}

Errand::Errand(Trial& trial, std::string_view method, const Message& request, OnMessage on_message)
    : Errand(trial, method, kDownload, request, std::move(on_message), 0) {}

Errand::Errand(Trial& trial, std::string_view method, Kind kind, const Message& request,
               OnMessage on_message, std::size_t member)
    : Call(method, kind),
      loop_(trial.loop),
      on_message_(std::move(on_message)),
      connection_(trial.loop, trial.server.address(member)) {
  Send(request);
  connection_.Start(*this);
}

void Errand::Await() {
  loop_.RunUntil([this] { return finished_; });
}

void Errand::OnFinish() {
  ended_ = Clock::now();
  finished_ = true;
}

}  // namespace watchkv::bench
