#include "core/formats/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace oned {
namespace {

/// Goes through the entries.
class Cursor {
 public:
  explicit Cursor(const Bytes& file) {
    archive_read_support_format_zip_seekable(archive_.get());
    check(archive_read_open_memory(archive_.get(), file.data(), file.size()));
  }

  /// Null at the end.
  archive_entry* next() {
    // libarchive gives names in the thread's locale.
    static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = uselocale(kUtf8);
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    uselocale(before);
    return check(status) == ARCHIVE_EOF ? nullptr : entry;
  }

  /// Reads to the entry's end, where its checksum is tested.
  void read(const Buffer& out) {
    size_t size = 0;
    for (std::byte extra{}; size <= out.size();) {
      const bool is_full = size == out.size();
      const la_ssize_t count = archive_read_data(
          archive_.get(), is_full ? &extra : out.data() + size, is_full ? 1 : out.size() - size);
      if (count < 0) check(ARCHIVE_FATAL);
      if (count == 0) break;
      size += count;
    }
    require(size == out.size(), "the zip archive is corrupt: a file has another size than listed");
  }

 private:
  int check(int status) const {
    const char* cause = archive_error_string(archive_.get());
    require(status >= ARCHIVE_WARN, "the zip archive is truncated, corrupt or unsupported: ",
            cause != nullptr ? cause : "it ends early");
    return status;
  }

  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace

bool is_zip(const Bytes& file) { return file.text().starts_with("PK\x03\x04"); }

ZipArchive::ZipArchive(Bytes file) : file_(std::move(file)) {
  Cursor cursor(file_);
  uint64_t expanded = 0;
  for (int place = 0; archive_entry* entry = cursor.next(); ++place) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
    expanded += std::max<int64_t>(archive_entry_size(entry), 0);
    limits::archive_bytes.check("the zip archive expands to at least", expanded);
    files_[std::filesystem::path(name).lexically_normal()] = place;
  }
}

Bytes ZipArchive::read(const std::string& path) const {
  Cursor cursor(file_);
  for (int skipped = 0; skipped < files_.at(path); ++skipped) cursor.next();
  const int64_t size = archive_entry_size(cursor.next());
  const int64_t limit = kMaxExpansion * std::ssize(file_);
  require(0 <= size && size <= limit, path, " expands to ", size, " bytes, past the limit of ",
          kMaxExpansion, " times the archive's size");
  Buffer bytes(size);
  with_context(path, [&] { cursor.read(bytes); });
  return std::move(bytes).freeze();
}

}  // namespace oned
