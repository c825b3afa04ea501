#include "core/pipeline/importers.h"

namespace oned {

std::span<const Importer> keras_importers() { return {}; }

}  // namespace oned
