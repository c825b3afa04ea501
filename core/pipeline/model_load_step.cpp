#include "core/pipeline/model_load_step.h"

#include <future>
#include <thread>

#include "core/base/cores.h"
#include "core/formats/npy.h"
#include "core/ops/call_graph.h"
#include "core/pipeline/batch_axis.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/run_options.h"
#include "core/pipeline/served_description.h"
#include "core/pipeline/tuned_package.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr TypeSet kProtocolTypes =
    kIntegerTypes | kFloatTypes | TypeSet{DType::kBool, DType::kString};
/// Seeded data may be the count of a loop.
constexpr std::chrono::seconds kSeededPatience{30};

void check_options(const Step& step) {
  require_with(step, "batch_delay_ms", "max_batch");
  require_with(step, "no_merge", "max_batch");
  require_without(step, "feed_back", "max_batch");
  require_without(step, "batch_delay_ms", "no_merge");
}

std::vector<ServedPort> describe_ports(const EntryPoint& entry, std::span<Value* const> values,
                                       std::vector<Signature::Port> Signature::* side,
                                       std::string_view role) {
  std::vector<ServedPort> ports;
  for (const Value* value : values) {
    require(kProtocolTypes.contains(value->dtype()), "the inference protocol has no type for ",
            role, ' ', describe(*value));
    std::string name = value->name.empty() ? concat(role, '_', ports.size()) : value->name;
    while (std::ranges::count(ports, name, &ServedPort::name) > 0)
      name += concat('_', ports.size());
    ports.push_back({name, {as_one_spells(value)}, value->type});
  }
  for (const Signature* signature : entry.signatures) {
    for (const auto& [name, index] : signature->*side) ports[index].aliases.push_back(name);
  }
  return ports;
}

bool is_steady(const ModelToRun& model) {
  return reachable_graphs(model.loaded.model, model.entry.index).size() == 1 &&
         std::ranges::all_of(model.entry.graph->values(), [](const Value& value) {
           return value.shape().is_static() && value.dtype() != DType::kString;
         });
}

bool needs_driver(const ModelToRun& model) {
  const std::vector<Backends::Entry>& built_in = model.available.entries();
  const auto is_foreign = [&](const std::string& backend) {
    return std::ranges::count(built_in, backend, &Backends::Entry::name) == 0;
  };
  const std::optional<Choice>& chosen = model.settings.default_backend;
  if (model.loaded.is_precompiled || (chosen && is_foreign(chosen->backend))) return true;
  if (std::ranges::any_of(model.placed, [&](const auto& it) { return is_foreign(it.second); })) {
    return true;
  }
  try {
    require_runnable(model.loaded.model, model.entry.index, Backends(built_in));
    return false;
  } catch (const Error&) {
    return true;
  }
}

/// The first that the model runs on, or none.
std::optional<std::vector<Tensor>> seeded_inputs(const Graph& graph, Session& session,
                                                 Reporter& reporter) {
  std::promise<void> done;
  const std::jthread watchdog([&session, ended = done.get_future()] {
    if (ended.wait_for(kSeededPatience) == std::future_status::timeout) session.cancel();
  });
  std::optional<std::vector<Tensor>> inputs;
  std::string problem;
  for (const int64_t unknown_size : {1, 32}) {
    try {
      std::vector<Tensor> tried = random_inputs(graph, 1, unknown_size);
      session.run(views_of(tried));
      inputs = std::move(tried);
      break;
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  done.set_value();
  if (!inputs) {
    reporter.warn(concat("it is neither warmed nor tuned, since it does not run on seeded data (",
                         problem, "); --input gives other data"));
  }
  return inputs;
}

}  // namespace

void run_model_load(const Step& step, const Backends& backends, Reporter& reporter) {
  check_options(step);
  ModelToRun model(step, backends, reporter);
  model.require_runnable();
  model.threads = model.settings.threads.value_or(available_cores());
  const EntryPoint& entry = model.entry;
  ServedDescription description = {
      .inputs = describe_ports(entry, entry.graph->inputs(), &Signature::inputs, "input"),
      .outputs = describe_ports(entry, entry.graph->outputs(), &Signature::outputs, "output"),
      .options = step.options,
      .annotations = annotations_for(step, input_file(step, "model")),
      .is_steady = is_steady(model)};
  check_annotations(description.annotations, *entry.graph, reporter);
  const Feedback feedback = parse_feedback(entry, text_or(step.options, "feed_back"));
  for (const auto& [input, output] : feedback) description.inputs[input].fed_by = output;

  const std::shared_ptr program = model.compile();
  Session session(program);
  std::optional<std::vector<Tensor>> inputs;
  if (const std::span files = input_files(step, "input"); files.empty()) {
    inputs = seeded_inputs(*entry.graph, session, reporter);
  } else {
    ImageFiles images(step, input_file(step, "model"), reporter);
    inputs = bind_inputs(entry, files, images);
    with_context(model.name, [&] { session.run(views_of(*inputs)); });
  }
  if (step.options.has("max_batch")) {
    const bool merges = step.options.integer("max_batch") > 1;
    with_context("--max_batch", [&] {
      require_batch_axis(model.loaded.model, entry, merges);
      if (!merges || step.options.has("no_merge")) return;
      require(inputs.has_value(), "it needs --input, to check that rows do not affect each other");
      require_independent_rows(session, *inputs);
    });
  }

  Tuning tuning = program->options().tuning;
  if (inputs && !step.options.has("no_tune")) tuning = session.tune(views_of(*inputs));
  for (size_t i = 0; inputs && i < inputs->size(); ++i) {
    // NumPy has no such type.
    if ((*inputs)[i].type.dtype == DType::kBFloat16) inputs.reset();
    if (inputs) write_npy(warm_up_file(step.outputs, i), (*inputs)[i].view());
  }
  if (model.loaded.is_precompiled) {
    fs::copy(input_file(step, "model").path, served_package(step.outputs),
             fs::copy_options::recursive);
  } else {
    save_tuned_package(served_package(step.outputs), model, tuning, input_file(step, "model"));
  }
  description.has_warm_up = inputs.has_value();
  description.needs_driver = needs_driver(model);
  description.write(step.outputs);
}

}  // namespace oned
