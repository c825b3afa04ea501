#include <unordered_set>

#include "core/base/alignment.h"
#include "core/base/limits.h"
#include "core/formats/circle.h"
#include "core/formats/custom_options.h"
#include "core/formats/dimension_symbols.h"
#include "core/formats/options_table.h"
#include "core/formats/origins.h"
#include "core/formats/payloads.h"
#include "core/formats/string_buffer.h"
#include "core/formats/tensor_table.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/registry.h"
#include "proto/models/circle_generated.h"

namespace oned {
namespace {

constexpr int32_t kOmitted = -1;

template <class Items>
auto& item(Items& items, int64_t index, std::string_view what) {
  require(0 <= index && index < std::ssize(items), what, " ", index, " does not exist: there are ",
          items.size());
  return items[index];
}

/// Tables may share their vectors and each other, so a small file could stand for a huge model.
void require_bounded(const circle::Model& root, size_t file_size) {
  uint64_t operators = 0, items = 0;
  const auto count = [&](const auto*... vectors) {
    constexpr int kMaxItemsPerByte = 16;
    items += (flatbuffers::VectorLength(vectors) + ...);
    require(items <= kMaxItemsPerByte * file_size,
            "the file is corrupt: it refers to its parts over and over");
  };
  for (const circle::SubGraph* subgraph : flat::tables(root.subgraphs())) {
    count(subgraph->name(), subgraph->inputs(), subgraph->outputs());
    operators += flatbuffers::VectorLength(subgraph->operators());
    limits::operators.check("it has at least", operators);
    for (const circle::Operator* op : flat::tables(subgraph->operators()))
      count(op->inputs(), op->outputs(), op->intermediates(), op->mutating_variable_inputs());
    for (const circle::Tensor* tensor : flat::tables(subgraph->tensors())) {
      count(tensor->name(), tensor->shape(), tensor->shape_signature());
      if (const auto* q = tensor->quantization())
        count(q->scale(), q->zero_point(), q->min(), q->max());
    }
  }
}

const circle::Model& verified_root(const Bytes& file) {
  flatbuffers::Verifier verifier = flat::verifier_of(file);
  require(verifier.VerifyBuffer<circle::Model>(nullptr), "the file is truncated or corrupt");
  require_bounded(*circle::GetModel(file.data()), file.size());
  return *circle::GetModel(file.data());
}

/// Old files set only the 8-bit field, a few only the other, and circle's own codes are negative.
circle::BuiltinOperator code_of(const circle::OperatorCode& code) {
  const auto narrow = static_cast<circle::BuiltinOperator>(code.deprecated_builtin_code());
  return code.deprecated_builtin_code() < 0 ? narrow : std::max(narrow, code.builtin_code());
}

/// The parts of a file that all its subgraphs share.
struct SharedTables {
  explicit SharedTables(const Bytes& bytes)
      : file(bytes),
        format(model_format(bytes)),
        root(verified_root(bytes)),
        codes(flat::tables(root.operator_codes())),
        subgraphs(flat::tables(root.subgraphs())) {
    require(format != ModelFormat::kTflite || root.version() == kTfliteVersion,
            "TFLite schema version ", root.version(), " is not supported");
    for (const circle::Buffer* buffer : flat::tables(root.buffers())) {
      buffers.push_back(read_payload(file, buffer->data(), buffer->offset(), buffer->size()));
    }
    if (buffers.empty()) buffers.emplace_back();
  }

