#pragma once

#include <functional>
#include <optional>

#include "core/formats/nnpackage.h"
#include "core/ir/model.h"

namespace oned {

/// The graph for a precompiled member, or none if its type is unknown.
using MemberOpener = std::function<std::optional<Graph>(std::string_view type, const Bytes& file)>;

/// The package's model. Several are joined into one, with a QUANTIZE or DEQUANTIZE where the ends
/// of an edge differ in type or scale. Each keeps its variables and tables to itself.
Model link_package(const Package& package, const MemberOpener& open_member = {});

/// The same for models that are in memory, one for each that `wiring` names.
Model link_models(const Package& wiring, std::vector<Model> models);

}  // namespace oned
