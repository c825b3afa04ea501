#pragma once

// How steps read what the user named, and leave their models. Messages name files as the user does.

#include <span>
#include <string_view>

#include "core/formats/model_format.h"
#include "core/pipeline/stored_model.h"

namespace oned {

/// The files under an option; none if it was not given.
std::span<const InputFile> input_files(const Step& step, std::string_view option);
/// The first of them. Fails as bad usage if there is none.
const InputFile& input_file(const Step& step, std::string_view option);

Bytes map_input(const InputFile& file);

/// Like load_stored_model(), but also takes the parts of a partitioned model, and what an importer
/// takes.
LoadedModel load_with_settings(const InputFile& file, Reporter& reporter,
                               const Step& import_step = {}, const Backends* backends = nullptr);
Model load_model(const InputFile& file, Reporter& reporter);

/// Verifies `model`, and leaves it as the step's "output_path".
void save_model(const Model& model, const Step& step, ModelFormat format = ModelFormat::kCircle);
/// The same without a copy.
void save_model(Model&& model, const Step& step, ModelFormat format = ModelFormat::kCircle);

}  // namespace oned
