#pragma once

#include "core/import/common/term.h"
#include "core/import/tensorflow/scope.h"

namespace oned::tensorflow {

/// One TensorFlow node while it is lowered. An attribute that nothing asks for makes the node
/// unsupported, unless it is a type, a count or a hint.
class Call {
 public:
  Call(Import& import, const SourceNodes& nodes, const SourceNode& node, Objects inputs)
      : import(import), nodes(nodes), node(node), inputs_(std::move(inputs)) {}

  Import& import;
  const SourceNodes& nodes;
  const SourceNode& node;
  /// From the row of its lowering.
  std::string_view target;

  const std::string& type() const { return node.type; }
  const Objects& objects() const { return inputs_; }
  int count() const { return static_cast<int>(inputs_.size()); }
  /// These fail if the input is absent, or of another kind.
  const Object& object(int index) const;
  Value* in(int index = 0) const;
  /// The tensors in [first, end).
  Values tensors(int first = 0, int end = INT32_MAX) const;
  /// The integers of an input, which must be a constant.
  Dims constant(int index) const;
  /// The same for one integer.
  int64_t constant_integer(int index) const;

  /// An empty one if it is absent.
  const SourceAttribute& attribute(std::string_view name);
  /// Without `otherwise`, it must be there.
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = std::nullopt);
  bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise) != 0; }
  float real(std::string_view name, std::optional<float> otherwise = std::nullopt);
  std::string text(std::string_view name, std::optional<std::string> otherwise = std::nullopt);
  Dims integers(std::string_view name);
  DType dtype(std::string_view name, std::optional<DType> otherwise = std::nullopt);
  /// Unranked if it is absent.
  Shape shape(std::string_view name);
  /// An integer that circle has under the same name.
  Attribute same(const char* name, int64_t otherwise = 0) {
    return {name, integer(name, otherwise)};
  }
  /// Whether the attribute data_format has the channels right after the batch.
  bool has_channels_first();

  void require_all_attributes_read() const;

 private:
  Objects inputs_;
  std::set<const SourceAttribute*> read_;
};

/// What a lowering returns. A node of several outputs may leave out the last ones.
struct Results : Objects {
  Results(Objects objects) : Objects(std::move(objects)) {}
  Results(const Values& tensors) : Objects(objects_of(tensors)) {}
  Results(Object object) : Objects{std::move(object)} {}
  Results(Value* tensor) : Results(Object(tensor)) {}
  Results(Term tensor) : Results(Object(tensor)) {}
};

struct Lowering {
  std::string_view type;
  Results (*lower)(Call&, Emitter&);
  /// The circle operator, for a function that serves several.
  std::string_view target = "";
  /// For the docs: what it refuses.
  std::string_view limits = "";
};

// Each is defined in the source file of its family.
std::span<const Lowering> control_lowerings();
std::span<const Lowering> elementwise_lowerings();
std::span<const Lowering> image_lowerings();
std::span<const Lowering> indexing_lowerings();
std::span<const Lowering> list_lowerings();
std::span<const Lowering> quantization_lowerings();
std::span<const Lowering> reduction_lowerings();
std::span<const Lowering> shape_lowerings();
std::span<const Lowering> state_lowerings();
std::span<const Lowering> window_lowerings();

/// Sorted by type.
const std::vector<Lowering>& all_lowerings();
/// Null if there is none.
const Lowering* find_lowering(std::string_view type);
/// Whether it only passes objects on, failed ones too.
bool is_control(const Lowering& lowering);

// What several families need.

/// The row's target on the node's inputs.
Results same_in_circle(Call& c, Emitter& e);
/// An operator whose outputs have these types.
Values emit_typed(Emitter& e, std::string_view op, const Values& inputs,
                  const Attributes& attributes, const std::vector<DType>& types);
/// Sizes, axes or positions as int32. Constants saturate.
Term narrowed(Emitter& e, Value* integers);
/// What is known of the shape whose sizes a vector lists.
Shape listed_shape(Emitter& e, const Value* sizes);
/// Adds what the shape rule cannot see to the shape of a tensor that was just made.
Term known_as(Emitter& e, Value* tensor, const Shape& shape);
/// A tensor with these sizes, all of whose elements are `value`.
Term filled(Emitter& e, Value* sizes, Value* value);
/// `x` with `updates` in the slices that GATHER_ND would pick with `indices`.
Term with_slices(Emitter& e, Value* x, Value* indices, Value* updates);
/// The batch, the channels and the spatial axes in circle's order, and back.
Value* to_channels_last(Call& c, Emitter& e, Value* x, int rank = 4);
Value* to_data_format(Call& c, Emitter& e, Value* y);

}  // namespace oned::tensorflow
