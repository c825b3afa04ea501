#pragma once

#include <string>

#include "core/formats/model_format.h"

namespace oned {

/// A model file as another writer may leave it, made by FlatBuffers' own JSON parser. `fields` is
/// the inside of the Model table. The TFLite form has that format's version and its own slots.
Bytes json_model(const std::string& fields, ModelFormat format = ModelFormat::kCircle);

}  // namespace oned
