#pragma once

#include "net/certificates.h"
#include "net/tls_stream.h"

namespace watchkv::net {

// `host` is the server dialled, or null for the side that accepts. `revoked` may be null.
std::unique_ptr<TlsStream> MakeTlsStream(SSL_CTX& context, const TlsOptions& options,
                                         std::shared_ptr<const RevocationLists> revoked,
                                         const std::string* host);

}  // namespace watchkv::net
