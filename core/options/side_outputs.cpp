#include "core/options/side_outputs.h"

#include <filesystem>

namespace oned {
namespace {

namespace fs = std::filesystem;

/// Never `path` itself.
fs::path with_extension(fs::path path, std::string_view extension) {
  return path.extension() == extension ? path += extension : path.replace_extension(extension);
}

}  // namespace

void add_side_outputs(const Command& command, Arguments& arguments) {
  const auto suggest = [&](std::string_view name, const fs::path& path) {
    const Option* option = command.find_option(name);
    if (option != nullptr && !arguments.has(name)) arguments.set(*option, path);
  };
  const fs::path output = arguments.one("output_path");
  if (arguments.has("intermediate_path")) {
    arguments.switch_on(*command.find_option("save_intermediate"));
  }
  if (arguments.has("save_intermediate")) {  // These are ONE's names.
    suggest("intermediate_path", with_extension(output, ".tflite"));
    const std::string stem = output.parent_path() / fs::path(arguments.one("input_path")).stem();
    suggest("weights_fake_quant_path", stem + ".weights_fake_quant.circle");
    suggest("minmax_recorded_path", stem + ".minmax_recorded.circle");
  }
  if (arguments.has("report"))
    suggest("report_json", with_extension(arguments.one("report"), ".json"));
  if (arguments.has("min_cosine") || arguments.has("min_top1_match") || arguments.has("max_drop")) {
    suggest("output_config", with_extension(output, ".quant_config.json"));
  }
}

}  // namespace oned