  const Bytes& file;
  ModelFormat format;
  const circle::Model& root;
  std::vector<const circle::OperatorCode*> codes;
  std::vector<const circle::SubGraph*> subgraphs;
  std::vector<Bytes> buffers;
};

void attach_elements(ValueInfo& value, Bytes& buffer) {
  if (buffer.empty()) return;
  require(!value.is_variable, "it is a variable, yet it has constant elements");
  const auto alignment = std::clamp<size_t>(element_size(value.type.dtype), 1, sizeof(double));
  buffer = aligned(std::move(buffer), alignment);
  value.data = buffer;
}

std::vector<ValueInfo> read_tensors(SharedTables& shared, const circle::SubGraph& subgraph) {
  std::vector<ValueInfo> values;
  for (const circle::Tensor* tensor : flat::tables(subgraph.tensors())) {
    with_context("tensor '" + flat::text(tensor->name()) + "'", [&] {
      ValueInfo& value = values.emplace_back(read_tensor(*tensor, shared.format, shared.file));
      attach_elements(value, item(shared.buffers, tensor->buffer(), "buffer"));
      if ((value.data || value.is_variable) && !value.type.shape.has_rank()) value.type.shape = {};
      verify(value.type);
      if (value.data && value.type.dtype == DType::kString) {
        require(!value.sparsity, "strings cannot be sparse");
        value.data = decode_strings(*value.data, value.type.shape);
      }
    });
  }
  return values;
}

Bytes custom_options(const SharedTables& shared, const circle::Operator& table) {
  return read_payload(shared.file, table.custom_options(), table.large_custom_options_offset(),
                      table.large_custom_options_size());
}

Operator read_operator(const SharedTables& shared, const circle::Operator& table,
                       const circle::OperatorCode& code) {
  const bool second = table.builtin_options_2_type() != circle::BuiltinOptions2::NONE;
  const OptionsTag tag = {second, second ? static_cast<uint8_t>(table.builtin_options_2_type())
                                         : static_cast<uint8_t>(table.builtin_options_type())};
  const std::string_view table_name = tag.number != 0 ? options_table_name(tag) : "";
  const auto* options =
      static_cast<const flat::Table*>(second ? table.builtin_options_2() : table.builtin_options());
  const auto attributes = [&](std::string_view name) {
    if (name.empty()) return Attributes();
    return read_options(name, name == table_name ? options : nullptr, shared.format,
                        std::ssize(shared.subgraphs));
  };

  const circle::BuiltinOperator builtin = code_of(code);
  std::string name = circle::EnumNameBuiltinOperator(builtin);
  if (const OpDef* def = find_operator(name)) return def->create(attributes(def->options));
  if (builtin == circle::BuiltinOperator::CUSTOM) {
    name = flat::text(code.custom_code());
    if (const OpDef* def = find_operator(name); def != nullptr && def->custom != Custom::kNo) {
      return with_context(
          name, [&] { return read_custom_operator(*def, custom_options(shared, table)); });
    }
  } else if (name.empty()) {
    name = concat("BUILTIN_", static_cast<int32_t>(builtin));
  }
  return Opaque{name, static_cast<int32_t>(builtin), std::string(table_name),
                attributes(table_name), custom_options(shared, table)};
}

class GraphReader {
 public:
  GraphReader(const SharedTables& shared, int index, std::vector<ValueInfo> tensors)
      : shared_(shared),
        subgraph_(*shared.subgraphs[index]),
        operators_(flat::tables(subgraph_.operators())),
        is_main_(index == 0),
        tensors_(std::move(tensors)),
        values_(tensors_.size()) {}

  Graph read() && {
    // TFLite has another field in this slot.
    require(shared_.format == ModelFormat::kTflite ||
                subgraph_.deprecated_data_format() == circle::DataFormat::CHANNELS_LAST,
            "the channels-first data format is not supported");
    graph_.name = flat::text(subgraph_.name());
    add_values();
    for (const int32_t index : flat::values(subgraph_.inputs())) add_input(value(index));
    for (size_t i = 0; i < operators_.size(); ++i) {
      with_context(concat("operator ", i), [&] { add_node(*operators_[i]); });
    }
    for (const int32_t index : flat::values(subgraph_.outputs())) graph_.add_output(value(index));
    mark_empty_constants();
    infer_all_shapes();
    return std::move(graph_);
  }

 private:
  Value* value(int32_t index) {
    Value*& found = item(values_, index, "tensor");
    if (found == nullptr) found = graph_.add_value(tensors_[index]);
    return found;
  }

  /// In the file's order. Intermediates belong to their operators instead.
  void add_values() {
    std::unordered_set<int32_t> intermediates;
    for (const circle::Operator* table : operators_) {
      for (const int32_t index : flat::values(table->intermediates())) intermediates.insert(index);
    }
    for (int32_t index = 0; index < std::ssize(tensors_); ++index) {
      if (!intermediates.contains(index)) value(index);
    }
  }

  /// Writers from before `has_rank` store a scalar and an unknown rank alike.
  bool tells_ranks() const {
    return std::ranges::any_of(flat::tables(subgraph_.tensors()), [](const circle::Tensor* tensor) {
      return flat::slots(*tensor).CheckField(circle::Tensor::VT_HAS_RANK);
    });
  }

  void add_input(Value* input) {
    input->data.reset();  // The caller's elements count, so no pass may fold these.
    if (is_main_ && !input->shape().has_rank() && !tells_ranks()) input->type.shape = {};
    graph_.add_input(input);
  }

