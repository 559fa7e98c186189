// Settles the flags whose meaning depends on others.
#pragma once

#include "config/options.h"
#include "config/sources.h"

namespace watchkv::config {

// `settings` are those that filled `draft`.
absl::Status ReconcileServer(const Draft& draft, const Settings& settings, bool as_etcd,
                             Options& options);
// After ReconcileServer.
absl::Status ReconcileAuth(const Draft& draft, const Settings& settings, Options& options);
absl::Status ReconcileTls(const Draft& draft, const Settings& settings, Options& options);
absl::Status ReconcileLog(const Draft& draft, const Settings& settings, Options& options);

}  // namespace watchkv::config
