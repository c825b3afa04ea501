#include "core/base/file.h"
#include "core/formats/annotations.h"
#include "core/ops/registry.h"
#include "core/options/command_schema.h"
#include "core/options/invocation.h"
#include "core/partition/part_file.h"
#include "core/partition/partitioner.h"
#include "core/pipeline/quant_config.h"
#include "core/runtime/exec_time_json.h"
#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/inference.pb.h"
#include "server/config_file.h"
#include "server/drivers/manifest.h"
#include "server/serving/triton_config.h"
#include "tests/fuzz/readers.h"

namespace oned::fuzz {
namespace {

namespace fs = std::filesystem;

void plan(const char* flag, const fs::path& file) {
  const Command* command = commands().data();
  const Arguments arguments = parse_flags(command, std::vector<std::string>{flag, file});
  for (const Invocation& step : make_agenda(*command, arguments).steps)
    step.arguments.settings(*step.command);
}

void cut_model(const fs::path&, const Bundle& files) {
  static const Model model = parse_model(R"(
    input x: f32[1, 4]
    a = RELU(x)
    b = ADD(a, x)
    c = SQRT(b)
    output MUL(c, a))");
  partition(model, read_part_file(files[0].bytes, "net.part"));
}

void use_times(const fs::path&, const Bundle& files) {
  ExecTimes times = parse_exec_times(files[0].bytes);
  for (const auto& [subject, series] : times.series) {
    for (const int64_t bytes : {0, 100, 1 << 30})
      times.microseconds(subject.backend, copy_key(subject.name, bytes), "");
  }
  const std::string written = exec_times_text(times);
  if (files.size() > 1) parse_exec_time_notes(files[1].bytes, files[0].bytes, times);
  exec_time_notes_text(times, written);
}

void configure_model(const fs::path& path, const Bundle& files) {
  Reporter silent;
  const inference::Config config = path.extension() == ".json"
                                       ? parse_config_json(files[0].bytes, silent)
                                       : parse_config_text(files[0].bytes, silent);
  options_of(config, silent);
  chosen_versions(config, {1, 2, 5});
}

using Path = const fs::path&;
using Files = const Bundle&;

constexpr std::pair<std::string_view, void (*)(Path, Files)> kReaders[] = {
    {"net.cfg", [](Path path, Files) { plan("-C", path); }},
    {"workflow.json", [](Path path, Files) { plan("-W", path); }},
    {"net.part", cut_model},
    {"exec_time.json", use_times},
    {"triton.pbtxt", configure_model},
    {"triton.json", configure_model},
    {"oned.cfg", [](Path path, Files) { read_config_file(path); }},
    {"npu.driver", [](Path path, Files) { read_manifests(path.parent_path()); }},
    {"schema.py", [](Path, Files files) { CommandSchema::read(files[0].bytes, "schema.py"); }},
    {"labels.txt", [](Path, Files files) { annotations_text({parse_labels(files[0].bytes)}); }},
    {"quant_config.json", [](Path path, Files) { read_quant_config({path, path}); }},
    {"visq.json", [](Path path, Files) { read_layer_errors({path, path}); }},
};

}  // namespace

bool read_as_settings(const Bundle& bundle) {
  for (const auto& [name, read] : kReaders) {
    if (bundle[0].name != name) continue;
    read(unpack(bundle) / name, bundle);
    return true;
  }
  return false;
}

}  // namespace oned::fuzz
