#pragma once

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "tests/support/files.h"

namespace oned {

inline Bytes circle_bytes(const Model& model,
                          BufferPlacement placement = BufferPlacement::kAutomatic) {
  const TemporaryFolder folder;
  write_circle(model, folder / "model.circle", placement);
  return map_file(folder / "model.circle");
}

inline Model round_trip(const Model& model) { return read_model(circle_bytes(model)); }

}  // namespace oned
