#pragma once

#include <set>

#include "core/import/common/term.h"
#include "core/import/onnx/source.h"

namespace oned::onnx {

class Scope;

/// One ONNX node while it is lowered. An attribute that nothing asks for makes the node
/// unsupported, so none is ever ignored.
class Call {
 public:
  Call(const SourceNode& node, Values inputs, Scope& scope);

  const int opset;
  Scope& scope;
  /// The type that ONNX gives the results which are float32 here. At first, that of the first such
  /// input.
  DType float_type = DType::kFloat32;

  const std::string& type() const { return node_.type; }
  const Values& inputs() const { return inputs_; }
  /// Fails if it is omitted.
  Value* in(size_t index = 0) const;
  Term operator[](size_t index) const;
  /// The input's type in ONNX, which may be a 16-bit float.
  DType declared(size_t index) const;
  /// A result of the type that ONNX gives it, in its working type.
  Value* widened(Value* result);
  /// Null if it is omitted.
  Value* optional(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  /// The integers of an input, which must be a constant if it is there.
  std::optional<Dims> constant(size_t index) const;
  /// From the attribute up to the operator set in which they became an input.
  std::optional<Dims> list(std::string_view attribute, size_t index);
  /// The same as an int32 vector, which need not be constant. Larger numbers saturate.
  std::optional<Term> vector(std::string_view attribute, size_t index);

  size_t output_count() const { return node_.outputs.size(); }
  bool wants(size_t output) const {
    return output < output_count() && !node_.outputs[output].empty();
  }

  /// Null if it is absent.
  const SourceAttribute* attribute(std::string_view name);
  int64_t integer(std::string_view name, int64_t otherwise);
  /// Fails if it is absent.
  int64_t integer(std::string_view name);
  float real(std::string_view name, float otherwise);
  std::string text(std::string_view name, const std::string& otherwise);
  std::optional<Dims> integers(std::string_view name);
  /// The place of the attribute's text among `words`. The first is the default.
  int choice(std::string_view name, std::initializer_list<std::string_view> words);
  const SourceGraph& graph(std::string_view name);
  /// The attribute "axis", counted from the start of `x`.
  int axis(const Value* x, int64_t otherwise) {
    const int64_t given = integer("axis", otherwise);
    return normalize_axis(given, given >= 0 && !x->shape().has_rank() ? kMaxRank : rank_of(x));
  }
  /// For attributes that cannot change the result.
  void pass_over(std::string_view name) { attribute(name); }
  /// Fails unless the attribute is absent or has this value.
  void only(std::string_view name, int64_t value);

  void require_all_attributes_read() const;

 private:
  const SourceNode& node_;
  Values inputs_;
  std::set<const SourceAttribute*> read_;
};

struct Lowering {
  std::string_view type;
  Values (*lower)(Call&, Emitter&);
  /// For the docs: what it refuses.
  std::string_view limits = "";
};

// Each is defined in the source file of its family.
std::span<const Lowering> attention_lowerings();
std::span<const Lowering> control_lowerings();
std::span<const Lowering> convolution_lowerings();
std::span<const Lowering> detection_lowerings();
std::span<const Lowering> einsum_lowerings();
std::span<const Lowering> elementwise_lowerings();
std::span<const Lowering> indexing_lowerings();
std::span<const Lowering> integer_product_lowerings();
std::span<const Lowering> loss_lowerings();
std::span<const Lowering> matrix_lowerings();
std::span<const Lowering> normalization_lowerings();
std::span<const Lowering> packing_lowerings();
std::span<const Lowering> pool_lowerings();
std::span<const Lowering> quantization_lowerings();
std::span<const Lowering> recurrent_lowerings();
std::span<const Lowering> reduction_lowerings();
std::span<const Lowering> resize_lowerings();
std::span<const Lowering> scatter_lowerings();
std::span<const Lowering> shape_lowerings();
std::span<const Lowering> signal_lowerings();

}  // namespace oned::onnx
