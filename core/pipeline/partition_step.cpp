#include "core/pipeline/partition_step.h"

#include <iomanip>

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/origins.h"
#include "core/ops/registry.h"
#include "core/options/connections.h"
#include "core/options/spelling.h"
#include "core/partition/partitioner.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

Connections::Member member_for(const std::string& file, const Model& model) {
  Connections::Member member{file};
  for (const Value* input : model.main().inputs()) member.inputs.push_back(input->name);
  for (const Value* output : model.main().outputs()) member.outputs.push_back(output->name);
  return member;
}

/// One file may serve many models, so an operator code that this one lacks is no news.
void warn_of_typos(const Model& model, const Assignments& assignments, const std::string& file,
                   Reporter& reporter) {
  const bool by_code = assignments.key == Assignments::Key::kOperatorCode;
  std::vector<std::string_view> known;
  for (const Node& node : model.main().nodes())
    known.push_back(by_code ? node.op.name() : node.name());
  for (const std::string& key : idle_keys(model, assignments)) {
    if (by_code && (find_operator(key) != nullptr || key == "CUSTOM")) continue;
    reporter.warn(concat(file, ":", assignments.entries.at(key).line, ": '", key,
                         "' matches no operator", did_you_mean(key, known)));
  }
}

}  // namespace

void run_partition(const Step& step, const Backends&, Reporter& reporter) {
  const InputFile &table = input_file(step, "part_file"), &file = input_file(step, "input_file");
  const Assignments assignments =
      read_part_file(map_input(table).text(), table.name, text_or(step.options, "backends"),
                     text_or(step.options, "default"));
  for (const std::string& warning : assignments.warnings) reporter.warn(warning);
  const Model model = load_model(file, reporter);
  warn_of_typos(model, assignments, table.name, reporter);
  std::vector<Part> parts = with_context(file.name, [&] { return partition(model, assignments); });

  const fs::path folder = step.outputs / "work_path", source = fs::path(file.name).filename();
  const std::string stem = source.stem();
  fs::create_directory(folder);
  Connections connections{member_for(source, model)};
  for (Part& part : parts) {
    const std::string name = concat(stem, '.', std::setfill('0'), std::setw(5),
                                    connections.parts.size() + 1, '_', part.backend, ".circle");
    std::ranges::copy_if(
        model.metadata, std::back_inserter(part.model.metadata),
        [](const Metadata& it) { return it.name == kSourceTable || it.name == kOperatorTable; });
    write_circle(part.model, folder / name);
    connections.parts.push_back(member_for(name, part.model));
    reporter.info(concat(name, ": operators: ", part.model.main().nodes().size()));
  }
  write_file(folder / (stem + ".conn.json"), connections.json());
  write_file(folder / (stem + ".conn.ini"), connections.ini());
}

}  // namespace oned
