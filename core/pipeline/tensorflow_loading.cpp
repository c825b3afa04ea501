#include "core/pipeline/importers.h"

namespace oned {

std::span<const Importer> tensorflow_importers() { return {}; }

}  // namespace oned
