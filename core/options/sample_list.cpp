#include "core/options/sample_list.h"

#include <iterator>
#include <sstream>

#include "core/base/error.h"
#include "core/base/lines.h"

namespace oned {

std::vector<std::vector<std::string>> parse_sample_list(std::string_view text) {
  require(text.find('\0') == std::string_view::npos, "a list of samples must be UTF-8 text");
  text = without_byte_order_mark(text);

  std::vector<std::vector<std::string>> samples;
  while (!text.empty()) {
    std::istringstream words{std::string(take_line(text))};
    std::vector<std::string> files(std::istream_iterator<std::string>(words), {});
    if (!files.empty()) samples.push_back(std::move(files));
  }
  return samples;
}

}  // namespace oned
