#include "core/options/cfg_syntax.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/file.h"
#include "core/base/lines.h"

namespace oned {
namespace {

using Entry = CfgFile::Entry;
using Section = CfgFile::Section;

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxCfgBytes = 1 << 20;
constexpr int kMaxInterpolationDepth = 10;
/// Nested references can multiply a small file into gigabytes.
constexpr size_t kMaxReferences = 10'000;
/// A text that is no cfg file has a fault on every line.
constexpr size_t kMaxShownFaults = 40;

/// A comment starts at a `#` or `;` that begins the line or follows a blank.
std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find_first_of("#;"); at != kNowhere;
       at = line.find_first_of("#;", at + 1)) {
    if (at == 0 || kBlanks.find(line[at - 1]) != kNowhere) return line.substr(0, at);
  }
  return line;
}

class SectionReader {
 public:
  explicit SectionReader(Faults& faults) : faults_(faults) {}

  void read(std::string_view line) {
    ++line_number_;
    const std::string_view content = trim(without_comment(line));
    if (content.empty()) {
      if (trim(line).empty()) ++blank_lines_;
      return;
    }
    const size_t indent = line.find_first_not_of(kBlanks);
    const size_t blank_lines = std::exchange(blank_lines_, 0);
    if (entry_indent_ && indent > *entry_indent_) {
      sections_[*current_].entries.back().raw_value.append(blank_lines + 1, '\n').append(content);
      return;
    }
    entry_indent_.reset();
    const size_t bracket = content.rfind(']');
    if (content.starts_with('[') && bracket != kNowhere && bracket > 1) {
      open_section(content.substr(1, bracket - 1));
    } else {
      read_entry(content, indent);
    }
  }

  std::vector<Section> finish() && { return std::move(sections_); }

 private:
  void fault(const std::string& message) {
    faults_.add(ErrorKind::kBadConfig, line_number_, message);
  }

  void open_section(std::string_view name) {
    current_ = std::ranges::find(sections_, name, &Section::name) - sections_.begin();
    if (*current_ == sections_.size()) {
      sections_.push_back({std::string(name), line_number_});
    } else if (name != "DEFAULT") {
      fault(concat("section [", name, "] repeats that of line ", sections_[*current_].line));
    }
  }

  void read_entry(std::string_view content, size_t indent) {
    const size_t separator = content.find_first_of("=:");
    if (separator == kNowhere) {
      return fault(concat("'", content, "' is neither [SECTION] nor KEY=VALUE"));
    }
    const std::string key(trim(content.substr(0, separator)));
    if (key.empty()) return fault(concat("'", content, "' has no key"));
    if (!current_) return fault(concat("'", key, "' comes before any [SECTION]"));
    Section& section = sections_[*current_];
    if (const Entry* earlier = section.find(key)) {
      return fault(concat("key '", key, "' repeats that of line ", earlier->line));
    }
    section.entries.push_back(
        {key, std::string(trim(content.substr(separator + 1))), line_number_});
    entry_indent_ = indent;
  }

  Faults& faults_;
  std::vector<Section> sections_;
  std::optional<size_t> current_;
  /// Set while a deeper line would continue the last entry.
  std::optional<size_t> entry_indent_;
  size_t blank_lines_ = 0;
  int line_number_ = 0;
};

void inherit_defaults(std::vector<Section>& sections) {
  const auto found = std::ranges::find(sections, "DEFAULT", &Section::name);
  if (found == sections.end()) return;
  const std::vector<Entry> defaults = std::move(found->entries);
  sections.erase(found);
  for (Section& section : sections) {
    for (const Entry& entry : defaults) {
      if (section.find(entry.key) != nullptr) continue;
      section.entries.push_back({entry.key, entry.raw_value, entry.line, true});
    }
  }
}

