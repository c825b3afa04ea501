#include "server/drivers/manifest.h"

#include <unistd.h>

#include <set>

#include "core/base/digest_of.h"
#include "core/options/driver_calls.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"
#include "core/options/step_reader.h"
#include "proto/oned/v1/driver_words.h"
#include "proto/oned/v1/utf8.h"
#include "server/jobs/job_book.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Entry = CfgFile::Entry;
using Section = CfgFile::Section;
using Role = v1::Driver::Role;

constexpr std::string_view kFormat = "1";

struct RoleName {
  /// That of the flags with this role.
  std::string_view key;
  /// In the key `positional`.
  std::string_view word;
  Role role;
};
constexpr RoleName kRoles[] = {{"inputs", "input", v1::Driver::ROLE_INPUT},
                               {"outputs", "output", v1::Driver::ROLE_OUTPUT},
                               {"output_folders", "output_folder", v1::Driver::ROLE_OUTPUT_FOLDER},
                               {"values", "value", v1::Driver::ROLE_VALUE}};

/// With commas or white space between them.
std::vector<std::string> words_of(std::string text) {
  std::ranges::replace(text, ',', ' ');
  return split_words(as_utf8(text));
}

class ManifestReader {
 public:
  explicit ManifestReader(const fs::path& path)
      : path_(path), text_(read_cfg(path)), faults_(path.string()), file_(text_.text(), faults_) {}

  v1::InstalledDriver read() && {
    description_.set_name(as_utf8(path_.stem().string()));
    if (!is_label(v1::driver_label(description_.name())))
      fault(0, "a driver's name has at most 57 letters, digits, '_' and '-'");
    (*description_.mutable_flags())["--target"] = v1::Driver::ROLE_VALUE;
    description_.add_positional(v1::Driver::ROLE_INPUT);
    driver_.set_licence(description_.name());
    for (const Section& section : file_.sections()) read_section(section);
    const Section* section = file_.find("driver");
    for (const char* key : {"format", "program", "version"}) {
      if (section == nullptr || section->find(key) == nullptr)
        fault(section != nullptr ? section->line : 0, concat("[driver] needs ", key));
    }
    faults_.throw_if_any();
    driver_.set_identity(digest_of(text_.text()));
    return std::move(driver_);
  }

 private:
  void fault(int line, const std::string& message) {
    faults_.add(ErrorKind::kBadConfig, line, message);
  }

  void read_section(const Section& section) {
    if (section.name != "driver" && section.name != "environment")
      return fault(section.line, "a manifest has only [driver] and [environment]");
    for (const Entry& entry : section.entries) {
      try {
        if (section.name == "driver") {
          read_key(section, entry);
        } else if (!entry.inherited) {
          (*driver_.mutable_environment())[as_utf8(entry.key)] = one_line_value(section, entry);
        }
      } catch (const Error& error) {
        fault(entry.line, error.what());
      }
    }
  }

  void read_key(const Section& section, const Entry& entry) {
    const std::string& key = entry.key;
    const std::string text = interpolate(section, entry);
    const auto* role = std::ranges::find(kRoles, key, &RoleName::key);
    if (role != std::end(kRoles)) {
      read_flags(text, role->role);
    } else if (key == "positional") {
      read_positional(text);
    } else if (key == "format") {
      require(text == kFormat, "this oned reads format ", kFormat, ", not '", text, "'");
    } else if (key == "program") {
      driver_.set_program(absolute(path_.parent_path() / one_line_value(section, entry)));
      if (access(driver_.program().c_str(), X_OK) != 0)
        fail_with_errno("cannot run " + driver_.program());
      require(is_regular_file(fs::path(driver_.program())), driver_.program(), " is no program");
    } else if (key == "version") {
      description_.set_version(as_utf8(one_line_value(section, entry)));
    } else if (key == "sdk_paths" || key == "devices") {
      read_paths(text,
                 key == "devices" ? *driver_.mutable_devices() : *driver_.mutable_sdk_paths());
    } else if (key == "client_environment") {
      for (const std::string& name : words_of(text)) description_.add_client_environment(name);
    } else if (key == "network" || key == "cache") {
      const std::optional<bool> is_on = parse_boolean(text);
      require(is_on.has_value(), key, " must be True or False, not '", text, "'");
      key == "cache" ? description_.set_is_cached(*is_on) : driver_.set_has_network(*is_on);
    } else if (key == "seats") {
      const int64_t seats = Options{{key, text}}.integer(key);
      require(0 < seats && seats <= 1024, "seats must lie between 1 and 1024");
      driver_.set_seats(static_cast<int>(seats));
    } else if (key == "licence") {
      driver_.set_licence(as_utf8(one_line_value(section, entry)));
    } else if (!file_.is_variable(key)) {
      fail(unknown_key(section, entry,
                       {"cache", "client_environment", "devices", "format", "inputs", "licence",
                        "network", "output_folders", "outputs", "positional", "program",
                        "sdk_paths", "seats", "values", "version"}));
    }
  }

  void read_flags(const std::string& text, Role role) {
    for (const std::string& flag : words_of(text)) {
      require(flag.size() > 1 && flag[0] == '-', "'", flag, "' is no flag, such as -o or --output");
      require(declared_.insert(flag).second, flag, " is declared twice");
      (*description_.mutable_flags())[flag] = role;
    }
  }

  void read_positional(const std::string& text) {
    description_.clear_positional();
    for (const std::string& word : words_of(text)) {
      const auto* role = std::ranges::find(kRoles, word, &RoleName::word);
      require(role != std::end(kRoles),
              "positional lists input, output, output_folder and value, not '", word, "'");
      description_.add_positional(role->role);
    }
  }

  /// One on each line, since a path may hold blanks and commas.
  void read_paths(const std::string& text, google::protobuf::RepeatedPtrField<std::string>& paths) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.empty()) continue;
      const fs::path path = absolute(path_.parent_path() / line);
      std::error_code unreadable;
      require(exists(path, unreadable), path.string(),
              " does not exist; give one path on each line");
      paths.Add(path);
    }
  }

  const fs::path path_;
  const Bytes text_;
  Faults faults_;
  const CfgFile file_;
  v1::InstalledDriver driver_;
  v1::Driver& description_ = *driver_.mutable_description();
  std::set<std::string> declared_;
};

}  // namespace

std::vector<v1::InstalledDriver> read_manifests(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) fail_as(ErrorKind::kBadConfig, "cannot read ", folder.string(), ": ", error.message());
  std::vector<v1::InstalledDriver> drivers;
  std::vector<std::string> faults;
  for (const fs::path& path : std::set<fs::path>(entries, {})) {
    try {
      if (path.extension() == ".driver") drivers.push_back(ManifestReader(path).read());
    } catch (const Error& fault) {
      faults.emplace_back(fault.what());
    }
  }
  if (!faults.empty()) fail_as(ErrorKind::kBadConfig, join(faults, "\n"));
  return drivers;
}

}  // namespace oned
