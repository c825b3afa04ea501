#include "core/pipeline/resize_step.h"

#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/shape_list.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/pinning.h"

namespace oned {

void run_resize(const Step& step, const Backends&, Reporter& reporter) {
  std::vector<Shape> shapes;
  for (const auto& [name, shape] : parse_shapes(step.options.text("input_shapes"))) {
    if (!name.empty())
      fail_as(ErrorKind::kUsage, "--input_shapes takes sizes without names, not '", name, "'");
    shapes.push_back(shape);
  }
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
