#include "core/pipeline/stored_tuning.h"

#include <fstream>
#include <sstream>

#include "core/base/digest.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/runtime/exec_time.h"

namespace oned {
namespace {

constexpr int kVersion = 1;
/// Past this the file starts anew, which keeps it quick to read.
constexpr size_t kMaxTasks = 4000;

std::string cpu_name() {
  Sha256 hash;
  hash.update(host_identity());
  return hash.finish().substr(0, 12);
}

std::filesystem::path file_of(const Step& step) {
  return step.cache_folder / concat("tuning-", kVersion);
}

}  // namespace

std::string tuning_text(const Tuning& tuning) {
  std::string text = concat(kVersion, ' ', cpu_name());
  for (const auto& [key, variant] : tuning) {
    if (variant > 0) text += concat(' ', key, ':', variant);
  }
  return text;
}

Tuning parse_tuning(const std::string& text) {
  std::istringstream in(text);
  int version = 0;
  std::string cpu;
  require(static_cast<bool>(in >> version >> cpu), "it is damaged");
  require(version == kVersion, "it has version ", version, ", and this program reads ", kVersion);
  require(cpu == cpu_name(), "it was measured on another model of CPU");
  Tuning tuning;
  while (!(in >> std::ws).eof()) {
    TuningKey key = 0;
    char colon = 0;
    require(in >> key >> colon >> tuning[key] && colon == ':', "it is damaged");
  }
  return tuning;
}

Tuning remembered_tuning(const Step& step) {
  std::string line;
  if (step.cache_folder.empty() || !std::getline(std::ifstream(file_of(step)), line)) return {};
  try {
    return parse_tuning(line);
  } catch (const Error&) {
    return {};  // The next measurement replaces it.
  }
}

void remember_tuning(const Step& step, const Tuning& tuning) {
  if (step.cache_folder.empty() || tuning.empty()) return;
  Tuning all = tuning, earlier = remembered_tuning(step);
  if (earlier.size() < kMaxTasks) all.merge(earlier);
  write_file(file_of(step), tuning_text(all) + '\n');
}

}  // namespace oned
