#pragma once

#include <set>

#include "core/import/common/emitter.h"
#include "core/import/onnx/source.h"

namespace oned::onnx {

class Scope;

/// One ONNX node while it is lowered. An attribute that nothing asks for makes the node
/// unsupported, so none is ever ignored.
class Call {
 public:
  Call(const SourceNode& node, int opset, Values inputs, Scope& scope)
      : opset(opset), scope(scope), node_(node), inputs_(std::move(inputs)) {}

  const int opset;
  Scope& scope;

  const std::string& type() const { return node_.type; }
  const Values& inputs() const { return inputs_; }
  /// Fails if it is omitted.
  Value* in(size_t index = 0) const;
  /// Null if it is omitted.
  Value* optional(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  /// The integers of an input, which must be a constant if it is there.
  std::optional<Dims> constant(size_t index) const;
  /// From the attribute up to the operator set in which they became an input.
  std::optional<Dims> list(std::string_view attribute, size_t index);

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
  /// The attribute "axis", counted from the start of `x`.
  int axis(const Value* x, int64_t otherwise) {
    return normalize_axis(integer("axis", otherwise), rank_of(x));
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
std::span<const Lowering> control_lowerings();
std::span<const Lowering> elementwise_lowerings();
std::span<const Lowering> indexing_lowerings();
std::span<const Lowering> matrix_lowerings();
std::span<const Lowering> recurrent_lowerings();
std::span<const Lowering> reduction_lowerings();
std::span<const Lowering> resize_lowerings();
std::span<const Lowering> shape_lowerings();
std::span<const Lowering> window_lowerings();

}  // namespace oned::onnx
