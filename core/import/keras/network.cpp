#include "core/import/keras/network.h"

namespace oned::keras {
namespace {

Item reference_to(const std::string& layer, double call = 0, double output = 0) {
  return {.kind = Item::kReference,
          .text = layer,
          .items = {{Item::kInteger, call}, {Item::kInteger, output}}};
}

std::vector<const Item*> references_in(const Arguments& arguments) {
  std::vector<const Item*> all = arguments.named.leaves();
  for (const Item& item : arguments.positional) {
    for (const Item* leaf : item.leaves()) all.push_back(leaf);
  }
  std::erase_if(all, [](const Item* item) { return item->kind != Item::kReference; });
  return all;
}

/// The triples in nested lists and dicts. Only those that lie right in a dict keep their key.
void collect_triples(const Item& item, bool is_keyed, Items& references) {
  if (!is_triple(item)) {
    for (const Item& inner : item.items)
      collect_triples(inner, item.kind == Item::kDict, references);
    return;
  }
  references.push_back(reference_to(item.at(0).text, item.at(1).real(), item.at(2).real()));
  if (is_keyed) references.back().key = item.key;
}

/// A model as a layer of another.
Values nested_model(Call& c) {
  c.pass_over("input_layers output_layers build_input_shape");
  Network network(c.import, c.e, c.layer);
  const Items given = c.inputs();
  require(given.size() == network.inputs().size(), "it has ", network.inputs().size(),
          " inputs, but is given ", given.size());
  const std::vector<const Item*> masks = c.get("mask").leaves();
  for (size_t i = 0; i < given.size(); ++i) {
    const Network::Port& port = network.inputs()[i];
    Item tensor =
        c.argument(0)[port.name].kind == Item::kTensor ? c.argument(0)[port.name] : given[i];
    if (i < masks.size() && masks[i]->value != nullptr) tensor.mask = masks[i]->value;
    const Layer& input = network.layer_at(port.place);
    if (c.layer.is_functional() && is_integer(dtype_in(input.config["dtype"])))
      tensor.value = c.e.cast(tensor.value, dtype_in(input.config["dtype"]));
    network.define(port.place, tensor);
  }
  Values results;
  for (const Item& result : network.compute(network.outputs())) {
    results.push_back(result.value);
    c.masks.push_back(result.mask);
  }
  return results;
}

Values unfed_input(Call& /*c*/) { fail("the outputs need it; add it to --input_arrays"); }

constexpr Lowering kLowerings[] = {
    {"Functional Sequential Pipeline", nested_model},
    {.names = "InputLayer", .lower = unfed_input, .limits = "dense tensors of numbers or booleans"},
};

}  // namespace

std::span<const Lowering> model_layers() { return kLowerings; }

Network::Network(Import& import, Emitter& e, const Layer& model) : import_(import), e_(e) {
  require(!model.children.empty(), "the model has no layers");
  model.is_functional() ? wire(model) : chain(model);
}

void Network::chain(const Layer& model) {
  const Layer& first = model.children[0];
  if (first.type != "InputLayer") {
    implied_input_ = {"InputLayer", first.name + "_input", find_layer_lowering("InputLayer")};
    const Item& shape = first.config["batch_input_shape"];
    implied_input_.config.set("batch_shape", shape ? shape : model.config["build_input_shape"]);
    implied_input_.config.set("dtype", first.config["dtype"]);
    nodes_.push_back({&implied_input_});
  }
  for (const Layer& layer : model.children) nodes_.push_back({&layer});
  // By number, since nothing makes these names unique.
  for (size_t i = 0; i < nodes_.size(); ++i) {
    numbers_[concat(i)] = i;
    if (i > 0) nodes_[i].calls = {{{reference_to(concat(i - 1))}}};
  }
  inputs_ = {{nodes_[0].layer->name, {0}}};
  outputs_ = {{nodes_.back().layer->name, {nodes_.size() - 1}}};
}

void Network::wire(const Layer& model) {
  for (const Layer& layer : model.children) {
    require(numbers_.emplace(layer.name, nodes_.size()).second, "two layers are called '",
            layer.name, "'");
    nodes_.push_back({&layer, layer.calls, import_.version.major == 2});
  }
  Items inputs, outputs;
  collect_triples(model.config["input_layers"], false, inputs);
  collect_triples(model.config["output_layers"], false, outputs);
  require(!inputs.empty() && !outputs.empty(), "the model lacks inputs or outputs");

  // Keras 2 counts the calls of most nested models from 1. Each call is used, so the least
  // reference tells. Keras 3 does so only for a functional one, among the outputs.
  const auto note = [&](const Item& reference) {
    require(numbers_.contains(reference.text), "there is no layer '", reference.text, "'");
    Node& node = nodes_[numbers_[reference.text]];
    node.first_call = std::min(node.first_call, std::max<int64_t>(reference.items[0].integer(), 0));
    return node.layer;
  };
  for (const Layer& layer : model.children) {
    for (const Arguments& call : layer.calls) {
      for (const Item* reference : references_in(call)) note(*reference);
    }
  }
  for (const Item& reference : inputs) note(reference);
  for (Item& reference : outputs) {
    double& call = reference.items[0].number;
    if (note(reference)->is_functional() && import_.version.major >= 3)
      call = std::max(call - 1, 0.0);
  }

  for (const auto& [references, ports] :
       {std::pair(&inputs, &inputs_), std::pair(&outputs, &outputs_)}) {
    for (const Item& reference : *references) {
      const Place place = place_of(reference);
      const std::string name =
          place.output == 0 ? reference.text : concat(reference.text, ':', place.output);
      ports->push_back({reference.key.empty() ? name : reference.key, place});
    }
  }
}

std::vector<Network::Port> Network::layer_ports() const {
  std::vector<Port> ports(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); ++i) ports[i] = {nodes_[i].layer->name, {i}};
  return ports;
}

