#include "core/ops/registry.h"
#include "core/pipeline/calibration_data.h"
#include "core/pipeline/image_files.h"
#include "core/pipeline/input_binding.h"
#include "tests/fuzz/readers.h"

namespace oned::fuzz {
namespace {

/// Between them, they take most of what the tests' files hold.
const std::vector<Model>& models() {
  static const std::vector<Model> all = [] {
    std::vector<Model> parsed;
    for (const char* text : {"input x: f32[*] output x", "input x: f32[1, 8, 8, 3] output x",
                             "input x: i8[1, 1, 5, 7] q(0.5, -3) output x",
                             "input x: f32[n, 3] input y: bool[1] output x output y"})
      parsed.push_back(parse_model(text));
    return parsed;
  }();
  return all;
}

void read_for(const Model& model, const std::vector<InputFile>& files, bool as_samples) {
  Reporter silent;
  ImageFiles images(silent);
  const EntryPoint entry(model, {});
  if (!as_samples) {
    bind_inputs(entry, std::span(files).first(1), images);
    return;
  }
  const char* format = files[0].name == "samples.txt" ? "list" : "h5";
  const Samples samples = open_samples(files, format, model.main(), images, &entry).at_most(4);
  for (int64_t i = 0; i < samples.count(); ++i) samples.read(i);
}

}  // namespace

bool read_as_tensors(const Bundle& bundle) {
  if (bundle[0].name.stem() != "samples") return false;
  const std::filesystem::path folder = unpack(bundle);
  std::vector<InputFile> files;
  for (const Member& member : bundle)
    files.push_back({member.name, folder / member.name, files.empty() ? "" : member.name});
  bool is_taken = false;
  std::string refusals;
  for (const Model& model : models()) {
    for (const bool as_samples : {false, true}) {
      try {
        read_for(model, files, as_samples);
        is_taken = true;
      } catch (const Error& error) {
        refusals += concat('\n', error.what());
      }
    }
  }
  require(is_taken, "no model takes them:", refusals);
  return true;
}

}  // namespace oned::fuzz