  void add_node(const circle::Operator& table) {
    std::vector<Value*> inputs, outputs;
    for (const int32_t index : flat::values(table.inputs())) {
      inputs.push_back(index == kOmitted ? nullptr : value(index));
    }
    for (const int32_t index : flat::values(table.outputs())) outputs.push_back(value(index));
    const circle::OperatorCode& code = *item(shared_.codes, table.opcode_index(), "operator code");
    Node& node = *graph_.add_node(read_operator(shared_, table, code), inputs, outputs);
    NodeEncoding& encoding = node.encoding;
    if (node.op.def().custom != Custom::kNo)
      encoding.custom_options = custom_options(shared_, table);
    encoding.version = code.version();
    for (const int32_t index : flat::values(table.intermediates())) {
      encoding.intermediates.push_back(item(tensors_, index, "tensor"));
    }
    const std::vector<uint8_t> mutating = flat::values(table.mutating_variable_inputs());
    encoding.mutating_variable_inputs.assign(mutating.begin(), mutating.end());
  }

  /// Their buffers are as empty as those of the tensors that operators write.
  void mark_empty_constants() {
    for (Value* value : graph_.value_list()) {
      if (value->producer() || value->is_variable || value->data) continue;
      if (!value->shape().is_static() || value->type.elements() != 0) continue;
      if (std::ranges::count(graph_.inputs(), value) == 0) value->data = Bytes();
    }
  }

  /// Old writers record an unknown size as 1 on every tensor but the inputs.
  void infer_all_shapes() {
    const auto is_static = [](const Value* input) { return input->shape().is_static(); };
    if (!std::ranges::all_of(graph_.inputs(), is_static) && !tells_ranks()) {
      for (const Node& node : graph_.nodes()) {
        for (Value* output : node.outputs()) {
          if (!node.as<Opaque>() && is_static(output)) output->type.shape = Shape::unranked();
        }
      }
    }
    infer_shapes(graph_);
  }

  const SharedTables& shared_;
  const circle::SubGraph& subgraph_;
  std::vector<const circle::Operator*> operators_;
  bool is_main_;
  std::vector<ValueInfo> tensors_;
  std::vector<Value*> values_;
  Graph graph_;
};

std::vector<Signature::Port> read_ports(const flat::Vector<flat::Offset<circle::TensorMap>>* maps,
                                        const std::vector<int32_t>& tensors) {
  std::vector<Signature::Port> ports;
  for (const circle::TensorMap* map : flat::tables(maps)) {
    const auto found = std::ranges::find(tensors, int64_t{map->tensor_index()});
    require(found != tensors.end(), "'", flat::text(map->name()), "' is tensor ",
            map->tensor_index(), ", which is not a port of its subgraph");
    ports.push_back({flat::text(map->name()), static_cast<int>(found - tensors.begin())});
  }
  return ports;
}

Signature read_signature(const SharedTables& shared, const circle::SignatureDef& table) {
  const std::string key = flat::text(table.signature_key());
  return with_context("signature '" + key + "'", [&] {
    const circle::SubGraph& subgraph = *item(shared.subgraphs, table.subgraph_index(), "subgraph");
    return Signature{key, static_cast<int>(table.subgraph_index()),
                     read_ports(table.inputs(), flat::values(subgraph.inputs())),
                     read_ports(table.outputs(), flat::values(subgraph.outputs()))};
  });
}

/// The entries of the older, nameless list come last, with empty names.
std::vector<Metadata> read_metadata(const SharedTables& shared) {
  std::vector<Metadata> entries;
  for (const circle::Metadata* entry : flat::tables(shared.root.metadata())) {
    entries.push_back(
        {flat::text(entry->name()), item(shared.buffers, entry->buffer(), "metadata buffer")});
  }
  for (const int32_t index : flat::values(shared.root.metadata_buffer())) {
    entries.push_back({"", item(shared.buffers, index, "metadata buffer")});
  }
  return entries;
}

template <class Body>
auto in_subgraph(size_t index, const Body& body) {
  return index == 0 ? body() : with_context(concat("subgraph ", index), body);
}

}  // namespace

Model read_model(const Bytes& file) {
  SharedTables shared(file);
  require(!shared.subgraphs.empty(), "the model has no graph");
  std::vector<std::vector<ValueInfo>> tensors(shared.subgraphs.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = in_subgraph(i, [&] { return read_tensors(shared, *shared.subgraphs[i]); });
  }

  Model model{.description = flat::text(shared.root.description())};
  for (Metadata& entry : read_metadata(shared)) {
    if (entry.name == kSymbolsEntry) {
      restore_symbols(entry.data, tensors);
    } else {
      model.metadata.push_back(std::move(entry));
    }
  }
  for (int i = 0; i < std::ssize(tensors); ++i) {
    model.graphs.push_back(
        in_subgraph(i, [&] { return GraphReader(shared, i, std::move(tensors[i])).read(); }));
  }
  restore_origins(model);
  verify_calls(model);
  widen_across_calls(model);
  for (const circle::SignatureDef* table : flat::tables(shared.root.signature_defs())) {
    model.signatures.push_back(read_signature(shared, *table));
  }
  return model;
}

}  // namespace oned
