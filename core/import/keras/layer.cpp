#include "core/import/keras/layer.h"

#include <cctype>
#include <utility>

#include "core/import/keras/call.h"

namespace oned::keras {
namespace {

/// Keras 2 spells a tensor as a triple.
Item with_references(Item item) {
  if (is_triple(item)) {
    if (item.at(0).text == "_CONSTANT_VALUE") return item.at(2);
    return {.kind = Item::kReference,
            .text = item.at(0).text,
            .items = {item.at(1), item.at(2)},
            .key = item.key};
  }
  for (Item& inner : item.items) inner = with_references(std::move(inner));
  return item;
}

/// Keras 2 repeats them in each triple of the first argument.
const Item& keywords_in(const Item& call) {
  if (is_triple(call)) return call.items.size() > 3 ? call.items[3] : call[""];
  return call.items.empty() ? call[""] : keywords_in(call.items.back());
}

Arguments read_call(const Item& call) {
  if (call["args"].kind == Item::kList) return {call["args"].items, call["kwargs"]};
  Item first = with_references(call);
  if (!is_triple(call) && first.kind == Item::kList && first.items.size() == 1)
    first = Item(first.items[0]);
  return {{first}, with_references(keywords_in(call))};
}

/// "compat.v1.math.add" is "add".
std::string function_name(std::string_view path) {
  // TensorFlow 1 resizes by another rule.
  if (path.starts_with("compat.v1.image.")) return std::string(path);
  for (const std::string_view prefix : {"compat.v1.", "math.", "nn.", "__operators__."}) {
    if (path.starts_with(prefix)) path.remove_prefix(prefix.size());
  }
  return std::string(path);
}

/// TensorFlow 2.0 to 2.3 wrap a graph node, and keep its constant inputs apart.
void unwrap_node(Layer& layer) {
  const Item wrapper = std::exchange(layer.config, {});
  layer.type = wrapper["node_def"]["op"].word();
  for (const Item& attribute : wrapper["node_def"]["attr"].items) {
    const bool is_type = attribute["type"] && attribute.key != "DstT";
    if (attribute.items.empty() || attribute.key == "N" || is_type) continue;
    Item value = attribute.items[0];
    // Protobuf's JSON has 64-bit integers as text.
    if (value.key == "i" && value.kind == Item::kText) value = parse_json(value.text);
    layer.config.set(attribute.key, value);
  }
  for (Arguments& call : layer.calls) {
    Items tensors, all;
    for (const Item* tensor : call.positional.at(0).leaves()) tensors.push_back(*tensor);
    for (size_t taken = 0; wrapper["constants"][concat(all.size())] || taken < tensors.size();) {
      const Item& constant = wrapper["constants"][concat(all.size())];
      all.push_back(constant ? constant : tensors[taken++]);
    }
    if (layer.type == "ConcatV2" && !all.empty())
      all = {Item::list({all.begin(), all.end() - 1}), all.back()};
    call.positional = all;
  }
}

void find_lowering(Layer& layer, const Item& object, Version version) {
  const std::string module = object["module"].word("keras");
  const bool is_keras = module.starts_with("keras") || module.starts_with("tf_keras");
  if (layer.type == "TFOpLambda" || layer.type == "SlicingOpLambda") {
    const std::string function = layer.config["function"].word();
    layer.type = "tf." + function;
    layer.config = {};
    layer.lowering = find_operator_lowering(function_name(function));
    layer.is_operator = true;
  } else if (layer.type == "TensorFlowOpLayer") {
    unwrap_node(layer);
    layer.lowering = find_operator_lowering(snake_case(layer.type));
    layer.is_operator = true;
  } else if (layer.is_functional() || layer.type == "Sequential") {
    layer.lowering = find_layer_lowering(layer.is_functional() ? "Functional" : "Sequential");
  } else if (is_keras) {
    // Keras 3 gives some operators the class name of a layer, but none of a layer's settings.
    const Lowering* function = find_operator_lowering(snake_case(layer.type));
    layer.is_operator = version.major >= 3 && function != nullptr && !layer.config["trainable"];
    layer.lowering = layer.is_operator ? function : find_layer_lowering(layer.type);
  }
}

void read_children(Layer& layer, Version version) {
  Item& config = layer.config;
  if (layer.type == "Bidirectional" && !config["backward_layer"]) {
    Item backward = config["layer"], settings = backward["config"];
    settings.set("go_backwards", {Item::kBool, settings["go_backwards"].flag() ? 0.0 : 1.0});
    backward.set("config", settings);
    config.set("backward_layer", backward);
  }
  for (const std::string holder : {"layer", "backward_layer", "cell", "layers", "cells"}) {
    const Item& held = config[holder];
    if (!held) continue;
    for (const Item& object :
         held.kind == Item::kList ? std::span(held.items) : std::span(&held, 1)) {
      layer.children.push_back(read_layer(object, version));
      layer.children.back().holder =
          layer.type == "Bidirectional" && holder == "layer" ? "forward_layer" : holder;
    }
    config.set(holder, {});
  }
}

}  // namespace

bool Layer::is_supported() const {
  return lowering != nullptr && std::ranges::all_of(children, &Layer::is_supported);
}

Layer read_layer(const Item& object, Version version) {
  require(object["class_name"].kind == Item::kText, "its architecture has a layer without a class");
  Layer layer{.type = object["class_name"].text, .config = object["config"]};
  if (layer.type.starts_with("Keras>")) layer.type.erase(0, layer.type.find('>') + 1);
  // Before Keras 2.2.3, a Sequential is a bare list.
  if (layer.config.kind == Item::kList) {
    layer.config = {};
    layer.config.set("layers", object["config"]);
  }
  layer.name = object["name"].word(layer.config["name"].word(layer.type));

  with_context("layer '" + layer.name + "'", [&] {
    for (const Item& call : object["inbound_nodes"].items) layer.calls.push_back(read_call(call));
    find_lowering(layer, object, version);
  });
  if (layer.lowering != nullptr) read_children(layer, version);
  return layer;
}

std::string snake_case(std::string_view name) {
  const auto is_lower = [&](size_t i) {
    return i < name.size() && std::islower(name[i] & 0xff) != 0;
  };
  std::string spelled;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && std::isupper(name[i] & 0xff) != 0 && (is_lower(i - 1) || is_lower(i + 1)))
      spelled += '_';
    spelled += static_cast<char>(std::tolower(name[i] & 0xff));
  }
  return spelled;
}

bool is_triple(const Item& item) {
  return item.kind == Item::kList && (item.items.size() == 3 || item.items.size() == 4) &&
         item.items[0].kind == Item::kText && item.items[1].kind == Item::kInteger;
}

}  // namespace oned::keras
