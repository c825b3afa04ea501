#pragma once

// How codegen, profile and infer come to call a vendor's driver.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/options/cfg_syntax.h"
#include "core/options/flags.h"

namespace oned {

/// The outputs of the step "driver", which a call's output arguments take in their order.
inline constexpr std::string_view kDriverFiles[] = {"file_1", "file_2", "file_3", "file_4",
                                                    "file_5", "file_6", "file_7", "file_8"};
inline constexpr std::string_view kDriverFolders[] = {"folder_1", "folder_2", "folder_3",
                                                      "folder_4"};

/// Whether that is a backend of the command's own step, or none at all.
bool is_own_backend(const Command& command, std::string_view backend);

/// As ONE splits a `command`: on white space, with no quoting.
std::vector<std::string> split_words(const std::string& text);

/// `arguments` with its driver's words read as the flags of the command's own step.
Arguments with_own_flags(const Command& command, Arguments arguments);

struct DriverCall {
  /// Such as "npu-compile".
  std::string driver;
  std::vector<std::string> words;
  /// Set if the words may as well be for the own step, on a backend of the daemon with this name.
  std::string backend;
};

/// What a step of such a command comes to.
struct DriverPlan {
  /// In their order. None if the command's own step is meant.
  std::vector<DriverCall> calls;
  /// For the own step: what the command line, and the section's `command`, give it.
  Arguments own;
  /// The section's keys that have found a use.
  std::vector<std::string> used_keys;
};

/// `section` may have no entries. `cfg_target` is that of [backend]. Throws the first fault.
DriverPlan plan_driver_calls(const Command& command, const CfgFile::Section& section,
                             const Arguments& given, const std::string& cfg_target);

}  // namespace oned
