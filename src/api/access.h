// Who may call a method: the column of the method table that no row can leave out.
#pragma once

#include "state/rights.h"

namespace watchkv::api {

using state::Rights;

// Asked only while auth is on, and never about root.
template <typename Request>
using Access = bool (*)(const Rights&, const Request&);

template <typename Request>
bool Anyone(const Rights&, const Request&) {
  return true;
}

template <typename Request>
bool AnyUser(const Rights& rights, const Request&) {
  return rights.signed_in();
}

template <typename Request>
bool RootOnly(const Rights&, const Request&) {
  return false;
}

// By the keys, leases and sessions that the request names.
template <typename Request>
bool AsPermitted(const Rights& rights, const Request& request) {
  return rights.Allows(request);
}

template <typename Request>
bool UsesTheObserver(const Rights& rights, const Request& request) {
  return rights.UsesObserver(request.name());
}

}  // namespace watchkv::api