std::string expand(const Section& section, std::string_view text, int depth, size_t& references) {
  std::string result;
  for (size_t percent = text.find('%'); percent != kNowhere; percent = text.find('%')) {
    result += text.substr(0, percent);
    text.remove_prefix(percent);
    if (text.starts_with("%%")) {
      result += '%';
      text.remove_prefix(2);
      continue;
    }
    const size_t close = text.find(')');
    if (!text.starts_with("%(") || close == kNowhere || text.substr(close, 2) != ")s") {
      fail_as(ErrorKind::kBadConfig, "'", text, "' must start with %(KEY)s, or %% for a plain %");
    }
    const std::string_view key = text.substr(2, close - 2);
    const Entry* entry = section.find(key);
    if (entry == nullptr) {
      fail_as(ErrorKind::kBadConfig, "%(", key, ")s names no key of [", section.name,
              "] or [DEFAULT]");
    }
    if (depth > kMaxInterpolationDepth || ++references > kMaxReferences) {
      fail_as(ErrorKind::kBadConfig, "%(", key, ")s refers to itself or nests too deeply");
    }
    result += expand(section, entry->raw_value, depth + 1, references);
    text.remove_prefix(close + 2);
  }
  return result.append(text);
}

}  // namespace

void Faults::add(ErrorKind kind, int line, const std::string& message) {
  if (kind != ErrorKind::kUsage) kind_ = kind;
  faults_.emplace(line, place(line) + message);
}

void Faults::warn(int line, const std::string& message) {
  warnings_.push_back(place(line) + message);
}

void Faults::throw_if_any() const {
  if (faults_.empty()) return;
  std::vector<std::string> lines;
  for (const auto& [line, text] : faults_) {
    if (lines.size() < kMaxShownFaults) lines.push_back(text);
  }
  const size_t hidden = faults_.size() - lines.size();
  if (hidden > 0) lines.push_back(concat(place(0), "and ", hidden, " more faults"));
  throw Error(kind_, join(lines, "\n"));
}

std::string Faults::place(int line) const {
  if (file_.empty()) return "";
  return line == 0 ? file_ + ": " : concat(file_, ":", line, ": ");
}

const Entry* CfgFile::Section::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &*found;
}

CfgFile::CfgFile(std::string_view text, Faults& faults) {
  if (text.find('\0') != kNowhere) {
    faults.add(ErrorKind::kBadConfig, 0, "this is not a cfg file saved as UTF-8 text");
    faults.throw_if_any();
  }
  text = without_byte_order_mark(text);

  SectionReader reader(faults);
  while (!text.empty()) reader.read(take_line(text));
  sections_ = std::move(reader).finish();
  inherit_defaults(sections_);
}

const Section* CfgFile::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

bool CfgFile::is_variable(std::string_view key) const {
  const std::string reference = concat("%(", key, ")s");
  return std::ranges::any_of(sections_, [&](const Section& section) {
    return std::ranges::any_of(section.entries, [&](const Entry& entry) {
      return entry.raw_value.find(reference) != kNowhere;
    });
  });
}

std::string interpolate(const Section& section, const Entry& entry) {
  size_t references = 0;
  return expand(section, entry.raw_value, 1, references);
}

std::string one_line_value(const Section& section, const Entry& entry) {
  std::string value = interpolate(section, entry);
  value.erase(0, value.find_first_not_of('\n'));
  if (value.find('\n') != std::string::npos) {
    fail_as(ErrorKind::kUsage, "the value of ", entry.key,
            " runs on into the next line, because that is indented deeper");
  }
  return value;
}

Bytes read_cfg(const std::filesystem::path& path) {
  try {
    Bytes bytes = map_file(path);
    require(bytes.size() <= kMaxCfgBytes, path.string(), " has ", bytes.size(),
            " bytes, and the limit is ", kMaxCfgBytes);
    return bytes;
  } catch (const Error& error) {
    throw Error(ErrorKind::kBadConfig, error.what());
  }
}

}  // namespace oned
