#include "core/partition/part_file.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/options/plain_ini.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

using Entry = Assignments::Entry;

/// Without a comment after it. No value of this format has a blank before `#` or `;`.
std::string value_of(const IniLine& line) {
  for (size_t at = line.value.find_first_of("#;"); at != std::string::npos;
       at = line.value.find_first_of("#;", at + 1)) {
    if (at == 0 || line.value[at - 1] == ' ' || line.value[at - 1] == '\t') {
      return join(comma_list(line.value.substr(0, at)), ",");
    }
  }
  return line.value;
}

std::string unescaped(std::string key) {
  for (size_t at = 0; (at = key.find("\\;", at)) != std::string::npos;) key.erase(at++, 1);
  return key;
}

/// It becomes part of a file's name.
bool is_backend_name(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  });
}

class PartFileReader {
 public:
  PartFileReader(std::string_view text, const std::string& name) : name_(name) {
    for (const IniLine& line : read_plain_ini(text, name)) {
      const std::string section = lower_case(line.section);
      if (section != "partition" && section != "opcode" && section != "opname") {
        warn(line.number, concat("[", line.section, "] is no section of this format"));
        continue;
      }
      const std::string key = section == "partition" ? lower_case(line.key) : unescaped(line.key);
      const auto [first, is_new] =
          sections_[section].emplace(key, Entry{value_of(line), line.number});
      if (!is_new)
        warn(line.number, concat("line ", first->second.line, " has ", key, " too, and wins"));
    }
  }

  Assignments read(std::string_view backends, std::string_view default_backend) && {
    const Entry listed = setting("backends", backends);
    result_.backends = comma_list(listed.backend);
    for (const std::string& backend : result_.backends) {
      require(is_backend_name(backend), place(listed.line), "the backend name '", backend,
              "' may hold only letters, digits, '_', '-' and '.'; commas separate names");
    }
    const Entry fallback = setting("default", default_backend);
    require_known(fallback, "the default is");
    result_.default_backend = fallback.backend;

    const Entry comply = setting("comply", "");
    const std::string section = lower_case(comply.backend);
    require(section == "opcode" || section == "opname", place(comply.line),
            "comply must be opcode or opname, not '", comply.backend, "'");
    if (section == "opname") result_.key = Assignments::Key::kOperatorName;
    for (const auto& [key, entry] : sections_[section]) {
      require_known(entry, concat(key, " is assigned to"));
      if (key != "_") {
        result_.entries.emplace(key, entry);
      } else if (default_backend.empty()) {
        result_.default_backend = entry.backend;
      }
    }
    for (const auto& [key, entry] : sections_["partition"]) {
      warn(entry.line, concat("[partition] has no key '", key, "'"));
    }
    return std::move(result_);
  }

 private:
  std::string place(int line) const {
    return line > 0 ? concat(name_, ":", line, ": ") : name_ + ": ";
  }
  void warn(int line, const std::string& message) {
    result_.warnings.push_back(place(line) + message);
  }

  /// Takes a key out of [partition].
  Entry setting(const std::string& key, std::string_view given) {
    const auto entry = sections_["partition"].extract(key);
    if (!given.empty()) return {std::string(given)};
    require(entry && !entry.mapped().backend.empty(), place(entry ? entry.mapped().line : 0),
            "[partition] needs a value for ", key);
    return entry.mapped();
  }

  void require_known(const Entry& entry, const std::string& what) const {
    require(std::ranges::count(result_.backends, entry.backend) > 0, place(entry.line), what, " '",
            entry.backend, "', which is not in backends: ", join(result_.backends));
  }

  std::string name_;
  std::map<std::string, std::map<std::string, Entry>> sections_;
  Assignments result_;
};

}  // namespace

Assignments read_part_file(std::string_view text, const std::string& name,
                           std::string_view backends, std::string_view default_backend) {
  return PartFileReader(text, name).read(backends, default_backend);
}

}  // namespace oned
