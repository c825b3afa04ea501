#pragma once

#include <cstddef>
#include <string_view>

// What daemon.proto says in words, for both of its sides.
namespace oned::v1 {

inline constexpr char kProtocolMetadataKey[] = "oned-protocol";

inline constexpr char kAuthorizationKey[] = "authorization";
inline constexpr std::string_view kBearer = "Bearer ";

/// Files travel in pieces of this size, so that neither side holds a whole one.
inline constexpr size_t kChunkBytes = size_t{256} << 10;

/// Of the daemon's replies. Only one that lists several hundred thousand files comes near it.
inline constexpr int kMaxMessageBytes = 128 << 20;

constexpr bool is_digest(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

constexpr bool is_job_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

constexpr bool has_ended(std::string_view job_state) {
  return job_state != "queued" && job_state != "running";
}

/// Whether `path` stays inside the folder that it is relative to, and has one spelling.
constexpr bool is_tree_path(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return false;
  while (true) {
    const std::string_view part = path.substr(0, path.find('/'));
    if (part.empty() || part == "." || part == "..") return false;
    if (part.size() == path.size()) return true;
    path.remove_prefix(part.size() + 1);
  }
}

}  // namespace oned::v1
