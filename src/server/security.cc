#include "server/security.h"

#include <fcntl.h>

#include <set>

#include "base/log.h"
#include "net/self_signed.h"

namespace watchkv::server {
namespace {

// Where etcd keeps them.
net::TlsOptions WithAutomaticFiles(net::TlsOptions options, const disk::Path& folder) {
  if (!options.auto_tls) return options;
  options.cert_file = folder / "cert.pem";
  options.key_file = folder / "key.pem";
  return options;
}

absl::Status WriteWhole(const disk::Path& path, std::string_view bytes) {
  WATCHKV_ASSIGN_OR_RETURN(disk::File file, disk::File::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  WATCHKV_RETURN_IF_ERROR(file.WriteAt(0, bytes));
  return file.Sync();
}

// A pair that a crash left incomplete is made again, like one that has expired.
absl::Status EnsureSelfSigned(const net::TlsOptions& options, const Addresses& addresses,
                              int years) {
  if (net::IsCurrentKeyPair(options.cert_file, options.key_file)) return absl::OkStatus();
  const std::vector<std::string> named = addresses.HostNames();
  std::set<std::string> hosts(named.begin(), named.end());
  hosts.insert({"localhost", "127.0.0.1", "::1"});
  WATCHKV_ASSIGN_OR_RETURN(const auto texts,
                           net::MakeSelfSigned({hosts.begin(), hosts.end()}, years));
  const disk::Path folder = disk::Path(options.cert_file).parent_path();
  WATCHKV_RETURN_IF_ERROR(disk::CreateFolder(folder));
  WATCHKV_RETURN_IF_ERROR(WriteWhole(options.key_file, texts.first));
  WATCHKV_RETURN_IF_ERROR(WriteWhole(options.cert_file, texts.second));
  LogInfo("made the self-signed certificate " + Quoted(options.cert_file));
  return disk::SyncFolder(folder);
}

}  // namespace

Security::Security(const Config& config, const disk::Path& data_dir)
    : years_(config.self_signed_cert_years),
      clients_(WithAutomaticFiles(config.client_tls, data_dir / "fixtures/client")),
      peers_(WithAutomaticFiles(config.peer_tls, data_dir / "fixtures/peer")) {}

absl::Status Security::LoadGiven() {
  for (net::TlsContext* context : {&clients_, &peers_}) {
    if (!context->options().auto_tls) WATCHKV_RETURN_IF_ERROR(context->Load());
  }
  return absl::OkStatus();
}

absl::Status Security::LoadAutomatic(const Addresses& addresses) {
  for (net::TlsContext* context : {&clients_, &peers_}) {
    if (!context->options().auto_tls) continue;
    WATCHKV_RETURN_IF_ERROR(EnsureSelfSigned(context->options(), addresses, years_));
    WATCHKV_RETURN_IF_ERROR(context->Load());
  }
  return absl::OkStatus();
}

}  // namespace watchkv::server
