#include "backends/opencl/disk_cache.h"

#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "core/base/file.h"

namespace oned::opencl {
namespace {

/// Its number changes with the files' layout: the value's digest, then the value.
constexpr char kSubfolder[] = "opencl-1";
constexpr size_t kDigestLength = 64;

}  // namespace

std::filesystem::path DiskCache::path_of(std::string_view kind, std::string_view key) const {
  return folder_ / kSubfolder / concat(digest_of(concat(scope_, '\n', key)), '.', kind);
}

std::optional<std::string> DiskCache::load(std::string_view kind, std::string_view key) const {
  if (!keeps()) return std::nullopt;
  try {
    const Bytes file = map_file(path_of(kind, key));
    const std::string_view value = file.text().substr(std::min(file.size(), kDigestLength));
    // Drivers trust a binary, and crash on a damaged one.
    if (!file.text().starts_with(digest_of(value))) return std::nullopt;
    return std::string(value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void DiskCache::store(std::string_view kind, std::string_view key, std::string_view value) const {
  if (!keeps()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder_ / kSubfolder, ignored);
  try {
    write_file(path_of(kind, key), concat(digest_of(value), value));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk only costs time.
  }
}

}  // namespace oned::opencl
