#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/reporter.h"
#include "core/options/options.h"
#include "core/runtime/backends.h"

namespace oned {

inline constexpr std::string_view kAllOperators = "OP_BACKEND_ALLOPS";

/// One of the runtime's settings, such as EXECUTOR.
struct Setting {
  /// The weakest first.
  enum class Source { kPackage, kEnvironment, kFlag };

  Source source;
  /// As the user wrote it: a key, or a flag.
  std::string spelling;
  std::string value;

  /// For reasons.
  std::string origin() const {
    if (source == Source::kFlag) return spelling;
    return spelling + (source == Source::kPackage ? " in the package" : " in the environment");
  }
};

/// Merges the three sources by key, and takes out each setting as it is applied.
class SettingsReader {
 public:
  /// `name` is the model's, for messages.
  SettingsReader(const std::string& name, const Backends& available, bool is_strict,
                 Reporter& reporter)
      : name_(name), available_(available), is_strict_(is_strict), reporter_(reporter) {}

  /// These replace the settings that have the same keys.
  void add(const std::map<std::string, std::string>& values, Setting::Source source);
  void add_flags(const Options& options);
  /// A backend that is named outranks the placement that a weaker source asks for.
  void resolve_conflicts();

  std::optional<Setting> take(std::string_view key);
  /// All whose keys start so, by the rest of the key.
  std::map<std::string, Setting> take_all(std::string_view prefix);
  /// The setting, if it is on.
  std::optional<Setting> take_switch(std::string_view key);
  void warn_of_the_rest() const;

  /// Empty, after a warning, if there is none of that name.
  std::string backend_named(const std::string& name, const Setting& setting) const;
  /// Of a list of LEFT=NAME.
  std::vector<std::pair<std::string, std::string>> pairs_in(const Setting& list,
                                                            std::string_view left) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Setting& setting, const Parts&... why) const {
    const bool is_stored = setting.source == Setting::Source::kPackage;
    fail_as(is_stored ? ErrorKind::kBadInput : ErrorKind::kUsage, subject(setting), ' ', why...);
  }
  /// Refuses a flag, which was typed for this very job. The other sources may be meant for ONE, so
  /// they only get a warning.
  void skip(const Setting& setting, const std::string& why) const;

 private:
  void add_flag(const std::string& key, const std::string& flag, const std::string& value);
  std::string subject(const Setting& setting) const;

  const std::string& name_;
  const Backends& available_;
  bool is_strict_;
  Reporter& reporter_;
  std::map<std::string, Setting, std::less<>> settings_;
};

/// The items between commas or semicolons.
std::vector<std::string> setting_list(std::string text);

}  // namespace oned
