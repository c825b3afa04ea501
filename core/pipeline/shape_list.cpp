#include "core/pipeline/shape_list.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/lines.h"

namespace oned {

std::vector<std::pair<std::string, Shape>> parse_shapes(const std::string& written) {
  std::string_view rest = written;
  const auto check = [&](bool holds) {
    if (holds) return;
    fail_as(ErrorKind::kUsage, "--input_shapes takes sizes as in \"[1,224,224,3]\", not \"",
            written, '"');
  };
  const auto take = [&](char c) {
    rest = trim(rest);
    return rest.starts_with(c) && (rest = trim(rest.substr(1)), true);
  };

  std::vector<std::pair<std::string, Shape>> shapes;
  do {
    const std::string_view name = rest.substr(0, rest.find('['));
    rest.remove_prefix(name.size());
    check(take('['));
    Shape& shape = shapes.emplace_back(trim(name), Shape()).second;
    while (!take(']')) {
      check(shape.rank() == 0 || take(','));
      int32_t size = -1;
      rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), size).ptr -
                         rest.data());
      check(size >= 0);
      shape.push_back(size);
    }
  } while (take(','));
  check(rest.empty());
  return shapes;
}

}  // namespace oned
