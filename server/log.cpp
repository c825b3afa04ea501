#include "server/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace oned {

void start_logging(bool verbose) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("oned"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %l: %v");
  spdlog::set_level(verbose ? spdlog::level::debug : spdlog::level::info);
}

void write_log(Severity severity, std::string_view line) {
  switch (severity) {
    case Severity::kDetail:
      return spdlog::debug(line);
    case Severity::kInfo:
      return spdlog::info(line);
    case Severity::kWarning:
      return spdlog::warn(line);
  }
}

}  // namespace oned
