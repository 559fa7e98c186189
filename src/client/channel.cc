#include "client/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "client/tls.h"

namespace watchkv::inline client {
namespace {

std::shared_ptr<grpc::ChannelCredentials> Unverified(const Pems& pems) {
  namespace tls = grpc::experimental;
  tls::TlsChannelCredentialsOptions options;
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  options.set_certificate_verifier(std::make_shared<tls::NoOpCertificateVerifier>());
  if (!pems.certificate.empty()) {
    options.set_certificate_provider(std::make_shared<tls::StaticDataCertificateProvider>(
        std::vector<tls::IdentityKeyCertPair>{{pems.key, pems.certificate}}));
    options.watch_identity_key_cert_pairs();
  }
  return tls::TlsCredentials(options);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(const Endpoint& endpoint,
                                                                         const TlsOptions& tls) {
  if (!endpoint.tls) return grpc::InsecureChannelCredentials();
  const absl::StatusOr<Pems> pems = ReadPems(tls);
  if (!pems.ok()) return pems.status();
  if (tls.insecure_skip_verify) return Unverified(*pems);
  return grpc::SslCredentials({.pem_root_certs = pems->authorities,
                               .pem_private_key = pems->key,
                               .pem_cert_chain = pems->certificate});
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> MakeChannel(const Endpoint& endpoint,
                                                           const TlsOptions& tls,
                                                           grpc::ChannelArguments arguments) {
  const auto credentials = CredentialsFor(endpoint, tls);
  if (!credentials.ok()) return credentials.status();
  arguments.SetMaxReceiveMessageSize(-1);
  // In the shared pool a new channel would inherit an old one's failure and back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (endpoint.local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(endpoint.target, *credentials, arguments);
}

}  // namespace watchkv::inline client
