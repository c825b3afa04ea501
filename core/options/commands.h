#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

enum class OptionKind {
  kSwitch,
  kText,
  kInteger,
  kReal,
  /// Names of passes, with commas.
  kPasses,
  /// Text that may be given several times.
  kTexts,
  kInputFile,
  /// A file or an nnpackage folder.
  kInputModel,
  /// [NAME=]FILE, which may be given several times.
  kInputTensors,
  /// A file, a folder or a list of files, as the option `input_data_format` says.
  kInputSamples,
  /// Files or folders, which may be given several times.
  kInputPaths,
  kOutputFile,
  kOutputFolder,
};

/// A flag, which is also a key in its command's section of a cfg file.
struct Option {
  std::string_view name;
  char letter = '\0';
  OptionKind kind = OptionKind::kSwitch;
  /// What help calls the value.
  std::string_view placeholder;
  std::string_view help;
  std::string_view default_value;
  bool required = false;
  /// Given as a bare word, not as a flag.
  bool positional = false;
  /// If there are any, the value must be one of them.
  std::vector<std::string_view> choices;
  /// The bounds of a number.
  double low = 0;
  double high = 0;
  /// For an output folder of clues, which a step fills only if it has any, and even if it fails.
  bool is_for_debugging = false;

  bool is_input() const;
  bool is_output() const;
  bool repeats() const;
  /// "--name", or the placeholder of a positional option.
  std::string spelling() const;
};

struct Command {
  /// As a step names it: "import-tflite" is typed `onecc import tflite`.
  std::string_view name;
  /// What the user types, such as "onecc import tflite".
  std::string_view typed;
  std::string_view summary;
  /// What the step is given.
  std::vector<Option> options;
  /// What steers the program itself, such as --help and --server.
  std::vector<Option> controls;
  /// Whether it runs as a job on the daemon.
  bool is_step = false;
  /// The option whose path, with ".log" added, is where it keeps a log. Empty for none.
  std::string_view log_beside;
  /// What the name of a vendor's driver for it ends in, such as "compile". Empty if it has none.
  std::string_view driver_suffix;
  /// Only `onecc` itself asks for it, so no user types it and no help lists it.
  bool is_internal = false;

  /// Searches `options`. Returns null if there is none of that name.
  const Option* find_option(std::string_view option_name) const;
  /// Searches `controls`, likewise.
  const Option* find_control(std::string_view control_name) const;
  /// The commands that are typed as this one and one more word.
  std::vector<const Command*> subcommands() const;
  std::string_view last_word() const;
  /// Its section in a cfg file, such as "one-optimize".
  std::string section() const;
};

/// Every command of the client. The first is `onecc` itself.
std::span<const Command> commands();

/// Returns null if there is no such command.
const Command* find_command(std::string_view name);

/// The command line of `oned`.
const Command& daemon_command();

}  // namespace oned
