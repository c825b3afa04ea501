#include "core/pipeline/pack_step.h"

#include "core/formats/circle.h"
#include "core/formats/package_linker.h"
#include "core/options/connections.h"
#include "core/pipeline/connected_parts.h"
#include "core/pipeline/step_files.h"

namespace oned {

namespace fs = std::filesystem;

/// net.conn.json gives the package `net`.
static void pack_parts(const InputFile& file, const fs::path& parent) {
  ConnectedParts parts(file);
  with_context(file.name, [&] {
    std::vector<Model> copies;
    copies.reserve(parts.models.size());
    for (const Model& model : parts.models) copies.push_back(model.clone());
    Model whole = link_models(parts.wiring, std::move(copies));
    // A package of one model has no wiring, so that model needs the source's ports.
    if (parts.models.size() == 1) parts.models[0] = std::move(whole);
    const fs::path folder = parent / fs::path(file.name).stem().stem();
    write_manifest(folder, parts.wiring, ModelFormat::kCircle);
    for (size_t i = 0; i < parts.models.size(); ++i) {
      write_circle(parts.models[i], folder / parts.wiring.models[i].name);
    }
  });
}

void run_pack(const Step& step, const Backends&, Reporter&) {
  const InputFile& file = input_file(step, "input_path");
  if (Connections::are_in(file.name)) return pack_parts(file, step.outputs / "output_path");
  const Bytes bytes = map_input(file);
  with_context(file.name, [&] {
    read_model(bytes);  // Better refused here than on the device.
    write_package(step.outputs / "output_path", fs::path(file.name).filename(), bytes);
  });
}

}  // namespace oned
