#include "client/nnapi/execution.h"

#include "backends/builtin.h"
#include "core/base/alignment.h"
#include "core/base/cores.h"
#include "core/base/standard_error_reporter.h"
#include "core/options/runtime_settings.h"
#include "core/pipeline/run_options.h"
#include "core/runtime/session.h"

namespace oned::nnapi {
namespace {

Step step_for(bool allows_float16) {
  return {.command = "infer",
          .options = allows_float16 ? Options{{"fp16_enable", "true"}} : Options(),
          .threads = available_cores(),
          .environment = runtime_settings_in_environment()};
}

/// The model's type of a port, with the sizes that `given` adds.
TensorType completed(TensorType type, const ANeuralNetworksOperandType* given) {
  if (given == nullptr) return type;
  const TensorType added = type_of(*given);
  require(added.dtype == type.dtype && added.quantization == type.quantization &&
              !added.shape.conflicts_with(type.shape),
          "the model has ", type, ", not ", added);
  type.shape = unify(type.shape, added.shape);
  return type;
}

void require_size(const TensorType& type, size_t bytes) {
  require(std::cmp_equal(bytes, type.bytes()), type, " takes ", type.bytes(), " bytes, not ",
          bytes);
}

}  // namespace

struct Compiled::Variant {
  Variant(Model lowered, bool allows_float16)
      : step(step_for(allows_float16)),
        model(step, "the model", {std::move(lowered)}, installed_backends(), reporter),
        program(model.compile()) {}

  StandardErrorReporter reporter{"nnapi"};
  const Step step;
  ModelToRun model;
  const std::shared_ptr<const Program> program;
  std::vector<std::unique_ptr<Session>> idle;
};

Compiled::Compiled(std::shared_ptr<const Network> network, bool allows_float16)
    : network_(std::move(network)), allows_float16_(allows_float16) {
  variant_for({});
}

Compiled::~Compiled() = default;

Compiled::Variant& Compiled::variant_for(const std::set<size_t>& omitted) {
  std::unique_ptr<Variant>& variant = variants_[omitted];
  if (!variant) variant = std::make_unique<Variant>(network_->lowered(omitted), allows_float16_);
  return *variant;
}

void Compiled::run(const std::set<size_t>& omitted, std::span<const TensorView> inputs,
                   const Receiver& receive) {
  std::unique_lock lock(mutex_);
  Variant& variant = variant_for(omitted);
  if (variant.idle.empty()) variant.idle.push_back(std::make_unique<Session>(variant.program));
  std::unique_ptr<Session> session = std::move(variant.idle.back());
  variant.idle.pop_back();
  lock.unlock();
  receive(session->run(inputs));
  lock.lock();
  variant.idle.push_back(std::move(session));
}

Execution::Execution(std::shared_ptr<Compiled> compiled)
    : compiled_(std::move(compiled)),
      inputs_(compiled_->network().input_count()),
      outputs_(compiled_->network().output_count()) {}

void Execution::set_input(int32_t index, const ANeuralNetworksOperandType* given, Place place) {
  require(0 <= index && index < std::ssize(inputs_), "there is no input ", index);
  if (place.bytes.data() == nullptr) {
    inputs_[index] = Tensor{.type = {DType::kBool, {0}}};
    omitted_.insert(index);
    return;
  }
  TensorType type = completed(compiled_->network().input_type(index), given);
  require(type.shape.is_static(), "input ", index, " has the shape ", type.shape,
          ", so it needs a type");
  require_size(type, place.bytes.size());
  inputs_[index] = {std::move(type), {std::move(place.owner), place.bytes}};
  omitted_.erase(index);
}

void Execution::set_output(int32_t index, const ANeuralNetworksOperandType* given, Place place) {
  require(0 <= index && index < std::ssize(outputs_), "there is no output ", index);
  const TensorType type = completed(compiled_->network().output_type(index), given);
  if (place.bytes.data() != nullptr && type.shape.is_static())
    require_size(type, place.bytes.size());
  outputs_[index] = {std::move(place)};
}

void Execution::require_complete() const {
  const auto is_set = [](const auto& port) { return port.has_value(); };
  require(std::ranges::all_of(inputs_, is_set) && std::ranges::all_of(outputs_, is_set),
          "an input or an output is not set");
}

bool Execution::run() {
  std::vector<TensorView> inputs;
  for (std::optional<Tensor>& input : inputs_) {
    input->data = aligned(std::move(input->data), element_size(input->type.dtype));
    inputs.push_back(input->view());
  }
  compiled_->run(omitted_, inputs, [&](std::span<const TensorView> results) {
    for (size_t i = 0; i < results.size(); ++i) {
      auto& [place, dims, has_room] = *outputs_[i];
      dims = results[i].dims();
      if (place.bytes.data() == nullptr) continue;
      has_room = results[i].span().size() <= place.bytes.size();
      if (has_room) std::ranges::copy(results[i].span(), place.bytes.data());
    }
  });
  return std::ranges::all_of(outputs_, [](const auto& output) { return output->has_room; });
}

const Execution::Output& Execution::output(int32_t index) const {
  require(0 <= index && index < std::ssize(outputs_), "there is no output ", index);
  return *outputs_[index];
}

}  // namespace oned::nnapi
