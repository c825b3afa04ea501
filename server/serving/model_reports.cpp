#include "server/serving/model_reports.h"

#include <iomanip>

#include "server/json_messages.h"
#include "server/serving/raw_tensors.h"

namespace oned {
namespace {

constexpr char kPlatform[] = "oned";

/// The protocol cannot say that a rank is unknown, and has one free axis for that.
template <class Field>
void add_sizes(const Shape& shape, int first_axis, Field& sizes) {
  if (!shape.has_rank()) sizes.Add(-1);
  for (int axis = first_axis; axis < shape.rank(); ++axis) sizes.Add(shape[axis].value_or(-1));
}

std::map<std::string, std::string> properties_of(const ServedDescription& description) {
  const auto& [labels, preprocessing] = description.annotations;
  std::map<std::string, std::string> properties = preprocessing;
  if (!labels.empty()) properties["labels"] = compact_text(labels);
  for (const auto& [role, ports] :
       {std::pair("input", &description.inputs), {"output", &description.outputs}}) {
    for (const ServedPort& port : *ports) {
      const std::string prefix = concat(role, '.', port.name, '.');
      if (port.fed_by) properties[prefix + "fed_by"] = description.outputs[*port.fed_by].name;
      if (!port.type.is_quantized()) continue;
      const Quantization& grid = port.type.quantization;
      std::vector<std::string> scales;
      scales.reserve(grid.scale.size());
      for (const float scale : grid.scale) scales.push_back(concat(std::setprecision(9), scale));
      properties[prefix + "scale"] = join(scales, ",");
      properties[prefix + "zero_point"] = join(grid.zero_point, ",");
      if (grid.is_per_channel()) properties[prefix + "axis"] = std::to_string(grid.axis);
    }
  }
  return properties;
}

void set_tally(inference::Tally& message, const Tally& tally) {
  message.set_count(tally.count);
  message.set_ns(tally.time.count());
}

template <class Message>
void set_phases(Message& message, const Phases& phases) {
  set_tally(*message.mutable_compute_input(), phases.input);
  set_tally(*message.mutable_compute_infer(), phases.infer);
  set_tally(*message.mutable_compute_output(), phases.output);
}

}  // namespace

inference::DataType config_type(DType type) {
  inference::DataType value = inference::TYPE_STRING;
  DataType_Parse(concat("TYPE_", protocol_name(type)), &value);
  return value;
}

inference::ModelFacts metadata_of(const ServedVersion& version, const ServedModels& models) {
  const ServedDescription& description = version.lane->description();
  inference::ModelFacts facts;
  facts.set_name(version.name);
  facts.set_platform(kPlatform);
  if (const auto model = models.find(version.name); model != models.end()) {
    for (const auto& [number, other] : model->second.versions) facts.add_versions(concat(number));
  }
  for (const auto& [ports, list] : {std::pair(&description.inputs, facts.mutable_inputs()),
                                    {&description.outputs, facts.mutable_outputs()}}) {
    for (const ServedPort& port : *ports) {
      inference::ModelFacts::Port& entry = *list->Add();
      entry.set_name(port.name);
      entry.set_datatype(std::string(protocol_name(port.type.dtype)));
      add_sizes(port.type.shape, 0, *entry.mutable_shape());
    }
  }
  for (const auto& [key, value] : properties_of(description))
    (*facts.mutable_properties())[key] = value;
  return facts;
}

inference::Config config_of(const ServedVersion& version) {
  const ServedDescription& description = version.lane->description();
  const LaneSettings& settings = version.lane->settings();
  inference::Config config;
  config.set_name(version.name);
  config.set_platform(kPlatform);
  config.set_backend(kPlatform);
  config.set_max_batch_size(static_cast<int>(settings.max_batch));
  const auto describe = [&](const ServedPort& port, auto& entry) {
    entry.set_name(port.name);
    entry.set_data_type(config_type(port.type.dtype));
    add_sizes(port.type.shape, settings.max_batch > 0 ? 1 : 0, *entry.mutable_dims());
    return &entry;
  };
  for (const ServedPort& port : description.inputs) {
    describe(port, *config.add_input())->set_optional(port.fed_by.has_value());
  }
  for (const ServedPort& port : description.outputs) describe(port, *config.add_output());
  if (settings.merges) {
    config.mutable_dynamic_batching()->set_max_queue_delay_microseconds(
        settings.batch_delay / std::chrono::microseconds(1));
  }
  // Triton's clients know no properties in the metadata.
  std::map<std::string, std::string> parameters = properties_of(description);
  parameters.insert(description.options.all().begin(), description.options.all().end());
  for (const auto& [key, value] : parameters)
    (*config.mutable_parameters())[key].set_string_value(value);
  return config;
}

inference::Statistics statistics_of(const ServedVersion& version) {
  const ServingStatistics counted = version.lane->statistics();
  inference::Statistics statistics;
  statistics.set_name(version.name);
  statistics.set_version(std::to_string(version.stored.number));
  statistics.set_last_inference(counted.last_success.time_since_epoch() /
                                std::chrono::milliseconds(1));
  statistics.set_inference_count(counted.rows);
  inference::Statistics::Requests& requests = *statistics.mutable_inference_stats();
  set_tally(*requests.mutable_success(), counted.latency);
  set_tally(*requests.mutable_fail(), counted.failures);
  set_tally(*requests.mutable_queue(), counted.queue);
  set_tally(*requests.mutable_cache_hit(), {});
  set_tally(*requests.mutable_cache_miss(), {});
  set_phases(requests, counted.per_request);
  for (const auto& [rows, phases] : counted.per_batch) {
    inference::Statistics::Batches& batches = *statistics.add_batch_stats();
    batches.set_batch_size(rows);
    set_phases(batches, phases);
    statistics.set_execution_count(statistics.execution_count() + phases.infer.count);
  }
  return statistics;
}

v1::ModelList list_of(const ServedModels& models) {
  v1::ModelList list;
  for (const auto& [name, model] : models) {
    const ServedVersion& current = *model.versions.at(model.current);
    v1::ModelList::Model& entry = *list.add_models();
    entry.set_name(name);
    entry.set_version(model.current);
    for (const auto& [number, version] : model.versions) entry.add_versions(number);
    entry.set_owner(model.owner);
    entry.set_problem(as_utf8(current.problem()));
    const std::shared_ptr host = current.lane ? current.lane->host() : nullptr;
    entry.set_state(host ? "loaded" : entry.problem().empty() ? "stored" : "failed");
    if (host) entry.set_memory_megabytes(static_cast<double>(host->bytes()) / (1 << 20));
    if (!current.lane) continue;
    entry.set_is_apart(current.is_apart());
    const Options::Map& options = current.lane->description().options.all();
    entry.mutable_settings()->insert(options.begin(), options.end());
    entry.mutable_settings()->erase("name");
  }
  return list;
}

}  // namespace oned
