#include "core/pipeline/run_options.h"

#include <charconv>

#include "core/base/lines.h"

namespace oned {
namespace {

constexpr int kMaxThreads = 1024;

/// -1 and 0 leave the choice to us.
int thread_count(const std::string& value, int otherwise) {
  int count = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
  require(error == std::errc() && *end == '\0' && -1 <= count && count <= kMaxThreads,
          "its setting NUM_THREADS must be a number from -1 to ", kMaxThreads, ", not '", value,
          "'");
  return count > 0 ? count : otherwise;
}

/// The first of the names between semicolons that we have, or nothing.
std::string first_available(const std::string& names, const Backends& available) {
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ';');) {
    const auto found = std::ranges::find(available.entries(), trim(name), &Backends::Entry::name);
    if (found != available.entries().end()) return found->name;
  }
  return "";
}

}  // namespace

ModelToRun::ModelToRun(const Step& step, const Backends& available, Reporter& reporter)
    : name(input_file(step, "model").name),
      loaded(load_with_settings(input_file(step, "model"), reporter)),
      entry(loaded.model, step.options),
      backends(available),
      threads(step.threads) {
  // By key, so OP_BACKEND_ALLOPS comes after BACKENDS and beats it.
  for (const auto& [key, value] : loaded.settings) {
    const bool names_backends = key == "BACKENDS" || key == "OP_BACKEND_ALLOPS";
    if (key == "NUM_THREADS") {
      threads = with_context(name, [&, &text = value] { return thread_count(text, threads); });
    } else if (names_backends && !first_available(value, available).empty()) {
      backends = available.preferring(first_available(value, available));
    } else if (key != "EXECUTOR" || value != "Linear") {
      reporter.warn(concat(name, ": its setting ", key, "=", value, " is not applied",
                           names_backends ? ": there is no such backend" : ""));
    }
  }
  const Options& options = step.options;
  if (options.text("backend") != "auto") backends = available.preferring(options.text("backend"));
  if (options.has("threads")) threads = static_cast<int>(options.integer("threads"));
}

std::shared_ptr<const Program> ModelToRun::compile() const {
  return with_context(name, [&] {
    return std::make_shared<const Program>(
        loaded.model, backends, ProgramOptions{.threads = threads, .entry = entry.index});
  });
}

}  // namespace oned
