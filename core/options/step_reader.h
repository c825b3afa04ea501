#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/options/cfg_syntax.h"
#include "core/options/invocation.h"

namespace oned {

/// Makes steps of sections: a cfg file's, or a workflow's `commands`.
class StepReader {
 public:
  /// What holds for all steps.
  struct Context {
    /// Names of optimization groups, without their O.
    std::vector<std::string> groups;
    std::map<std::string, std::string> environment;
    /// That of [backend].
    std::string target;
  };

  /// Without a `file`, no key is a variable.
  StepReader(Faults& faults, const CfgFile* file) : faults_(faults), file_(file) {}

  /// Adds the step that takes what `given` lacks from the section, or one for each of its drivers.
  void add(const Command& command, const CfgFile::Section& section, Arguments given);
  /// The same, when it is known to call no driver.
  void add_own(const Command& command, const CfgFile::Section& section, Arguments given);
  /// Fills in what `given` lacks. Returns the keys that are at fault.
  std::set<std::string> read_options(const Command& command, const CfgFile::Section& section,
                                     Arguments& given);

  Context context;
  std::vector<Invocation> steps;

 private:
  void add_with_drivers(const Command& command, CfgFile::Section section, Arguments given);
  void read_option(const Command& command, const CfgFile::Section& section,
                   const CfgFile::Entry& entry, Arguments& given);
  bool is_on(const CfgFile::Section& section, const CfgFile::Entry& entry);
  bool is_variable(const CfgFile::Entry& entry) const;

  Faults& faults_;
  const CfgFile* file_;
};

/// "unknown option 'KEY' in [SECTION]", with a suggestion.
std::string unknown_key(const CfgFile::Section& section, const CfgFile::Entry& entry,
                        const std::vector<std::string_view>& known);

}  // namespace oned
