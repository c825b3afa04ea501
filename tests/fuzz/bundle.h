#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace oned::fuzz {

struct Member {
  std::filesystem::path name;
  std::string bytes;
};

/// A fuzzer's input: files that belong together. The first one's name picks the reader.
/// Each is stored as a line "NAME SIZE", its bytes and a line feed.
using Bundle = std::vector<Member>;

/// Empty if `stored` is malformed.
Bundle parse_bundle(std::string_view stored);
std::string bundle_bytes(const Bundle& bundle);

/// Replaces the contents of a temporary folder with the members, and returns it.
std::filesystem::path unpack(const Bundle& bundle);

/// An archive without compression.
std::string zip_bytes(const Bundle& bundle);

}  // namespace oned::fuzz
