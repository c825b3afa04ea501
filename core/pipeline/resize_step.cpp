#include "core/pipeline/resize_step.h"

#include <charconv>

#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/pinning.h"

namespace oned {
namespace {

/// Reads "[1,2],[3,4]".
std::vector<Shape> parse_shapes(const std::string& written) {
  std::string compact = written;
  std::erase_if(compact, [](unsigned char c) { return std::isspace(c); });
  std::string_view rest = compact;
  const auto check = [&](bool holds) {
    if (holds) return;
    fail_as(ErrorKind::kUsage, "--input_shapes takes sizes as in \"[1,224,224,3],[1,10]\", not \"",
            written, '"');
  };
  const auto take = [&](char c) { return rest.starts_with(c) && (rest.remove_prefix(1), true); };

  std::vector<Shape> shapes;
  do {
    check(take('['));
    Shape& shape = shapes.emplace_back();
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

}  // namespace

void run_resize(const Step& step, const Backends&, Reporter& reporter) {
  const std::vector<Shape> shapes = parse_shapes(step.options.text("input_shapes"));
  const InputFile& file = input_file(step, "input_path");
  Model model = load_model(file, reporter);
  Graph& graph = model.graphs[EntryPoint(model, step.options).index];
  require(shapes.size() == graph.inputs().size(), "--input_shapes has ", shapes.size(),
          " shapes, but the model's inputs are ", describe(graph.inputs()));
  with_context(file.name + " cannot take these shapes", [&] {
    for (size_t i = 0; i < shapes.size(); ++i) {
      Value& input = *graph.inputs()[i];
      require(!input.shape().has_rank() || input.shape().rank() == shapes[i].rank(), "input ",
              describe(input), " has another rank than ", shapes[i]);
      input.type.shape = shapes[i];
      verify(input.type);
    }
    propagate_shapes(graph);
    widen_across_calls(model);
  });
  reporter.info("outputs: " + describe(graph.outputs()));
  save_model(model, step);
}

}  // namespace oned
