#include "core/pipeline/pack_step.h"

#include "core/evaluate/probes.h"
#include "core/formats/circle.h"
#include "core/formats/package_linker.h"
#include "core/options/connections.h"
#include "core/pipeline/connected_parts.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/test_case.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

struct Packed {
  fs::path folder;
  Model model;
};

/// net.conn.json gives the package `net`.
Packed pack_parts(const InputFile& file, const fs::path& parent, const Annotations& annotations) {
  ConnectedParts parts(file);
  return with_context(file.name, [&]() -> Packed {
    std::vector<Model> copies;
    copies.reserve(parts.models.size());
    for (const Model& model : parts.models) copies.push_back(model.clone());
    Model whole = link_models(parts.wiring, std::move(copies));
    // A package of one model has no wiring, so that model needs the source's ports.
    if (parts.models.size() == 1) parts.models[0] = whole.clone();
    const fs::path folder = parent / fs::path(file.name).stem().stem();
    write_manifest(folder, parts.wiring, ModelFormat::kCircle, annotations);
    for (size_t i = 0; i < parts.models.size(); ++i) {
      write_circle(parts.models[i], folder / parts.wiring.models[i].name);
    }
    return {folder, std::move(whole)};
  });
}

Packed pack_model(const InputFile& file, const fs::path& parent, const Annotations& annotations) {
  const Bytes bytes = map_input(file);
  return with_context(file.name, [&]() -> Packed {
    Model model = read_model(bytes);  // Better refused here than on the device.
    return {write_package(parent, fs::path(file.name).filename(), bytes, annotations),
            std::move(model)};
  });
}

}  // namespace

void run_pack(const Step& step, const Backends& backends, Reporter& reporter) {
  const InputFile& file = input_file(step, "input_path");
  const Annotations annotations = annotations_for(step, file);
  const auto pack = Connections::are_in(file.name) ? pack_parts : pack_model;
  const auto [folder, model] = pack(file, step.outputs / "output_path", annotations);
  check_annotations(annotations, model.main(), reporter);

  const std::span<const InputFile> files = input_files(step, "test_input");
  if (files.empty()) return;
  with_context("--test_input", [&] {
    ImageFiles images(step, file, reporter);
    const Probe probe = {bind_inputs(EntryPoint(model, {}), files, images)};
    write_test_case(folder, probe.inputs, Runner{backends.exact()}.run(model, probe));
  });
}

}  // namespace oned
