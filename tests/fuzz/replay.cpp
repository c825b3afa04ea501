// Stands in for libFuzzer in other builds: runs each file on the command line once.

#include <cstdint>

#include "core/base/file.h"

extern "C" int LLVMFuzzerInitialize(int* count, char*** words);
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
extern "C" size_t LLVMFuzzerMutate(uint8_t*, size_t size, size_t) { return size; }

int main(int count, char** words) {
  LLVMFuzzerInitialize(&count, &words);
  for (const char* path : std::span(words + 1, count - 1)) {
    const oned::Bytes input = oned::map_file(path);
    LLVMFuzzerTestOneInput(input.as<uint8_t>().data(), input.size());
  }
}
