#include <map>
#include <unordered_map>

#include "core/formats/circle.h"
#include "core/formats/custom_options.h"
#include "core/formats/dimension_symbols.h"
#include "core/formats/options_table.h"
#include "core/formats/origins.h"
#include "core/formats/payloads.h"
#include "core/formats/string_buffer.h"
#include "core/formats/tensor_table.h"
#include "proto/models/circle_generated.h"

namespace oned {
namespace {

using flat::Offset;
template <class T>
using Offsets = std::vector<Offset<T>>;

constexpr Payloads::Slots kBufferSlots = {circle::Buffer::VT_DATA, circle::Buffer::VT_OFFSET,
                                          circle::Buffer::VT_SIZE};
constexpr Payloads::Slots kCustomOptionsSlots = {circle::Operator::VT_CUSTOM_OPTIONS,
                                                 circle::Operator::VT_LARGE_CUSTOM_OPTIONS_OFFSET,
                                                 circle::Operator::VT_LARGE_CUSTOM_OPTIONS_SIZE};

Bytes custom_options_of(const Node& node) {
  if (const auto* opaque = node.as<Opaque>()) return opaque->custom_options;
  if (node.op.def().custom == Custom::kNo) return {};
  const Bytes& original = node.encoding.custom_options;
  const bool is_current =
      !original.empty() &&
      read_custom_operator(node.op.def(), original).attributes() == node.op.attributes();
  return is_current ? original : write_custom_options(node.op);
}

/// Lays out a model's FlatBuffer in memory, without the constants' bytes.
class CircleWriter {
 public:
  CircleWriter(const Model& model, ModelFormat format, BufferPlacement placement)
      : format_(format), payloads_(builder_, placement) {
    add_buffer({});
    Offsets<circle::SubGraph> subgraphs;
    for (const Graph& graph : model.graphs) subgraphs.push_back(write_graph(graph));
    Offsets<circle::SignatureDef> signatures;
    for (const Signature& signature : model.signatures) {
      signatures.push_back(write_signature(signature, model.graphs.at(signature.graph)));
    }
    Offsets<circle::Metadata> metadata;
    std::vector<int32_t> nameless_metadata;
    for (const Metadata& entry : model.metadata) {
      if (entry.name.empty()) continue;
      const Bytes data = entry.name == kOperatorTable ? encode_origins(model.main()) : entry.data;
      metadata.push_back(write_metadata(entry.name, data));
    }
    for (const Metadata& entry : model.metadata) {
      if (entry.name.empty()) nameless_metadata.push_back(add_buffer(entry.data));
    }
    if (const Bytes symbols = encode_symbols(model); !symbols.empty()) {
      metadata.push_back(write_metadata(kSymbolsEntry, symbols));
    }
    const bool is_circle = format == ModelFormat::kCircle;
    builder_.Finish(
        circle::CreateModelDirect(builder_, is_circle ? kCircleVersion : kTfliteVersion, &codes_,
                                  &subgraphs, model.description.c_str(), &buffers_,
                                  nameless_metadata.empty() ? nullptr : &nameless_metadata,
                                  &metadata, &signatures),
        is_circle ? "CIR0" : "TFL3");
  }

  size_t file_size() const { return payloads_.file_size(); }

  void write(const std::filesystem::path& path) {
    AtomicFile file(path);
    payloads_.write(file);
    file.commit();
  }

 private:
  uint32_t add_buffer(const Bytes& bytes) {
    circle::BufferBuilder table(builder_);
    buffers_.push_back(payloads_.finish_table(table, kBufferSlots, bytes));
    return buffers_.size() - 1;
  }

  /// Constants that share their bytes share a buffer.
  uint32_t buffer_of(const ValueInfo& value) {
    if (!value.data || value.data->empty()) return 0;
    uint32_t& index = buffer_indices_[{value.data->data(), value.data->size()}];
    if (index != 0) return index;
    const bool is_text = value.type.dtype == DType::kString;
    index = add_buffer(is_text ? encode_strings(value.data->as<std::string_view>()) : *value.data);
    return index;
  }

  uint32_t code_index(const Node& node) {
    const auto* opaque = node.as<Opaque>();
    const std::optional<int32_t> code =
        opaque ? opaque->builtin_code
               : builtin_code(node.op.def().custom != Custom::kNo ? "CUSTOM" : node.op.name());
    require(code.has_value(), "the schema has no such operator");
    const auto [entry, is_new] = code_indices_.try_emplace(
        {*code, std::string(node.op.name()), node.encoding.version}, codes_.size());
    if (is_new) {
      const auto builtin = static_cast<circle::BuiltinOperator>(*code);
      const auto narrow =
          std::min(builtin, circle::BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES);
      Offset<flatbuffers::String> custom_code;
      if (builtin == circle::BuiltinOperator::CUSTOM) {
        custom_code = builder_.CreateString(node.op.name());
      }
      codes_.push_back(circle::CreateOperatorCode(builder_, static_cast<int8_t>(narrow),
                                                  custom_code, node.encoding.version, builtin));
    }
    return entry->second;
  }

  Offset<flat::Vector<int32_t>> write_indices(std::span<Value* const> values) {
    std::vector<int32_t> indices;
    for (const Value* value : values) indices.push_back(value ? tensor_indices_.at(value) : -1);
    return builder_.CreateVector(indices);
  }

