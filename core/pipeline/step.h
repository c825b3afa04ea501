#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/base/reporter.h"
#include "core/options/options.h"

namespace oned {

class Backends;
class StepHost;

/// A file or folder that the user named.
struct InputFile {
  /// The full path as the user knows it. It goes into messages and is never opened.
  std::string name;
  /// Where the step finds the bytes.
  std::filesystem::path path;
  /// The NAME of `--input NAME=FILE`, or a file's spelling in a list of samples.
  std::string label;
};

/// One command's work: files and options in, files and log lines out.
struct Step {
  /// A name in the table of commands, such as "optimize" or "import-tflite".
  std::string command;
  /// Every option but the paths.
  Options options;
  /// By option: "input_path", "model", "input" (repeats), "input_data". For a list of samples,
  /// "input_data" holds the list, then each file that it names.
  std::map<std::string, std::vector<InputFile>> inputs;
  /// An empty folder. The step leaves an entry in it for its output option, under that option's
  /// name: "output_path" is a file (for pack, a folder) and "output_dir" a folder.
  std::filesystem::path outputs;
  /// How many threads the step may use unless its options say otherwise.
  int threads = 1;
  /// The runtime's settings in the client's environment, such as EXECUTOR.
  std::map<std::string, std::string> environment;
  /// See BackendOptions.
  std::filesystem::path cache_folder;
  /// Null if no daemon runs the step. It is then alone, and no times are on record.
  StepHost* host = nullptr;
};

/// Throws Error.
void run_step(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
