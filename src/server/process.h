// What a server needs of the process that it runs in.
#pragma once

#include <cstdint>

namespace watchkv::server {

// Raises the limit on open files, and turns signals that would kill us into errors.
void PrepareProcess();
std::uint64_t DescriptorLimit();

// Tells systemd, if it started this process as a service of Type=notify, as etcd's unit does.
void AnnounceReady();

// From now on, SIGTERM and SIGINT only end AwaitStopSignal.
void CatchStopSignals();
void AwaitStopSignal();
// As if one had come. From any thread.
void RequestStop();

}  // namespace watchkv::server
