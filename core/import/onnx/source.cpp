#include "core/import/onnx/source.h"

#include <charconv>
#include <climits>
#include <cstring>

#include "core/base/file.h"
#include "core/ir/verifier.h"
#include "core/ops/operands.h"
#include "core/outline/external_files.h"
#include "core/outline/protobuf_file.h"
#include "proto/models/onnx.pb.h"

namespace oned::onnx {
namespace {

/// Later ones may give an operator another meaning.
constexpr int kNewestOpset = 29;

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

std::string type_of(const std::string& domain, const std::string& name) {
  return is_standard(domain) ? name : domain + '.' + name;
}

template <class List>
std::optional<int> own_opset(const List& sets) {
  for (const wire::OperatorSet& set : sets) {
    if (!is_standard(set.domain())) continue;
    require(set.version() <= kNewestOpset, "operator set ", set.version(), " is newer than ",
            kNewestOpset, ", the last that is supported");
    return static_cast<int>(std::max<int64_t>(set.version(), 1));
  }
  return std::nullopt;
}

template <class List>
TensorType checked_type(DType dtype, const List& sizes) {
  TensorType type{dtype};
  for (const int64_t size : sizes) {
    require(size >= 0, "it has a size of ", size);
    type.shape.push_back(size);
  }
  verify(type);
  return type;
}

class Reader {
 public:
  Reader(std::shared_ptr<const wire::Model> owner, std::filesystem::path folder, int opset)
      : owner_(std::move(owner)), folder_(std::move(folder)), opset_(opset) {}

  SourceFunction read(const wire::Function& function) const {
    Reader inner = *this;
    inner.opset_ = own_opset(function.operator_sets()).value_or(opset_);
    SourceFunction result;
    for (const std::string& name : function.inputs()) result.body.inputs.push_back({name});
    for (const std::string& name : function.outputs()) result.body.outputs.push_back({name});
    for (const wire::Node& node : function.nodes()) result.body.nodes.push_back(inner.read(node));
    for (const wire::Attribute& attribute : function.defaults())
      result.defaults[attribute.name()] = inner.read(attribute);
    return result;
  }

  SourceGraph read(const wire::Graph& graph) const {
    SourceGraph result{graph.name()};
    for (const wire::SparseTensor& tensor : graph.sparse_initializers()) {
      const std::string& name = tensor.values().name();
      result.initializers[name] =
          with_context("initializer '" + name + "'", [&] { return read(tensor); });
    }
    for (const wire::Tensor& tensor : graph.initializers()) {
      result.initializers[tensor.name()] =
          with_context("initializer '" + tensor.name() + "'", [&] { return read(tensor); });
    }
    for (const wire::Port& port : graph.inputs()) {
      if (!result.initializers.contains(port.name())) result.inputs.push_back(read(port));
    }
    for (const wire::Port& port : graph.outputs()) result.outputs.push_back(read(port));
    for (const wire::Port& port : graph.described()) result.described.push_back(read(port));
    for (const wire::Node& node : graph.nodes()) result.nodes.push_back(read(node));
    return result;
  }

 private:
  Bytes external_bytes(const wire::Tensor& tensor, const TensorType& type) const {
    std::map<std::string, std::string> entries = {{"offset", "0"},
                                                  {"length", concat(type.bytes())}};
    for (const wire::Entry& entry : tensor.external()) entries[entry.key()] = entry.value();
    const auto number = [&](const std::string& key) {
      const std::string& text = entries[key];
      size_t value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      require(error == std::errc() && end == text.data() + text.size(), "its ", key, " is '", text,
              "'");
      return value;
    };
    const std::filesystem::path name = external_path(entries["location"]);
    Bytes& file = (*files_)[name];
    if (file.empty()) file = map_file(folder_ / name, "its external data " + name.string());
    const size_t offset = number("offset"), length = number("length");
    require(offset <= file.size() && length <= file.size() - offset, "its external data ",
            name.string(), " is truncated");
    const Bytes bytes = file.slice(offset, length);
    return offset % element_size(type.dtype) == 0 ? bytes : Bytes::copy_of(bytes.span());
  }

