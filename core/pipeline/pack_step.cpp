#include "core/pipeline/pack_step.h"

#include "core/base/file.h"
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
  /// None for a vendor's code.
  std::optional<Model> model;
};

/// Lets a vendor's code take the place of the part with the same stem.
void substitute(const InputFile& compiled, const Connections& listed, ConnectedParts& parts) {
  const fs::path name = fs::path(compiled.name).filename();
  const auto stem_of = [](const std::string& file) { return fs::path(file).stem(); };
  std::vector<Package::File>& members = parts.wiring.models;
  const auto member = std::ranges::find(members, name.stem(),
                                        [&](const Package::File& it) { return stem_of(it.name); });
  require(member != members.end(), "no part has the stem of ", compiled.name);
  require(member->type.empty(), "--compiled gives ", name.stem().string(), " twice");
  const auto part = std::ranges::find(listed.parts, member->name, &Connections::Member::file);
  require(parts.models[member - members.begin()].main().outputs().size() == part->outputs.size(),
          member->name,
          " would have to hand an input of the model on, which compiled code does not");
  const Bytes bytes = map_input(compiled);
  *member = {name, bytes, precompiled_type(name, bytes)};
  require(!member->type.empty(), compiled.name,
          " is no vendor's code: that is not empty, and has an extension of its own");
}

/// net.conn.json gives the package `net`.
Packed pack_parts(const Step& step, const InputFile& file, const Annotations& annotations) {
  ConnectedParts parts(file);
  const Connections listed = Connections::read(map_input(file).text(), file.name);
  return with_context(file.name, [&]() -> Packed {
    std::vector<Model> copies;
    copies.reserve(parts.models.size());
    for (const Model& model : parts.models) copies.push_back(model.clone());
    Model whole = link_models(parts.wiring, std::move(copies));
    for (const InputFile& compiled : input_files(step, "compiled"))
      substitute(compiled, listed, parts);
    // A package of one model has no wiring, so that model needs the source's ports.
    if (parts.models.size() == 1) parts.models[0] = whole.clone();
    const fs::path folder = step.outputs / "output_path" / fs::path(file.name).stem().stem();
    write_manifest(folder, parts.wiring, ModelFormat::kCircle, annotations);
    for (size_t i = 0; const Package::File& member : parts.wiring.models) {
      const Model& model = parts.models[i++];
      member.type.empty() ? write_circle(model, folder / member.name)
                          : write_file(folder / member.name, member.bytes.span());
    }
    return {folder, std::move(whole)};
  });
}

Packed pack_model(const Step& step, const InputFile& file, const Annotations& annotations) {
  if (!input_files(step, "compiled").empty())
    fail_as(ErrorKind::kUsage, "--compiled is for the .conn.json of a partitioned model");
  const Bytes bytes = map_input(file);
  return with_context(file.name, [&]() -> Packed {
    const fs::path name = fs::path(file.name).filename();
    std::optional<Model> model;
    // Better refused here than on the device.
    if (precompiled_type(name, bytes).empty()) model = read_model(bytes);
    return {write_package(step.outputs / "output_path", name, bytes, annotations),
            std::move(model)};
  });
}

}  // namespace

void run_pack(const Step& step, const Backends& backends, Reporter& reporter) {
  const InputFile& file = input_file(step, "input_path");
  const Annotations annotations = annotations_for(step, file);
  const auto pack = Connections::are_in(file.name) ? pack_parts : pack_model;
  const auto [folder, model] = pack(step, file, annotations);
  const std::span<const InputFile> files = input_files(step, "test_input");
  if (!model) {
    require(files.empty(), "--test_input needs a circle or TFLite model to run");
    return reporter.info(file.name + " is packed unchecked, as a vendor's code");
  }
  check_annotations(annotations, model->main(), reporter);
  if (files.empty()) return;
  with_context("--test_input", [&] {
    ImageFiles images(step, file, reporter);
    const Probe probe = {bind_inputs(EntryPoint(*model, {}), files, images)};
    write_test_case(folder, probe.inputs, Runner{backends.exact()}.run(*model, probe));
  });
}

}  // namespace oned
