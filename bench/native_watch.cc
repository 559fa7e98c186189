#include "bench/native_watch.h"

#include <algorithm>

namespace watchkv::bench {

NativeWatch::NativeWatch(Trial& trial)
    : Call("/watchkv.v1.WatchKV/Watch", kStream),
      trial_(trial),
      connection_(trial.loop, trial.server.address()) {}

void NativeWatch::Attach(v1::WatchRequest request) {
  if (request.selectors().empty()) {
    request.add_selectors()->mutable_tree()->set_path(std::string(Dataset::kPrefix));
  }
  Send(request);
  connection_.Start(*this);
  trial_.loop.RunUntil([&] { return synced_; });
}

void NativeWatch::OnReply(std::string_view reply) {
  using Response = v1::WatchResponse;
  Parse(reply, response_);
  const Response::Type type = response_.type();
  const bool expected = synced_ ? type == Response::CHANGES || type == Response::PROGRESS
                                : type == Response::ATTACHED || type == Response::SYNCED;
  if (!expected) Fail("a watcher received {} out of turn", Response::Type_Name(type));
  if (type == Response::SYNCED) synced_ = true;

  for (const v1::Event& event : response_.events()) {
    const mvccpb::KeyValue& kv = event.kv();
    if (event.type() != v1::Event::PUT || kv.mod_revision() <= revision_) {
      Fail("a watcher received a {} at revision {} in place of a put after {}",
           v1::Event::Type_Name(event.type()), kv.mod_revision(), revision_);
    }
    revision_ = kv.mod_revision();
    const Write write = trial_.dataset.Identify(kv.key(), kv.value());
    trial_.ledger.Observe(write, revision_);
    OnPut(write, event);
  }
  revision_ = std::max(revision_, response_.revision());
  if (type == Response::PROGRESS) OnMark(response_.revision());
}

}  // namespace watchkv::bench
