#pragma once

#include "net/link.h"
#include "node/founding.h"

namespace watchkv::node {

// Asks the members of a running cluster who this one is, by its peer URLs. Gives up after a while.
Result<Founding> AskToJoin(const InitialCluster& cluster, net::TlsContext* tls);

}  // namespace watchkv::node
