#include "core/import/keras/call.h"

#include <iterator>
#include <utility>

#include "core/base/limits.h"

namespace oned::keras {
namespace {

std::vector<std::string> words_in(std::string_view text) {
  std::istringstream words{std::string(text)};
  return {std::istream_iterator<std::string>(words), {}};
}

LoweringIndex index_of(std::initializer_list<std::span<const Lowering>> families) {
  LoweringIndex index;
  for (const std::span<const Lowering> family : families) {
    for (const Lowering& lowering : family) {
      for (const std::string& name : words_in(lowering.names)) index[name] = &lowering;
    }
  }
  return index;
}

const Lowering* find_in(const LoweringIndex& index, std::string_view name) {
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

bool cannot_matter(const Item& setting) {
  static const std::vector<std::string> kNames = words_in(
      "name trainable dtype autocast seed batch_input_shape batch_shape input_shape dropout "
      "recurrent_dropout lora_rank lora_alpha");
  const std::string& key = setting.key;
  return !setting || (setting.kind == Item::kBool && !setting.flag()) ||
         key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint") || std::ranges::count(kNames, key) > 0;
}

std::string why_unsupported(const Layer& layer) {
  if (layer.type == "Lambda") {
    return "it holds Python code, which is never run; use standard layers or keras.ops in its "
           "place, or export a SavedModel and import that";
  }
  return "it is not supported; a SavedModel of the same model may import";
}

/// The sizes of nested lists, by their first items.
Dims sizes_of(const Item& item) {
  Dims sizes;
  for (const Item* level = &item; level->kind == Item::kList; level = &level->items[0]) {
    sizes.push_back(std::ssize(level->items));
    if (level->items.empty()) break;
  }
  return sizes;
}

}  // namespace

Call::Call(Import& import, Emitter& e, const Layer& layer, Arguments arguments)
    : import(import), e(e), layer(layer), arguments_(std::move(arguments)) {
  const Item& policy = layer.config["dtype"];
  require(!policy["config"]["mode"] && policy.text.find("_from_") == std::string::npos,
          "quantized layers are not supported; save the float model, and use `onecc quantize`");
  require(layer.weights_problem.empty(), layer.weights_problem);
}

const Item& Call::get(std::string_view names) {
  const std::vector<std::string> alternatives = words_in(names);
  const Item* found = nullptr;
  for (const Item* dict : {&std::as_const(arguments_).named, &layer.config}) {
    for (const std::string& name : alternatives) {
      const Item* item = dict->find(name);
      read_.insert(item);
      if (found == nullptr) found = item;
    }
  }
  return found != nullptr
             ? *found
             : absent_.emplace_back(Item{.key = alternatives.empty() ? "" : alternatives[0]});
}

const Item& Call::argument(size_t position, std::string_view names) {
  if (position >= arguments_.positional.size()) return get(names);
  return **read_.insert(&arguments_.positional[position]).first;
}

Items Call::inputs() {
  Items all;
  const Item& first = argument(0);
  if (layer.is_operator && first.kind == Item::kList) {
    for (const Item& item : first.items) all.push_back(Item::tensor(operand(item)));
  } else {
    for (const Item* leaf : first.leaves()) all.push_back(Item::tensor(operand(*leaf), leaf->mask));
  }
  require(!all.empty(), "it has no input");
  return all;
}

Value* Call::mask_of(const Item& item, std::string_view name) {
  const std::vector<const Item*> given = get(name).leaves();
  return !given.empty() && *given[0] ? e.cast(operand(*given[0]), DType::kBool) : item.mask;
}

Value* Call::operand(const Item& item, const Value* like) {
  if (item.kind == Item::kTensor) return item.value;
  const std::vector<const Item*> leaves = item.leaves();
  const auto has = [&](Item::Kind kind) {
    return std::ranges::count(leaves, kind, &Item::kind) > 0;
  };
  if (item.kind == Item::kList && has(Item::kTensor)) {
    Values parts;
    for (const Item& part : item.items) parts.push_back(operand(part, like));
    return e.stack(promoted(e, parts));
  }
  DType type = has(Item::kReal) ? DType::kFloat32 : has(Item::kBool) ? DType::kBool : DType::kInt32;
  if (like != nullptr &&
      (is_float(like->dtype()) || (type == DType::kInt32 && is_integer(like->dtype()))))
    type = like->dtype();
  const TensorType described{is_float(type) ? DType::kFloat32 : type, Shape(sizes_of(item))};
  if (item.kind == Item::kDict || !described.shape.elements().is(std::ssize(leaves))) item.refuse();
  Buffer bytes(described.bytes());
  for (size_t i = 0; i < leaves.size(); ++i) {
    const double number = leaves[i]->real();
    if (is_integer(type) &&
        !(integer_range(type).min <= number && number < integer_range(type).max + 1.0))
      leaves[i]->refuse();
    set_number({described, bytes.as<std::byte>()}, i, number);
  }
  return e.constant({described, std::move(bytes).freeze()});
}

Value* Call::weight(const Shape& shape) {
  require(weights_taken_ < layer.weights.size(), "the file lacks its weights");
  const Tensor& stored = layer.weights[weights_taken_];
  require(!stored.type.shape.conflicts_with(shape), "weight ", weights_taken_, " has shape ",
          stored.type.shape, ", but the network needs ", shape,
          "; check --input_shapes, or save the model again");
  Value* weight = e.cast(e.constant(stored), DType::kFloat32);
  weight->name = e.graph().fresh_name(concat(layer.name, "/weight_", weights_taken_++));
  return weight;
}

Value* Call::weight_if(std::string_view flag, const Shape& shape) {
  return get(flag).flag() ? weight(shape) : nullptr;
}

Dims Call::axes(const Item& item, const Value* x) {
  std::set<int64_t> sorted;
  for (const int64_t axis : item.integers()) sorted.insert(normalize_axis(axis, rank_of(x)));
  return {sorted.begin(), sorted.end()};
}

Value* Call::activate(Emitter& target, const Item& activation, Value* x) const {
  if (!activation) return x;
  Layer function;
  if (activation["config"].kind == Item::kDict) {
    function = read_layer(activation, import.version);
    if (!function.is_supported()) activation.refuse();
  } else {
    static const LoweringIndex kFunctions = index_of({activation_functions()});
    const Item& name = activation.kind == Item::kDict ? activation["config"] : activation;
    function.lowering = find_in(kFunctions, name.word());
    require(function.lowering != nullptr, "activation ", name, " is not supported");
  }
  Call call(import, target, function, {{Item::tensor(x)}});
  Value* y = function.lowering->lower(call).at(0);
  call.require_all_read();
  return y;
}

Items Call::run(const Layer& child, Arguments arguments) const {
  std::optional<Items> results = lower(import, e, child, std::move(arguments));
  if (!results) throw Listed();
  return *results;
}

const Layer& Call::child(size_t index) const {
  require(index < layer.children.size(), "the layer that it wraps is missing");
  return layer.children[index];
}

void Call::pass_over(std::string_view names) { get(names); }

void Call::require_all_read() const {
  for (const Items* items :
       {&arguments_.positional, &arguments_.named.items, &layer.config.items}) {
    for (const Item& item : *items) {
      if (!read_.contains(&item) && !cannot_matter(item)) item.refuse();
    }
  }
}

bool list_unsupported(Import& import, const Layer& layer) {
  if (layer.lowering == nullptr)
    import.problems.add(concat(layer.type, ": ", why_unsupported(layer)), layer.name);
  for (const Layer& child : layer.children) list_unsupported(import, child);
  return !layer.is_supported();
}

std::optional<Items> lower(Import& import, Emitter& e, const Layer& layer, Arguments arguments) {
  limits::operators.check("it unfolds to at least", ++import.calls);
  if (list_unsupported(import, layer)) return std::nullopt;
  try {
    const Value* last_before = &e.graph().values().back();
    Call call(import, e, layer, std::move(arguments));
    const Values made = layer.lowering->lower(call);
    if (layer.lowering->mask == Mask::kKept) call.masks = {call.mask_of(call.argument(0))};
    // Keras 3 records a mask even for layers that make no use of it.
    call.pass_over("mask");
    // Up to 3.15 it records even a default of True, which predict() then overrides.
    if (call.is_keras3() && import.version < Version{3, 16}) call.pass_over("training");
    call.require_all_read();

    const std::list<Value>& all = e.graph().values();
    Items results;
    for (Value* value : made) {
      const size_t index = results.size();
      results.push_back(
          Item::tensor(value, index < call.masks.size() ? call.masks[index] : nullptr));
      const auto place = std::find_if(all.rbegin(), all.rend(), [&](const Value& known) {
        return &known == value || &known == last_before;
      });
      // What only passes through keeps its name.
      if (&*place != last_before)
        value->name =
            e.graph().fresh_name(index == 0 ? layer.name : concat(layer.name, ':', index));
    }
    return results;
  } catch (const Error& error) {
    if (!limits::operators.allows(import.calls)) throw;
    import.problems.add(concat(layer.type, ": ", error.what()), layer.name);
    return std::nullopt;
  } catch (const Listed&) {
    return std::nullopt;
  }
}

const LoweringIndex& all_layers() {
  static const LoweringIndex kIndex =
      index_of({activation_layers(), attention_layers(), image_layers(), model_layers(),
                recurrent_layers(), structure_layers(), weighted_layers(), window_layers()});
  return kIndex;
}

const LoweringIndex& all_operators() {
  static const LoweringIndex kIndex = index_of(
      {activation_functions(), arithmetic_operators(), array_operators(), image_operators()});
  return kIndex;
}

const Lowering* find_layer_lowering(std::string_view type) { return find_in(all_layers(), type); }

const Lowering* find_operator_lowering(std::string_view function) {
  return find_in(all_operators(), function);
}

}  // namespace oned::keras
