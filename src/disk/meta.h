// The meta table holds one protobuf message of each kind, under the message's name.
#pragma once

#include "disk/database.h"

namespace watchkv::disk {

template <typename Message>
void PutMeta(Batch& batch, const Message& message) {
  batch.Put(Table::kMeta, Message::descriptor()->name(), message.SerializeAsString());
}

enum class MetaView { kLatest, kFlushed };

// Gives `absent` if there is none yet.
template <typename Message>
Result<Message> GetMeta(const Database& database, MetaView view = MetaView::kLatest,
                        Message absent = {}) {
  const std::string& name = Message::descriptor()->name();
  WATCHKV_ASSIGN_OR_RETURN(const auto bytes, view == MetaView::kLatest
                                                 ? database.Get(Table::kMeta, name)
                                                 : database.GetFlushed(Table::kMeta, name));
  if (bytes && !absent.ParseFromString(*bytes)) {
    return absl::DataLossError("the store's " + name + " is damaged");
  }
  return absent;
}

}  // namespace watchkv::disk
