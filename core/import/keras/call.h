#pragma once

#include <deque>
#include <set>

#include "core/import/common/formulas.h"
#include "core/import/common/problems.h"
#include "core/import/keras/layer.h"

namespace oned::keras {

using namespace layers;

/// What all the layers of one import share.
struct Import {
  Version version;
  Model model;
  Problems problems;
  int64_t calls = 0;
};

/// Thrown where a layer inside the one being lowered has failed, and is listed already.
struct Listed {};

/// One use of a layer while it is lowered. A setting that nothing asks for makes the layer
/// unsupported, unless it is switched off or only steers training.
class Call {
 public:
  Call(Import& import, Emitter& e, const Layer& layer, Arguments arguments = {});

  Import& import;
  Emitter& e;
  const Layer& layer;
  /// Those of the first outputs.
  Values masks;

  bool is_keras3() const { return import.version.major >= 3; }

  /// The keyword argument, or else the setting, with one of the blank-separated `names`.
  const Item& get(std::string_view names);
  /// The same, unless it was passed by position.
  const Item& argument(size_t position, std::string_view names = "");
  /// The first argument.
  Value* in() { return operand(argument(0)); }
  /// As float32, in which layers compute.
  Value* x() { return e.cast(in(), DType::kFloat32); }
  /// The first argument's tensors.
  Items inputs();
  /// The argument `name`, or else the mask that `item` carries. Null if there is none.
  Value* mask_of(const Item& item, std::string_view name = "mask");
  /// A tensor as it is. Numbers become a constant, of `like`'s type if they fit it.
  Value* operand(const Item& item, const Value* like = nullptr);
  /// The next of the layer's weights.
  Value* weight(const Shape& shape);
  /// The same if the setting `flag` is on, and else null.
  Value* weight_if(std::string_view flag, const Shape& shape);
  /// The axes of `x` in `item`, counted from the start and sorted.
  static Dims axes(const Item& item, const Value* x);

  /// Applies the function or layer that `activation` names.
  Value* activate(Emitter& target, const Item& activation, Value* x) const;
  /// Lowers a layer inside this one.
  Items run(const Layer& child, Arguments arguments) const;
  const Layer& child(size_t index) const;

  /// For settings that cannot change the result.
  void pass_over(std::string_view names);
  void require_all_read() const;

 private:
  Arguments arguments_;
  std::set<const Item*> read_;
  /// So that a message can name what is missing.
  std::deque<Item> absent_;
  size_t weights_taken_ = 0;
};

/// The results of one call, or none if it cannot be lowered. That goes into `import.problems`.
std::optional<Items> lower(Import& import, Emitter& e, const Layer& layer, Arguments arguments);
/// For a layer that cannot be tried: lists what is unsupported in it. Returns whether anything is.
bool list_unsupported(Import& import, const Layer& layer);

/// The weights in one folder of a `.keras` file, which is relative to the layer's.
struct WeightGroup {
  int trainable = 0;
  int fixed = 0;
  std::string folder;
  /// Then they only count for the places of the others.
  bool is_unused = false;
};
using WeightGroups = std::vector<WeightGroup>;

/// What becomes of the mask of a layer's input.
enum class Mask { kDropped, kKept };

struct Lowering {
  /// Blank-separated: classes of layers, or functions in snake case.
  std::string_view names;
  Values (*lower)(Call&);
  Mask mask = Mask::kDropped;
  /// In the order in which `lower` takes them.
  WeightGroups (*weights)(const Layer&, Version) = nullptr;
  /// For the docs: what it refuses.
  std::string_view limits = "";
};

/// This many weights, and a bias if the layer uses one.
template <int kKernels>
WeightGroups kernels(const Layer& layer, Version /*version*/) {
  return {{kKernels + layer.config["use_bias"].flag()}};
}

/// By name.
using LoweringIndex = std::map<std::string, const Lowering*, std::less<>>;
const LoweringIndex& all_layers();
const LoweringIndex& all_operators();
const Lowering* find_layer_lowering(std::string_view type);
const Lowering* find_operator_lowering(std::string_view function);

// Each is defined in the source file of its family.
std::span<const Lowering> activation_functions();
std::span<const Lowering> activation_layers();
std::span<const Lowering> arithmetic_operators();
std::span<const Lowering> array_operators();
std::span<const Lowering> attention_layers();
std::span<const Lowering> image_layers();
std::span<const Lowering> image_operators();
std::span<const Lowering> model_layers();
std::span<const Lowering> recurrent_layers();
std::span<const Lowering> structure_layers();
std::span<const Lowering> weighted_layers();
std::span<const Lowering> window_layers();

/// Casts the operands to one type, as Keras promotes them.
Values promoted(Emitter& e, Values operands);
/// Einstein's sum of two operands.
Value* einsum(Emitter& e, const std::string& equation, Value* a, Value* b);
/// Divides by the length over `axes`, or by the root of `least_square` if that is more.
Value* unit_length(Emitter& e, Value* x, const Dims& axes, double least_square);
/// The element type with this name in Keras.
DType dtype_in(const Item& name);

}  // namespace oned::keras
