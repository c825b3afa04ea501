#pragma once

#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/ir/shape.h"

namespace oned {

/// Where the user wants a network to begin and to end. An empty list leaves that to the file.
struct Cut {
  std::vector<std::string> inputs;
  /// One for each input.
  std::vector<Shape> shapes;
  std::vector<std::string> outputs;
  /// The end of a message that offers the name nearest to a mistyped one.
  std::string (*suggest)(std::string_view typed, const std::vector<std::string_view>& known);

  /// The shape of the input at `index` among `count`, which the file declares as `declared`.
  Shape shape_of(const std::string& name, size_t index, size_t count, const Shape& declared) const {
    if (!shapes.empty() && shapes.size() != count) {
      fail_as(ErrorKind::kUsage, "--input_shapes has ", shapes.size(), " shapes for ", count,
              " inputs");
    }
    const Shape& shape = shapes.empty() ? declared : shapes[index];
    require(shape.has_rank(), "the file gives no shape for input '", name,
            "'; give --input_shapes");
    require(!declared.has_rank() || declared.rank() == shape.rank(), "input '", name,
            "' has shape ", declared, ", which cannot become ", shape);
    return shape;
  }
};

}  // namespace oned
