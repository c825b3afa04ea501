#include "core/pipeline/pack_step.h"

#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/pipeline/step_files.h"

namespace oned {

void run_pack(const Step& step, const Backends&, Reporter&) {
  const InputFile& file = input_file(step, "input_path");
  const Bytes bytes = map_input(file);
  with_context(file.name, [&] {
    read_model(bytes);  // Better refused here than on the device.
    write_package(step.outputs / "output_path", std::filesystem::path(file.name).filename(), bytes);
  });
}

}  // namespace oned
