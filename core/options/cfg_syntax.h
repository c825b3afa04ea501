#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace oned {

/// Collects what is wrong with a file, so that the user sees it all at once.
class Faults {
 public:
  explicit Faults(std::string file) : file_(std::move(file)) {}

  /// Line 0 stands for the whole file.
  void add(ErrorKind kind, int line, const std::string& message);
  void warn(int line, const std::string& message);

  /// Throws the first faults as one Error, a line each. It is bad usage only if all of them are.
  void throw_if_any() const;
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// "FILE:LINE: ", or nothing if the file has no name.
  std::string place(int line) const;

 private:
  std::string file_;
  ErrorKind kind_ = ErrorKind::kUsage;
  std::multimap<int, std::string> faults_;
  std::vector<std::string> warnings_;
};

/// An INI file in the dialect of Python's configparser, which ONE reads its cfg files with.
class CfgFile {
 public:
  struct Entry {
    std::string key;
    /// Before interpolation.
    std::string raw_value;
    int line = 0;
    /// Whether it comes from [DEFAULT].
    bool inherited = false;
    /// Set by a reader that is done with it.
    bool is_read = false;
  };
  struct Section {
    std::string name;
    int line = 0;
    std::vector<Entry> entries;

    const Entry* find(std::string_view key) const;
  };

  /// Lines that are at fault are left out.
  CfgFile(std::string_view text, Faults& faults);

  const std::vector<Section>& sections() const { return sections_; }
  const Section* find(std::string_view name) const;

  /// Whether some value refers to it as `%(key)s`.
  bool is_variable(std::string_view key) const;

 private:
  std::vector<Section> sections_;
};

/// The entry's value with `%(key)s` and `%%` replaced. Fails as a bad cfg.
std::string interpolate(const CfgFile::Section& section, const CfgFile::Entry& entry);

/// The same, but fails if it has several lines. They come from a stray indent, which swallows a
/// key.
std::string one_line_value(const CfgFile::Section& section, const CfgFile::Entry& entry);

/// A cfg file or its like. Fails as a bad cfg, also if it is too large for one.
Bytes read_cfg(const std::filesystem::path& path);

}  // namespace oned
