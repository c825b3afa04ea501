#include "core/import/onnx/source.h"

#include <climits>
#include <cstring>

#include "core/ir/verifier.h"
#include "proto/models/onnx.pb.h"

namespace oned::onnx {
namespace {

std::optional<DType> find_dtype(int64_t code) {
  using enum DType;
  static const std::map<int64_t, DType> kTypes = {
      {1, kFloat32}, {2, kUInt8},   {3, kInt8},     {4, kUInt16},   {5, kInt16},
      {6, kInt32},   {7, kInt64},   {9, kBool},     {10, kFloat16}, {11, kFloat64},
      {12, kUInt32}, {13, kUInt64}, {16, kBFloat16}};
  return kTypes.contains(code) ? std::optional(kTypes.at(code)) : std::nullopt;
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// The low `size` bytes of each item.
template <class List>
Bytes narrowed(const List& items, size_t size) {
  size = std::min(size, sizeof items[0]);
  Buffer bytes(items.size() * size);
  for (int i = 0; i < items.size(); ++i) std::memcpy(bytes.data() + i * size, &items[i], size);
  return std::move(bytes).freeze();
}

class Reader {
 public:
  explicit Reader(std::shared_ptr<const wire::Model> owner) : owner_(std::move(owner)) {}

  SourceGraph read(const wire::Graph& graph) const {
    require(graph.sparse_initializers().empty(), "sparse initializers are not supported");
    SourceGraph result{graph.name()};
    for (const wire::Tensor& tensor : graph.initializers()) {
      result.initializers[tensor.name()] =
          with_context("initializer '" + tensor.name() + "'", [&] { return read(tensor); });
    }
    for (const wire::Port& port : graph.inputs()) {
      if (!result.initializers.contains(port.name())) result.inputs.push_back(read(port));
    }
    for (const wire::Port& port : graph.outputs()) result.outputs.push_back(read(port));
    for (const wire::Node& node : graph.nodes()) result.nodes.push_back(read(node));
    return result;
  }

 private:
  Tensor read(const wire::Tensor& tensor) const {
    require(tensor.location() == 0, "its elements are in another file, which is not supported yet");
    Tensor result{{dtype_of(tensor.type())}};
    for (const int64_t size : tensor.dims()) {
      require(size >= 0, "it has a size of ", size);
      result.type.shape.push_back(size);
    }
    verify(result.type);
    const size_t size = element_size(result.type.dtype);
    if (tensor.has_raw()) {
      result.data = Bytes(owner_, std::as_bytes(std::span(tensor.raw())));
    } else {
      result.data = !tensor.floats().empty()    ? narrowed(tensor.floats(), size)
                    : !tensor.doubles().empty() ? narrowed(tensor.doubles(), size)
                    : !tensor.int64s().empty()  ? narrowed(tensor.int64s(), size)
                    : !tensor.uint64s().empty() ? narrowed(tensor.uint64s(), size)
                                                : narrowed(tensor.int32s(), size);
    }
    require(std::cmp_equal(result.data.size(), result.type.bytes()), "it has ", result.data.size(),
            " bytes, but ", result.type, " takes ", result.type.bytes());
    return result;
  }

  static SourcePort read(const wire::Port& port) {
    const wire::Port::TensorType& type = port.type().tensor();
    const std::optional<DType> dtype = find_dtype(type.element());
    if (!dtype) return {port.name()};
    Shape shape = type.has_shape() ? Shape() : Shape::unranked();
    for (const wire::Port::Dimension& dim : type.shape().dimensions()) {
      // Some writers call every unknown size "?".
      const bool is_named = !dim.symbol().empty() && dim.symbol() != "?";
      shape.push_back(dim.has_size() && dim.size() >= 0 ? Dim(dim.size())
                      : is_named                        ? Dim::symbol(dim.symbol())
                                                        : Dim::unknown());
    }
    return {port.name(), TensorType{*dtype, shape}};
  }

  SourceAttribute read(const wire::Attribute& attribute) const {
    SourceAttribute result{{attribute.integers().begin(), attribute.integers().end()},
                           {attribute.reals().begin(), attribute.reals().end()},
                           {attribute.texts().begin(), attribute.texts().end()}};
    if (attribute.has_integer()) result.integers = {attribute.integer()};
    if (attribute.has_real()) result.reals = {attribute.real()};
    if (attribute.has_text()) result.texts = {attribute.text()};
    if (attribute.has_tensor()) result.tensor = read(attribute.tensor());
    if (attribute.has_graph())
      result.graph = std::make_shared<SourceGraph>(read(attribute.graph()));
    return result;
  }

  SourceNode read(const wire::Node& node) const {
    SourceNode result{
        is_standard(node.domain()) ? node.type() : node.domain() + '.' + node.type(),
        node.name().empty() && !node.outputs().empty() ? node.outputs(0) : node.name(),
        {node.inputs().begin(), node.inputs().end()},
        {node.outputs().begin(), node.outputs().end()}};
    for (const wire::Attribute& attribute : node.attributes()) {
      result.attributes[attribute.name()] = with_context(
          concat(result.type, " '", result.name, "'"), [&] { return read(attribute); });
    }
    return result;
  }

  std::shared_ptr<const wire::Model> owner_;
};

}  // namespace

DType dtype_of(int64_t code) {
  const std::optional<DType> type = find_dtype(code);
  require(type.has_value(), "ONNX's element type ", code, " is not supported");
  return *type;
}

SourceModel read_source(const Bytes& file) {
  require(!file.empty(), "the file is empty");
  const auto model = std::make_shared<wire::Model>();
  require(file.size() <= INT_MAX &&
              model->ParseFromArray(file.data(), static_cast<int>(file.size())) &&
              model->has_graph(),
          "it is truncated, or not an ONNX model");
  // Files before version 3 name no operator set, and mean the first.
  int64_t opset = model->ir_version() < 3 ? 1 : 0;
  for (const wire::OperatorSet& set : model->operator_sets()) {
    if (is_standard(set.domain())) opset = set.version();
  }
  require(opset > 0 || !model->operator_sets().empty(),
          "it is truncated: it names no operator set");
  return {static_cast<int>(std::clamp<int64_t>(opset, 1, INT_MAX)),
          Reader(model).read(model->graph())};
}

}  // namespace oned::onnx
