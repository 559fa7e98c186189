// What a write does when the disk is full. It holds for the whole process.
#pragma once

#include <absl/functional/function_ref.h>

#include "disk/file.h"

namespace watchkv::disk {

// Off at first, so that a start or a restore fails and says why. Turning it off fails the writes
// that are waiting.
void SetWaitingForRoom(bool wait);

// Runs `write` again for as long as it fails for want of room and waiting is on. It must be safe
// to repeat, which a sync is not.
absl::Status WhenThereIsRoom(absl::FunctionRef<absl::Status()> write);
Result<File> OpenWhenThereIsRoom(const Path& path, int flags);

// A write is waiting.
bool IsFull();

}  // namespace watchkv::disk
