#pragma once

#include <set>

#include "core/import/caffe/net.h"
#include "core/import/common/formulas.h"
#include "core/import/common/sliding.h"

namespace oned::caffe {

using namespace layers;

/// One layer or operator while it is lowered.
class Call {
 public:
  Call(Emitter& e, Model& model, const Net& net, const Layer& layer, Values inputs)
      : e(e), model(model), layer(layer), inputs(std::move(inputs)), net_(net) {}

  Emitter& e;
  Model& model;
  const Layer& layer;
  const Values inputs;

  /// Fails if it is missing.
  Value* in(size_t index = 0) const;
  Value* optional(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  /// Counted from the start of input 0.
  int axis(int64_t number) const { return normalize_axis(number, rank_of(in())); }

  // Caffe's layers have parameters and weights.

  Message operator[](const std::string& parameters) const { return layer.settings[parameters]; }
  /// The next weight. Axes of size 1 may differ from the file's, since old blobs have rank 4.
  Value* blob(const Shape& shape);

  // Caffe2's operators have arguments. One that nothing asks for makes the operator unsupported.

  std::optional<Message> argument(std::string_view name);
  int64_t integer(std::string_view name, int64_t otherwise);
  float real(std::string_view name, float otherwise);
  std::string text(std::string_view name, const std::string& otherwise);
  /// Empty if it is absent.
  Dims integers(std::string_view name);

  /// Fails on weights or arguments that are left over.
  void require_all_read() const;

 private:
  const Net& net_;
  size_t blobs_taken_ = 0;
  std::set<std::string, std::less<>> read_;
};

struct Lowering {
  std::string_view type;
  Values (*lower)(Call&);
  /// For the docs: what it refuses.
  std::string_view limits = "";
};

/// Sorted by type.
const std::vector<Lowering>& caffe_lowerings();
const std::vector<Lowering>& caffe2_lowerings();

// Each is defined in the source file of its family.
std::span<const Lowering> detection_layers();
std::span<const Lowering> elementwise_layers();
std::span<const Lowering> shape_layers();
std::span<const Lowering> weighted_layers();
std::span<const Lowering> window_layers();
std::span<const Lowering> caffe2_layer_operators();
std::span<const Lowering> caffe2_tensor_operators();

// What both frameworks do.

std::vector<Lowering> sorted_lowerings(std::initializer_list<std::span<const Lowering>> families);
/// The constant of these sizes. Fails unless `data` has as many elements.
Value* constant_of(Emitter& e, DType type, const std::vector<int64_t>& sizes, Bytes data);
/// Pads each slide further, as Caffe does to round the number of windows up.
void round_up(const Value* x, Slides& slides);
/// A transposed convolution's weights [in, taps..., out / groups] in the order of sliding.h.
Value* transposed_filters(Emitter& e, Value* weights, int64_t groups);
/// Along the last axis, over `size` channels.
Value* local_response(Emitter& e, Value* x, int64_t size, float alpha, float beta, float bias);
Value* shuffle_channels(Emitter& e, Value* x, int axis, int64_t groups);
/// Puts `sizes` in the place of the axes in [first, end). 0 copies a size, and -1 takes the rest.
Value* reshape_axes(Emitter& e, Value* x, int first, int end, const Dims& sizes);

}  // namespace oned::caffe