  Tensor read(const wire::SparseTensor& sparse) const {
    const Tensor values = read(sparse.values()), indices = read(sparse.indices());
    const TensorType type = checked_type(values.type.dtype, sparse.dims());
    const Dims dims = indices.type.shape.rank() == 2 ? type.shape.dims() : Dims{type.elements()};
    require(type.bytes() <= INT_MAX, "a sparse tensor is past the limit of 2 GiB");
    require(indices.type.elements() == values.type.elements() * dims.size(),
            "its indices do not fit its values");
    Buffer bytes(type.bytes());
    const int64_t size = element_size(type.dtype);
    for (int64_t i = 0; i < values.type.elements(); ++i)
      std::memcpy(bytes.data() + position_at(indices.view(), i * dims.size(), dims) * size,
                  values.data.data() + i * size, size);
    return {type, std::move(bytes).freeze()};
  }

  Tensor read(const wire::Tensor& tensor) const {
    Tensor result{checked_type(dtype_of(tensor.type()), tensor.dims())};
    const size_t size = element_size(result.type.dtype);
    if (tensor.location() != 0) {
      result.data = external_bytes(tensor, result.type);
    } else if (tensor.has_raw()) {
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
      // Some writers call every unknown size the same.
      const bool is_named = !dim.symbol().empty() && dim.symbol() != "?" && dim.symbol() != "None";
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
    if (attribute.has_sparse()) result.tensor = read(attribute.sparse());
    result.reference = attribute.reference();
    if (attribute.has_graph())
      result.graph = std::make_shared<SourceGraph>(read(attribute.graph()));
    return result;
  }

  SourceNode read(const wire::Node& node) const {
    SourceNode result{
        type_of(node.domain(), node.type()),
        node.name().empty() && !node.outputs().empty() ? node.outputs(0) : node.name(),
        {node.inputs().begin(), node.inputs().end()},
        {node.outputs().begin(), node.outputs().end()},
        {},
        opset_,
        node.overload()};
    for (const wire::Attribute& attribute : node.attributes()) {
      result.attributes[attribute.name()] = with_context(
          concat(result.type, " '", result.name, "'"), [&] { return read(attribute); });
    }
    return result;
  }

  std::shared_ptr<const wire::Model> owner_;
  std::filesystem::path folder_;
  int opset_;
  std::shared_ptr<std::map<std::filesystem::path, Bytes>> files_ =
      std::make_shared<std::map<std::filesystem::path, Bytes>>();
};

}  // namespace

DType dtype_of(int64_t code) {
  const std::optional<DType> type = find_dtype(code);
  require(type.has_value(), "ONNX's element type ", code, " is not supported");
  return *type;
}

SourceModel read_source(const Bytes& file, const std::filesystem::path& folder) {
  require(!file.empty(), "the file is empty");
  const auto model = std::make_shared<wire::Model>();
  require(file.size() <= INT_MAX,
          "it is past protobuf's limit of 2 GiB; save it with external data");
  require_few_operators(file, {wire::Model::kGraphFieldNumber, wire::Graph::kNodesFieldNumber});
  require(parse_protobuf(file, *model) && model->has_graph(),
          "it is truncated, or not an ONNX model");
  // Files before version 3 name no operator set, and mean the first.
  require(model->ir_version() < 3 || !model->operator_sets().empty(),
          "it is truncated: it names no operator set");
  const Reader reader(model, folder, own_opset(model->operator_sets()).value_or(1));
  SourceModel result{reader.read(model->graph())};
  for (const wire::Function& function : model->functions())
    result.functions[{type_of(function.domain(), function.name()), function.overload()}] =
        reader.read(function);
  return result;
}

}  // namespace oned::onnx
