#include "core/ops/resources.h"

#include <cstring>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"

namespace oned {
namespace {

/// Early converters made handles of plain integers.
constexpr TypeSet kHandleTypes = {DType::kResource, DType::kInt32};

void require_handle(const Inference& io) {
  require(kHandleTypes.contains(io.type(0)) && !io.shape(0).elements().conflicts_with(1),
          "input 0 is ", io.input(0), ", not the handle of a resource");
}

void set_handle_output(Inference& io, const Shape& shape) {
  const TensorType& declared = io.declared(0);
  io.set_output(0, declared.dtype == DType::kInt32 ? DType::kInt32 : DType::kResource,
                declared.shape.elements().is(1) ? declared.shape : shape);
}

int32_t handle_of(const Evaluation& io) { return io.input(0).as<int32_t>()[0]; }

State::Table& table_of(const Evaluation& io) {
  const auto found = io.state().tables.find(handle_of(io));
  require(found != io.state().tables.end(), "there is no table ", handle_of(io));
  return found->second;
}

void require_table_types(const State::Table& table, const Evaluation& io) {
  require(io.input(1).dtype() == table.key_dtype && io.input(2).dtype() == table.value_dtype,
          "the table maps ", table.key_dtype, " to ", table.value_dtype, ", not ",
          io.input(1).dtype(), " to ", io.input(2).dtype());
}

/// As a table stores it.
std::string_view entry_at(const TensorView& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return tensor.as<std::string_view>()[index];
  const int64_t size = tensor.element_size();
  return {tensor.as<char>().data() + index * size, static_cast<size_t>(size)};
}

}  // namespace

const State::Variable& assigned_variable(const State& state, int32_t handle, DType dtype) {
  const auto found = state.variables.find(handle);
  require(found != state.variables.end(), "the variable is read before anything is assigned to it");
  require(found->second.dtype == dtype, "the variable holds ", found->second.dtype, ", not ",
          dtype);
  return found->second;
}

void copy_variable(const State::Variable& variable, State& state, std::byte* out) {
  std::ranges::copy(variable.bytes, out);
  auto* views = reinterpret_cast<std::string_view*>(out);
  for (const std::string& text : variable.strings) *views++ = state.new_text() = text;
}

static void infer(const VarHandle&, Inference& io) { set_handle_output(io, {}); }

static void eval(const VarHandle& op, Evaluation& io) {
  State& state = io.state();
  const auto [entry, is_new] =
      state.variable_handles[op.container].try_emplace(op.shared_name, state.handle_count);
  state.handle_count += is_new;
  io.output().as<int32_t>()[0] = entry->second;
}

constinit const OpDef VarHandle::def = define<VarHandle, infer, eval>(
    {.name = "VAR_HANDLE", .options = "VarHandleOptions", .inputs = 0, .kind = OpKind::kStateful});

static void infer(const ReadVariable&, Inference& io) {
  require_handle(io);
  const TensorType& output = io.declared(0);
  io.supported_if(kAnyType.contains(output.dtype), output.dtype, " output is not supported");
  io.set_output(0, output.dtype, output.shape);
}

static void eval(const ReadVariable&, Evaluation& io) {
  const MutableTensorView output = io.output();
  const State::Variable& variable = assigned_variable(io.state(), handle_of(io), output.dtype());
  require(variable.dims == output.dims(), "the variable has shape ", variable.dims,
          ", but is read as ", output.type().shape);
  copy_variable(variable, io.state(), output.bytes());
}

constinit const OpDef ReadVariable::def =
    define<ReadVariable, infer, eval>({.name = "READ_VARIABLE",
                                       .options = "ReadVariableOptions",
                                       .kind = OpKind::kStateful,
                                       .types = kHandleTypes});

static void infer(const AssignVariable&, Inference& io) { require_handle(io); }

static void eval(const AssignVariable&, Evaluation& io) {
  const TensorView value = io.input(1);
  State::Variable& variable = io.state().variables[handle_of(io)];
  variable.dtype = value.dtype();
  variable.dims = value.dims();
  if (value.dtype() == DType::kString) {
    const std::span<const std::string_view> strings = value.as<std::string_view>();
    variable.bytes.clear();
    variable.strings.assign(strings.begin(), strings.end());
  } else {
    variable.strings.clear();
    variable.bytes.assign(value.span().begin(), value.span().end());
  }
}

constinit const OpDef AssignVariable::def =
    define<AssignVariable, infer, eval>({.name = "ASSIGN_VARIABLE",
                                         .options = "AssignVariableOptions",
                                         .inputs = 2,
                                         .outputs = 0,
                                         .kind = OpKind::kStateful,
                                         .types = kAnyType,
                                         .typed_input = 1});

static void infer(const Hashtable&, Inference& io) { set_handle_output(io, {1}); }

static void eval(const Hashtable& op, Evaluation& io) {
  io.state().tables.try_emplace(op.table_id, State::Table{op.key_dtype, op.value_dtype});
  io.output().as<int32_t>()[0] = op.table_id;
}

constinit const OpDef Hashtable::def = define<Hashtable, infer, eval>(
    {.name = "HASHTABLE", .options = "HashtableOptions", .inputs = 0, .kind = OpKind::kStateful});

constexpr TypeSet kKeyTypes = kIndexTypes | TypeSet{DType::kString};

static void infer(const HashtableFind&, Inference& io) {
  require_handle(io);
  require(!io.shape(2).elements().is(0), "there is no default value");
  io.supports_types(2, kAnyType);
  io.set_output(0, io.type(2), io.shape(1));
}

static void eval(const HashtableFind&, Evaluation& io) {
  const State::Table& table = table_of(io);
  require_table_types(table, io);
  require(table.is_imported, "the table is read before it is imported");
  const TensorView keys = io.input(1);
  const MutableTensorView output = io.output();
  for (int64_t i = 0, count = keys.elements(); i < count; ++i) {
    const auto found = table.entries.find(entry_at(keys, i));
    const std::string_view value =
        found != table.entries.end() ? found->second : entry_at(io.input(2), 0);
    if (output.dtype() == DType::kString) {
      output.as<std::string_view>()[i] = value;
    } else {
      std::memcpy(output.bytes() + i * value.size(), value.data(), value.size());
    }
  }
}

constinit const OpDef HashtableFind::def =
    define<HashtableFind, infer, eval>({.name = "HASHTABLE_FIND",
                                        .options = "HashtableFindOptions",
                                        .inputs = 3,
                                        .kind = OpKind::kStateful,
                                        .types = kKeyTypes,
                                        .typed_input = 1});

static void infer(const HashtableImport&, Inference& io) {
  require_handle(io);
  require(!io.shape(1).conflicts_with(io.shape(2)), "keys ", io.shape(1), " and values ",
          io.shape(2), " differ in shape");
  io.supports_types(2, kAnyType);
}

static void eval(const HashtableImport&, Evaluation& io) {
  State::Table& table = table_of(io);
  require_table_types(table, io);
  if (table.is_imported) return;
  for (int64_t i = 0, count = io.input(1).elements(); i < count; ++i) {
    table.entries.emplace(entry_at(io.input(1), i), entry_at(io.input(2), i));
  }
  table.is_imported = true;
}

constinit const OpDef HashtableImport::def =
    define<HashtableImport, infer, eval>({.name = "HASHTABLE_IMPORT",
                                          .options = "HashtableImportOptions",
                                          .inputs = 3,
                                          .outputs = 0,
                                          .kind = OpKind::kStateful,
                                          .types = kKeyTypes,
                                          .typed_input = 1});

static void infer(const HashtableSize&, Inference& io) {
  require_handle(io);
  io.set_output(0, DType::kInt64, {1});
}

static void eval(const HashtableSize&, Evaluation& io) {
  io.output().as<int64_t>()[0] = std::ssize(table_of(io).entries);
}

constinit const OpDef HashtableSize::def =
    define<HashtableSize, infer, eval>({.name = "HASHTABLE_SIZE",
                                        .options = "HashtableSizeOptions",
                                        .kind = OpKind::kStateful,
                                        .types = kHandleTypes});

}  // namespace oned
