#include "tests/fuzz/bundle.h"

#include <archive.h>
#include <archive_entry.h>

#include <fstream>
#include <sstream>

#include "core/base/text.h"
#include "tests/support/files.h"

namespace oned::fuzz {

namespace fs = std::filesystem;

Bundle parse_bundle(std::string_view stored) {
  Bundle bundle;
  while (!stored.empty()) {
    const size_t end = stored.find('\n');
    std::istringstream head{std::string(stored.substr(0, end))};
    std::string name;
    size_t size = 0;
    if (end == std::string_view::npos || !(head >> name >> size) ||
        size >= stored.size() - end - 1 || name.starts_with('/') || name.find("..") < name.size())
      return {};
    bundle.push_back({name, std::string(stored.substr(end + 1, size))});
    stored.remove_prefix(end + size + 2);
  }
  return bundle;
}

std::string bundle_bytes(const Bundle& bundle) {
  std::string stored;
  for (const auto& [name, bytes] : bundle)
    stored += concat(name.string(), ' ', bytes.size(), '\n', bytes, '\n');
  return stored;
}

fs::path unpack(const Bundle& bundle) {
  static const TemporaryFolder root;
  fs::path folder = root / "files";
  remove_all(folder);
  for (const auto& [name, bytes] : bundle) {
    create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << bytes;
  }
  return folder;
}

std::string zip_bytes(const Bundle& bundle) {
  constexpr size_t kRoomForHeaders = 1024;
  std::string zip(bundle_bytes(bundle).size() + kRoomForHeaders * (bundle.size() + 1), '\0');
  size_t size = 0;
  archive* writer = archive_write_new();
  archive_write_set_format_zip(writer);
  archive_write_zip_set_compression_store(writer);
  archive_write_open_memory(writer, zip.data(), zip.size(), &size);
  for (const auto& [name, bytes] : bundle) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(bytes));
    archive_write_header(writer, entry);
    archive_write_data(writer, bytes.data(), bytes.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  zip.resize(size);
  return zip;
}

}  // namespace oned::fuzz
