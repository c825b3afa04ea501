#include "core/pipeline/quant_config.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/lines.h"
#include "core/base/read_json.h"
#include "core/options/spelling.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

/// Without the keys' order, which would take a search for each.
using Parsed = nlohmann::json;
using Names = std::vector<std::string>;

template <class Read>
auto read_object(const InputFile& file, const Read& read) {
  const Bytes bytes = map_input(file);
  return with_context(file.name, [&] {
    return read_json<Parsed>(bytes.text(), "", [&](const Parsed& root) {
      require(root.is_object(), "it is no JSON object");
      return read(root);
    });
  });
}

/// In lower case, without blanks around it. Empty if the key is absent.
std::string word_at(const Parsed& object, const char* key) {
  if (!object.contains(key)) return "";
  require(object[key].is_string(), "\"", key, "\" must be a string");
  return lower_case(trim(object[key].get<std::string>()));
}

std::optional<Granularity> granularity_at(const Parsed& object, const char* key) {
  const std::string word = word_at(object, key);
  if (word.empty()) return std::nullopt;
  require(word == "layer" || word == "channel", "\"", key, "\" is layer or channel, not '", word,
          "'");
  return word == "layer" ? Granularity::kLayer : Granularity::kChannel;
}

std::string_view name_of(Granularity granularity) {
  return granularity == Granularity::kLayer ? "layer" : "channel";
}

Names names_in(const Parsed& list, std::string_view key) {
  require(
      list.is_array() && std::ranges::all_of(list, [](const Parsed& it) { return it.is_string(); }),
      "\"", key, "\" must be a list of strings");
  return list.get<Names>();
}

LayerChoice read_layer(const Parsed& layer) {
  require(layer.is_object() && (layer.contains("name") || layer.contains("names")),
          R"(it needs "name" or "names")");
  Names names = layer.contains("names") ? names_in(layer["names"], "names") : Names();
  if (layer.contains("name")) {
    require(layer["name"].is_string(), R"("name" must be a string; a list goes under "names")");
    names.push_back(layer["name"]);
  }
  const std::string dtype = word_at(layer, "dtype");
  require(!dtype.empty(), R"(it needs "dtype")");
  const Granularity granularity =
      granularity_at(layer, "granularity").value_or(Granularity::kChannel);
  LayerChoice choice{{names}, Precision::of(scheme_named(dtype), granularity)};
  if (!layer.contains("alternate")) return choice;
  require(layer["alternate"].is_object(), R"("alternate" must map labels to lists of names)");
  for (const auto& entry : layer["alternate"].items()) {
    choice.name_sets.push_back(names_in(entry.value(), entry.key()));
  }
  return choice;
}

}  // namespace

QuantConfig read_quant_config(const InputFile& file) {
  return read_object(file, [](const Parsed& root) {
    const std::string dtype = word_at(root, "default_quantization_dtype");
    QuantConfig config{dtype.empty() ? nullptr : &scheme_named(dtype),
                       granularity_at(root, "default_granularity")};
    require(root.contains("layers") || config.scheme || config.granularity,
            R"(it has neither "layers" nor "default_quantization_dtype")");
    if (!root.contains("layers")) return config;
    require(root["layers"].is_array(), R"("layers" must be a list)");
    for (const Parsed& layer : root["layers"]) {
      with_context(concat("layer ", config.layers.size()),
                   [&] { config.layers.push_back(read_layer(layer)); });
    }
    return config;
  });
}

std::string quant_config_text(const FloatModel& floats, const Recipe& recipe, Precision base) {
  std::map<std::pair<std::string_view, Granularity>, Names> groups;
  std::set<std::string_view> named;
  for (const Node* node : floats.nodes()) {
    if (floats.stays_as_it_is(*node) || !named.insert(node->name()).second) continue;
    const auto [scheme, granularity] = recipe.precision_of(node);
    groups[{scheme->name, granularity}].emplace_back(node->name());
  }
  Json layers = Json::array();
  for (const auto& [precision, names] : groups) {
    layers.push_back(
        {{"dtype", precision.first}, {"granularity", name_of(precision.second)}, {"names", names}});
  }
  return json_text({{"default_quantization_dtype", base.scheme->name},
                    {"default_granularity", name_of(base.granularity)},
                    {"layers", layers}});
}

std::map<std::string, double> read_layer_errors(const InputFile& file) {
  return read_object(file, [](const Parsed& root) {
    require(root.contains("error") && root["error"].is_array() && !root["error"].empty(),
            R"(it needs "error": a list whose first entry maps operators to numbers)");
    return root["error"][0].get<std::map<std::string, double>>();
  });
}

}  // namespace oned
