#include "client/nnfw/session.h"

#include "backends/builtin.h"
#include "client/nnfw/tensor_info.h"
#include "core/base/alignment.h"
#include "core/formats/circle.h"
#include "core/options/runtime_settings.h"

using namespace oned;
using namespace oned::nnfw;

namespace {

/// The session applies these itself.
constexpr const char* kOwnSettings[] = {"GRAPH_DOT_DUMP", "INTERNAL_OUTPUT_ALLOC", "MINMAX_DUMP",
                                        "TRACE_FILEPATH", "TRACING_MODE",          "WORKSPACE_DIR"};

Port& port_at(std::vector<Port>& ports, uint32_t index, std::string_view role) {
  require(index < ports.size(), "there is no ", role, ' ', index, ", since the model has ",
          ports.size());
  return ports[index];
}

}  // namespace

void nnfw_session::load_file(const std::string& path) {
  adopt(path, load_stored_model({path, path}, reporter_, &installed_backends()));
}

void nnfw_session::load_buffer(std::span<const std::byte> bytes) {
  adopt("the model", {read_model(aligned({nullptr, bytes}, alignof(std::max_align_t)))});
}

void nnfw_session::adopt(std::string name, LoadedModel model) {
  prepared_.reset();
  name_ = std::move(name);
  loaded_ = std::move(model);
  package_settings_ = loaded_.settings;
  for (const char* key : {"TRACE_FILEPATH", "WORKSPACE_DIR"}) package_settings_.erase(key);
  for (const char* key : kOwnSettings) {
    if (package_settings_.contains(key)) loaded_.settings.erase(key);
  }
  signature_.clear();
  graph_ = 0;
  interfaces_.clear();
  interfaces_.try_emplace(graph_, graph());
  phase = kLoaded;
}

void nnfw_session::select_signature(const std::string& key) {
  graph_ = EntryPoint(loaded_.model, {{"signature", key}}).index;
  signature_ = key;
  interfaces_.try_emplace(graph_, graph());
}

Port& nnfw_session::input(uint32_t index) { return port_at(interface().inputs, index, "input"); }

Port& nnfw_session::output(uint32_t index) { return port_at(interface().outputs, index, "output"); }

std::string nnfw_session::setting(const std::string& key) const {
  if (settings.contains(key)) return settings.at(key);
  if (const char* value = std::getenv(key.c_str()); value != nullptr && *value != '\0')
    return value;
  return package_settings_.contains(key) ? package_settings_.at(key) : "";
}

bool nnfw_session::is_on(const std::string& key) const {
  const std::string value = setting(key);
  const std::optional<bool> on = value == "2" ? true : parse_boolean(value.empty() ? "0" : value);
  require(on.has_value(), key, " must be 0 or 1, not '", value, "'");
  return *on;
}

std::filesystem::path nnfw_session::workspace() const {
  const std::string folder = setting("WORKSPACE_DIR");
  return folder.empty() ? "." : folder;
}

void nnfw_session::compile() {
  PreparedModel::Recipe recipe = {name_,
                                  settings,
                                  with_custom_operators(installed_backends(), custom_operators),
                                  {workspace(), "", is_on("GRAPH_DOT_DUMP")},
                                  may_profile};
  if (const std::string stem = setting("TRACE_FILEPATH"); !stem.empty())
    recipe.workspace.trace_file = stem + ".chrome.json";
  recipe.settings.merge(runtime_settings_in_environment());
  for (const char* key : kOwnSettings) recipe.settings.erase(key);
  prepared_ = std::make_unique<PreparedModel>(loaded_, interfaces_, signature_, recipe, reporter_);
}

void nnfw_session::prepare() {
  compile();
  prepared_->infer_outputs(graph_, interface());
  keeps_outputs |= is_on("INTERNAL_OUTPUT_ALLOC");
  extras = {.records_ranges = is_on("MINMAX_DUMP"),
            .traces = is_on("TRACING_MODE") || !setting("TRACE_FILEPATH").empty()};
  phase = kPrepared;
}

void nnfw_session::gather_inputs() {
  auto& [inputs, outputs] = interface();
  for (size_t i = 0; i < outputs.size(); ++i) {
    require(keeps_outputs || outputs[i].buffer, "output ", i, " has no buffer");
  }
  if (!prepared_->suits(graph_, interface())) compile();
  inputs_.clear();
  input_types_.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    try {
      inputs_.emplace_back(input_types_[i] = inputs[i].type, inputs[i].read().span());
    } catch (const Error& error) {
      fail("input ", i, ": ", error.what());
    }
  }
}

void nnfw_session::deliver(Outputs outputs) {
  phase = kFinished;
  std::optional<size_t> too_small;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (keeps_outputs) output(i).keep(outputs[i]);
    if (!output(i).write(outputs[i]) && !too_small) too_small = i;
  }
  if (!too_small) return;
  throw Failure(NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE,
                concat("output ", *too_small, " takes ", output(*too_small).outer_type().bytes(),
                       " bytes, but its buffer has ", output(*too_small).buffer->size()));
}

void nnfw_session::run() {
  gather_inputs();
  deliver(prepared_->run(graph_, inputs_, extras));
}

void nnfw_session::start_run() {
  gather_inputs();
  running_ =
      std::async(std::launch::async, [this] { return prepared_->run(graph_, inputs_, extras); });
  phase = kRunning;
}

void nnfw_session::await_run() {
  phase = kPrepared;
  deliver(running_.get());
}

void nnfw_session::quantize() {
  require(!quantization_scheme.empty() && !quantized_path.empty(),
          "it needs nnfw_set_quantization_type and nnfw_set_quantized_model_path");
  write_circle(
      quantized(loaded_.model, quantization_scheme, workspace(), installed_backends(), reporter_),
      quantized_path);
  load_file(quantized_path);
}
