#include "core/pipeline/doctor_trial.h"

#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "core/ir/verifier.h"
#include "core/ops/registry.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"
#include "core/quantize/judge.h"

namespace oned {

void run_trial(const Step& step, const Backends& backends, Reporter& reporter) {
  const Model model = parse_model(map_input(input_file(step, "model")).text());
  verify(model);
  std::istringstream words(step.options.text("numbers"));
  const std::vector<float> numbers(std::istream_iterator<float>(words), {});
  const Graph& graph = model.main();
  require(graph.inputs().size() == 1 && graph.outputs().size() == 1,
          "the model must have one input and one output");
  const TensorType& type = graph.inputs()[0]->type;
  require(type.dtype == DType::kFloat32 && type.shape.is_static() &&
              type.elements() == std::ssize(numbers),
          "the numbers do not fit the model's input");
  const Tensor input{type, Bytes::of(numbers)};
  const TensorView view = input.view();

  Session session(
      std::make_shared<const Program>(model, backends.preferring(step.options.text("backend"))));
  const std::vector<float> output = reals_of(session.run({&view, 1})[0]);
  std::set<std::string> used;
  for (const TaskTime& task : session.time_tasks({&view, 1}, 1)) used.insert(task.backend);
  reporter.print(json_text({{"output", output}, {"backends", used}}));
}

}  // namespace oned