Network::Place Network::place_of(const Item& reference) const {
  const size_t number = numbers_.at(reference.text);
  const int64_t call = reference.items[0].integer() - nodes_[number].first_call,
                output = reference.items[1].integer();
  require(0 <= call && call < std::max<int64_t>(std::ssize(nodes_[number].calls), 1) && output >= 0,
          "layer '", reference.text, "' has no call ", call, " with an output ", output);
  return {number, static_cast<size_t>(call), static_cast<size_t>(output)};
}

std::vector<Network::Place> Network::places_read(const Place& place) const {
  std::vector<Place> places;
  const std::vector<Arguments>& calls = nodes_[place.layer].calls;
  if (calls.empty()) return places;
  for (const Item* reference : references_in(calls[place.call]))
    places.push_back(place_of(*reference));
  return places;
}

bool Network::resolve(Item& item) const {
  if (item.kind != Item::kReference)
    return std::ranges::all_of(item.items, [&](Item& inner) { return resolve(inner); });
  const Place place = place_of(item);
  const auto found = known_.find(place);
  if (found == known_.end()) {
    require(!tried_.at({place.layer, place.call}), "layer '", layer_at(place).name,
            "' has no output ", place.output);
    return false;
  }
  item = {.kind = Item::kTensor,
          .key = item.key,
          .value = found->second.value,
          .mask = found->second.mask};
  return true;
}

void Network::lower_call(const Place& place) {
  const Node& node = nodes_[place.layer];
  Arguments arguments = node.calls.empty() ? Arguments() : node.calls[place.call];
  std::optional<Items> results;
  if (resolve(arguments.named) &&
      std::ranges::all_of(arguments.positional, [&](Item& item) { return resolve(item); })) {
    results = lower(import_, e_, *node.layer, std::move(arguments));
  } else {
    list_unsupported(import_, *node.layer);
  }
  tried_[place] = results.has_value();
  for (size_t i = 0; results && i < results->size(); ++i)
    known_.emplace(Place{place.layer, place.call, i}, (*results)[i]);
}

Items Network::compute(const std::vector<Port>& ports) {
  // Depth first, but on a stack of our own: a chain may be very long.
  std::vector<std::pair<Place, bool>> stack;
  std::set<Place> entered;
  const auto push = [&](const Place& place) {
    if (!known_.contains(place)) stack.push_back({{place.layer, place.call}, false});
  };
  std::for_each(ports.rbegin(), ports.rend(), [&](const Port& port) { push(port.place); });
  while (!stack.empty()) {
    const auto [place, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) lower_call(place);
    if (tried_.contains(place)) continue;
    require(entered.insert(place).second, "layer '", layer_at(place).name, "' depends on itself");
    stack.emplace_back(place, true);
    const std::vector<Place> read = places_read(place);
    std::for_each(read.rbegin(), read.rend(), push);
  }

  Items results;
  for (const auto& [name, place] : ports) {
    if (!known_.contains(place) && !tried_.at({place.layer, place.call})) throw Listed();
    require(known_.contains(place), "layer '", layer_at(place).name, "' has no output ",
            place.output);
    results.push_back(known_.at(place));
  }
  return results;
}

}  // namespace oned::keras
