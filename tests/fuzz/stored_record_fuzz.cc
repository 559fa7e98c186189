// Our encoder and reader of records must agree with protobuf's. The reader is only ever given what
// the encoder wrote: a backup's records go through protobuf first, as these do.
// Input: an mvccpb.KeyValue
// Needs: store proto
#include "base/wire.h"
#include "etcd/mvcc.pb.h"
#include "store/record.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

bool RunRecord(std::string_view input) {
  mvccpb::KeyValue given;
  if (!wire::Parse(input, given) || given.key().empty()) return false;
  given.DiscardUnknownFields();
  const store::Record record({.key = given.key(),
                              .create_revision = given.create_revision(),
                              .mod_revision = given.mod_revision(),
                              .version = given.version(),
                              .value = given.value(),
                              .lease = given.lease()});
  WATCHKV_CHECK(record.encoded() == given.SerializeAsString());

  const store::Record loaded = store::Record::FromEncoded(record.encoded());
  WATCHKV_CHECK(loaded.key() == given.key());
  WATCHKV_CHECK(store::Record(loaded.fields()).encoded() == record.encoded());
  given.clear_value();
  WATCHKV_CHECK(loaded.WithoutValue().encoded() == given.SerializeAsString());
  return true;
}

const Target kRecordTarget("stored_record", RunRecord, [] {
  const store::Record put({"/a", 2, 300, 4, "value", -1});
  const store::Record deletion({.key = std::string(128, 'k'), .mod_revision = 5});
  return Seeds{std::string(put.encoded()), std::string(deletion.encoded())};
});

}  // namespace
}  // namespace watchkv::fuzz
