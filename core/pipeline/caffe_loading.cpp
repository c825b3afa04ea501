#include "core/pipeline/importers.h"

namespace oned {

std::span<const Importer> caffe_importers() { return {}; }

}  // namespace oned