  int32_t add_tensor(const ValueInfo& value, Offsets<circle::Tensor>& tensors) {
    tensors.push_back(write_tensor(builder_, value, format_, buffer_of(value)));
    return static_cast<int32_t>(tensors.size() - 1);
  }

  Offset<circle::Operator> write_operator(const Node& node, Offsets<circle::Tensor>& tensors) {
    const uint32_t code = code_index(node);
    const auto inputs = write_indices(node.inputs());
    const auto outputs = write_indices(node.outputs());
    std::vector<int32_t> intermediate_indices;
    intermediate_indices.reserve(node.encoding.intermediates.size());
    for (const ValueInfo& value : node.encoding.intermediates) {
      intermediate_indices.push_back(add_tensor(value, tensors));
    }
    const auto intermediates = flat::vector_if_any(builder_, intermediate_indices);
    const auto mutating = flat::vector_if_any(builder_, node.encoding.mutating_variable_inputs);

    const auto* opaque = node.as<Opaque>();
    const std::string_view table_name = opaque ? opaque->options_table : node.op.def().options;
    OptionsTag tag;
    Offset<void> options;
    if (!table_name.empty()) {
      tag = options_tag(table_name);
      options = write_options(builder_, table_name, node.op.attributes());
    }

    circle::OperatorBuilder table(builder_);
    table.add_opcode_index(code);
    table.add_inputs(inputs);
    table.add_outputs(outputs);
    table.add_intermediates(intermediates);
    table.add_mutating_variable_inputs(mutating);
    if (tag.in_second_union) {
      table.add_builtin_options_2(options);
      table.add_builtin_options_2_type(static_cast<circle::BuiltinOptions2>(tag.number));
    } else {
      table.add_builtin_options(options);
      table.add_builtin_options_type(static_cast<circle::BuiltinOptions>(tag.number));
    }
    return payloads_.finish_table(table, kCustomOptionsSlots, custom_options_of(node));
  }

  Offset<circle::SubGraph> write_graph(const Graph& graph) {
    Offsets<circle::Tensor> tensors;
    for (const Value& value : graph.values()) tensor_indices_[&value] = add_tensor(value, tensors);
    Offsets<circle::Operator> operators;
    for (const Node& node : graph.nodes()) {
      operators.push_back(with_context(node, [&] { return write_operator(node, tensors); }));
    }
    // One statement each: the order in which arguments are evaluated would show in the file.
    const auto tensor_list = builder_.CreateVector(tensors);
    const auto inputs = write_indices(graph.inputs());
    const auto outputs = write_indices(graph.outputs());
    const auto operator_list = builder_.CreateVector(operators);
    const auto name = builder_.CreateString(graph.name);
    return circle::CreateSubGraph(builder_, tensor_list, inputs, outputs, operator_list, name);
  }

  Offsets<circle::TensorMap> write_ports(const std::vector<Signature::Port>& ports,
                                         std::span<Value* const> values) {
    Offsets<circle::TensorMap> maps;
    for (const Signature::Port& port : ports) {
      maps.push_back(circle::CreateTensorMap(builder_, builder_.CreateString(port.name),
                                             tensor_indices_.at(values[port.index])));
    }
    return maps;
  }

  Offset<circle::SignatureDef> write_signature(const Signature& signature, const Graph& graph) {
    const Offsets<circle::TensorMap> inputs = write_ports(signature.inputs, graph.inputs());
    const Offsets<circle::TensorMap> outputs = write_ports(signature.outputs, graph.outputs());
    return circle::CreateSignatureDefDirect(builder_, &inputs, &outputs, signature.key.c_str(),
                                            signature.graph);
  }

  Offset<circle::Metadata> write_metadata(std::string_view name, const Bytes& data) {
    const uint32_t buffer = add_buffer(data);
    return circle::CreateMetadata(builder_, builder_.CreateString(name), buffer);
  }

  ModelFormat format_;
  flat::Builder builder_;
  Payloads payloads_;
  Offsets<circle::Buffer> buffers_;
  Offsets<circle::OperatorCode> codes_;
  std::map<std::pair<const std::byte*, size_t>, uint32_t> buffer_indices_;
  std::map<std::tuple<int32_t, std::string, int32_t>, uint32_t> code_indices_;
  std::unordered_map<const Value*, int32_t> tensor_indices_;
};

void write_model(const Model& model, const std::filesystem::path& path, ModelFormat format,
                 BufferPlacement placement) {
  if (placement == BufferPlacement::kAutomatic) {
    CircleWriter writer(model, format, placement);
    if (writer.file_size() <= flat::kMaxSize) return writer.write(path);
  }
  CircleWriter(model, format, BufferPlacement::kAfterFlatBuffer).write(path);
}

}  // namespace

void write_circle(const Model& model, const std::filesystem::path& path,
                  BufferPlacement placement) {
  write_model(model, path, ModelFormat::kCircle, placement);
}

void write_tflite(const Model& model, const std::filesystem::path& path) {
  write_model(model, path, ModelFormat::kTflite, BufferPlacement::kAutomatic);
}

}  // namespace oned
