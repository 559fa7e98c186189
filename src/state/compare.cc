#include "state/compare.h"

#include <compare>

namespace watchkv::state {
namespace {

using etcdserverpb::Compare;

// As in etcd, an unknown target counts as equal and an unknown result as true.
std::strong_ordering Order(const Compare& compare, const store::Fields& fields) {
  switch (compare.target()) {
    case Compare::VERSION:
      return fields.version <=> compare.version();
    case Compare::CREATE:
      return fields.create_revision <=> compare.create_revision();
    case Compare::MOD:
      return fields.mod_revision <=> compare.mod_revision();
    case Compare::VALUE:
      return fields.value <=> std::string_view(compare.value());
    case Compare::LEASE:
      return fields.lease <=> compare.lease();
    default:
      return std::strong_ordering::equal;
  }
}

bool HoldsFor(const Compare& compare, const store::Fields& fields) {
  const std::strong_ordering order = Order(compare, fields);
  switch (compare.result()) {
    case Compare::EQUAL:
      return std::is_eq(order);
    case Compare::NOT_EQUAL:
      return std::is_neq(order);
    case Compare::GREATER:
      return std::is_gt(order);
    case Compare::LESS:
      return std::is_lt(order);
    default:
      return true;
  }
}

}  // namespace

Result<bool> Holds(store::Reader& reader, const Compare& compare) {
  const bool by_value = compare.target() == Compare::VALUE;
  bool holds = !by_value && HoldsFor(compare, {});
  WATCHKV_RETURN_IF_ERROR(reader.Scan(
      RangeOf(compare), {.at = reader.window().current, .values = by_value},
      [&](const store::Record& record) { return holds = HoldsFor(compare, record.fields()); }));
  return holds;
}

}  // namespace watchkv::state
