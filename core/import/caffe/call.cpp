#include "core/import/caffe/call.h"

#include <utility>

#include "core/ir/verifier.h"

namespace oned::caffe {
namespace {

/// Hints for Caffe2's engines, what only steers training, and what its model helpers give to every
/// operator.
constexpr std::string_view kHints[] = {"algo",
                                       "convolution_transform_strategy",
                                       "cudnn_exhaustive_search",
                                       "cudnn_state",
                                       "deterministic",
                                       "exhaustive_search",
                                       "float16_compute",
                                       "momentum",
                                       "order",
                                       "ratio",
                                       "shared_buffer",
                                       "use_cudnn",
                                       "ws_nbytes_limit"};

std::vector<int64_t> sizes_of_blob(const Message& blob) {
  if (!blob.has("num")) return blob["shape"].integers("dim");
  return {blob.integer("num"), blob.integer("channels"), blob.integer("height"),
          blob.integer("width")};
}

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const Dim& size : shape) {
    if (!size.is(1)) rest.push_back(size);
  }
  return rest;
}

}  // namespace

Value* Call::in(size_t index) const {
  require(index < inputs.size(), "input ", index, " is missing");
  return inputs[index];
}

Value* Call::blob(const Shape& shape) {
  require(!layer.blobs.empty(), net_.without_weights);
  require(blobs_taken_ < layer.blobs.size(), "it needs more than the ", layer.blobs.size(),
          " blobs that --weights has for it; give the .caffemodel of this network");
  require(shape.is_static(), "its weights need known sizes; --input_shapes may give them");
  const Message& stored = layer.blobs[blobs_taken_];
  Value* weight = constant_of(
      e, DType::kFloat32, sizes_of_blob(stored),
      stored.has("double_data") ? Bytes::of(stored.reals("double_data")) : stored.floats());
  require(without_ones(weight->shape()).same_as(without_ones(shape)), "blob ", blobs_taken_,
          " has shape ", weight->shape(), ", but the network needs ", shape,
          "; give the .caffemodel of this network, and check --input_shapes");
  weight->type.shape = shape;
  weight->name = e.graph().fresh_name(concat(layer.name, "/blob_", blobs_taken_++));
  return weight;
}

std::optional<Message> Call::argument(std::string_view name) {
  read_.emplace(name);
  for (const Message& given : layer.settings.messages("arg")) {
    if (given.text("name") == name) return given;
  }
  return std::nullopt;
}

int64_t Call::integer(std::string_view name, int64_t otherwise) {
  const std::optional<Message> given = argument(name);
  require(!given || given->has("i"), "argument ", name, " must be an integer");
  return given ? std::clamp<int64_t>(given->integer("i"), -INT32_MAX, INT32_MAX) : otherwise;
}

float Call::real(std::string_view name, float otherwise) {
  const std::optional<Message> given = argument(name);
  require(!given || given->has("f") || given->has("i"), "argument ", name, " must be a number");
  return !given            ? otherwise
         : given->has("f") ? given->real("f")
                           : static_cast<float>(given->integer("i"));
}

std::string Call::text(std::string_view name, const std::string& otherwise) {
  const std::optional<Message> given = argument(name);
  return given ? given->text("s") : otherwise;
}

Dims Call::integers(std::string_view name) {
  Dims all;
  if (const std::optional<Message> given = argument(name)) {
    for (const int64_t number : given->integers(given->has("i") ? "i" : "ints"))
      all.push_back(std::clamp<int64_t>(number, -INT32_MAX, INT32_MAX));
  }
  return all;
}

void Call::require_all_read() const {
  require(blobs_taken_ == 0 || blobs_taken_ == layer.blobs.size(), "it needs ", blobs_taken_,
          " blobs, but --weights has ", layer.blobs.size(),
          " for it; give the .caffemodel of this network");
  if (!layer.settings.has("arg")) return;
  for (const Message& given : layer.settings.messages("arg")) {
    const std::string name = given.text("name");
    require(read_.contains(name) || std::ranges::count(kHints, name) > 0, "argument ", name,
            " is not supported");
  }
}

std::vector<Lowering> sorted_lowerings(std::initializer_list<std::span<const Lowering>> families) {
  std::vector<Lowering> all;
  for (const std::span<const Lowering> family : families)
    all.insert(all.end(), family.begin(), family.end());
  std::ranges::sort(all, {}, &Lowering::type);
  return all;
}

Value* constant_of(Emitter& e, DType type, const std::vector<int64_t>& sizes, Bytes data) {
  Tensor tensor = {{type}, std::move(data)};
  for (const int64_t size : sizes) {
    require(size >= 0, "a weight has a size of ", size);
    tensor.type.shape.push_back(size);
  }
  verify(tensor.type);
  require(std::cmp_equal(tensor.data.size(), tensor.type.bytes()), "a weight of shape ",
          tensor.type.shape, " has ", tensor.data.size() / element_size(type), " elements");
  return e.constant(std::move(tensor));
}

}  // namespace oned::caffe
