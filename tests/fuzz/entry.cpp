#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "backends/builtin.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/limits.h"
#include "server/worker_main.h"
#include "tests/fuzz/readers.h"

using namespace oned;

// The linker sends map_file() here: ASan cannot see a read past the end of a mapped file.
Bytes mapped(const std::filesystem::path& path, const std::string& name) asm("__real_" MAP_NAMED);
Bytes copied(const std::filesystem::path& path, const std::string& name) asm("__wrap_" MAP_NAMED);
Bytes copied(const std::filesystem::path& path) asm("__wrap_" MAP);

Bytes copied(const std::filesystem::path& path, const std::string& name) {
  return Bytes::copy_of(mapped(path, name).span());
}
Bytes copied(const std::filesystem::path& path) { return copied(path, path.string()); }

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  if (*count > 1 && (*words)[1] == std::string_view(kWorkerFlag))
    fuzz::run_as_oned({*words + 1, *words + *count});
  // Small enough that what is within them is quick, and far from libFuzzer's bound on memory.
  limits::tensor_bytes.set(1);
  limits::archive_bytes.set(4);
  limits::operators.set(3000);
  setenv("ONED_FUZZ_ANY_CHECKSUM", "1", 1);
  installed_backends();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const fuzz::Bundle bundle = fuzz::parse_bundle({reinterpret_cast<const char*>(data), size});
  if (bundle.empty()) return -1;
  static const bool says_why = std::getenv("ONED_FUZZ_VERBOSE") != nullptr;
  bool is_model = false;
  try {
    is_model = !fuzz::read_as_request(bundle) && !fuzz::read_as_settings(bundle) &&
               !fuzz::read_as_tensors(bundle);
    if (is_model) fuzz::read_as_model(bundle);
    if (says_why) std::cout << "accepted\n";
  } catch (const Error& error) {
    if (says_why) std::cout << "refused: " << error.what() << '\n';
    // Refused models are so quick that they would crowd out those that reach a kernel.
    if (is_model && size % 16 != 0) return -1;
  }
  return 0;
}
