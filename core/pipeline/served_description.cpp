#include "core/pipeline/served_description.h"

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/pipeline/report.h"

namespace oned {
namespace {

constexpr int kFormat = 1;
constexpr char kFile[] = "description.json";

Json to_json(const std::vector<ServedPort>& ports) {
  Json list = Json::array();
  for (const auto& [name, aliases, type, fed_by] : ports) {
    Json& port = list.emplace_back(
        Json{{"name", name}, {"aliases", aliases}, {"dtype", numpy_name(type.dtype)}});
    if (type.shape.has_rank()) port["shape"] = Json::array();
    for (const Dim& dim : type.shape) port["shape"].push_back(dim.value_or(-1));
    if (fed_by) port["fed_by"] = *fed_by;
    if (!type.is_quantized()) continue;
    port["scale"] = type.quantization.scale;
    port["zero_point"] = type.quantization.zero_point;
    port["axis"] = type.quantization.axis;
  }
  return list;
}

std::vector<ServedPort> ports_in(const Json& list) {
  std::vector<ServedPort> ports;
  for (const Json& item : list) {
    ServedPort& port = ports.emplace_back(ServedPort{item.at("name"), item.at("aliases")});
    TensorType& type = port.type;
    type.dtype = dtype_from_name(item.at("dtype").get<std::string>()).value();
    if (!item.contains("shape")) type.shape = Shape::unranked();
    for (const int64_t size : item.value("shape", std::vector<int64_t>())) {
      type.shape.push_back(size < 0 ? Dim::unknown() : Dim(size));
    }
    if (item.contains("fed_by")) port.fed_by = item.at("fed_by").get<size_t>();
    if (!item.contains("scale")) continue;
    const Quantization& grid =
        type.quantization = {item.at("scale"), item.at("zero_point"), item.at("axis")};
    require(grid.scale.size() == grid.zero_point.size() &&
                (!grid.is_per_channel() || type.shape[grid.axis].is(std::ssize(grid.scale))),
            "the scales of '", port.name, "' do not fit its shape");
  }
  return ports;
}

}  // namespace

ServedDescription ServedDescription::read(const std::filesystem::path& folder) {
  const Bytes file = map_file(folder / kFile);
  try {
    const Json root = Json::parse(file.text());
    require(root.at("format") == kFormat, "another version of oned wrote it");
    ServedDescription description = {.inputs = ports_in(root.at("inputs")),
                                     .outputs = ports_in(root.at("outputs")),
                                     .needs_driver = root.at("needs_driver"),
                                     .is_steady = root.at("is_steady"),
                                     .has_warm_up = root.at("has_warm_up")};
    for (const auto& [key, value] : root.at("options").items()) description.options.set(key, value);
    if (root.contains("labels")) root["labels"].get_to(description.annotations.labels);
    if (root.contains("preprocessing"))
      root["preprocessing"].get_to(description.annotations.preprocessing);
    for (const ServedPort& input : description.inputs) {
      require(!input.fed_by || description.outputs.at(*input.fed_by).type.dtype == input.type.dtype,
              "'", input.name, "' is fed another type");
    }
    return description;
  } catch (const std::exception& error) {
    fail("cannot use ", (folder / kFile).string(), ": ", error.what());
  }
}

void ServedDescription::write(const std::filesystem::path& folder) const {
  write_file(folder / kFile, json_text({{"format", kFormat},
                                        {"inputs", to_json(inputs)},
                                        {"outputs", to_json(outputs)},
                                        {"options", options.all()},
                                        {"labels", annotations.labels},
                                        {"preprocessing", annotations.preprocessing},
                                        {"needs_driver", needs_driver},
                                        {"is_steady", is_steady},
                                        {"has_warm_up", has_warm_up}}));
}

std::filesystem::path served_package(const std::filesystem::path& folder) {
  return folder / "package";
}

std::filesystem::path warm_up_file(const std::filesystem::path& folder, size_t input) {
  return folder / concat("input_", input, ".npy");
}

}  // namespace oned
