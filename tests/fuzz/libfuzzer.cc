// libFuzzer's way into the one target that is linked with this.
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "target.h"

using watchkv::fuzz::Target;

// Writes the seeds into the folder that WATCHKV_FUZZ_CORPUS names.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* folder = std::getenv("WATCHKV_FUZZ_CORPUS");
  if (folder == nullptr) return 0;
  int number = 0;
  for (const std::string& seed : Target::All().front()->seeds()) {
    std::ofstream file(std::filesystem::path(folder) / ("seed-" + std::to_string(++number)));
    WATCHKV_CHECK(file << seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  Target::All().front()->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
