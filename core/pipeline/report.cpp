#include "core/pipeline/report.h"

#include <nlohmann/json.hpp>

namespace oned {

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace oned
