#include "core/import/tensorflow/state.h"

#include "core/import/tensorflow/call.h"
#include "core/ir/builder.h"
#include "core/ops/registry.h"

// What does not follow from the inputs: constants, variables, tables and random numbers.

namespace oned::tensorflow {
namespace {

Value* widened(Emitter& e, const Tensor& tensor) {
  return e.cast(e.constant(tensor), working_type(tensor.type.dtype));
}

Results constant(Call& c, Emitter& e) {
  require(c.attribute("value").tensor != nullptr, "attribute value is missing");
  return widened(e, c.attribute("value").tensor());
}

Results unfed(Call& c, Emitter& e) {
  require(is_training_switch(c.node), "it is not among the inputs; add it to --input_arrays");
  c.attribute("shape");
  c.import.warnings.insert("'" + c.node.name +
                           "' is taken for a training switch, and is set to false; list it in "
                           "--input_arrays to keep it");
  return e.scalar(0, DType::kBool);
}

Results with_shape(Call& c, Emitter& e) {
  const Shape shape = c.shape("shape");
  if (!shape.has_rank() || c.in()->shape().has_rank()) return c.in();
  return known_as(e, e.with_rank(c.in(), shape.rank()), shape);
}

void emit_effect(Emitter& e, std::string_view op, const Values& inputs,
                 const Attributes& attributes = {}) {
  Builder(e.graph()).add_node(find_operator(op)->create(attributes), inputs, {});
}

Results resource(Call& c, Emitter&) {
  // Those who use it look at them.
  for (const char* name : {"shape", "key_dtype", "value_dtype"}) c.attribute(name);
  Object object;
  object.resource = &c.node;
  return object;
}

const SourceNode& resource_of(const Call& c, bool is_table) {
  const SourceNode* node = c.object(0).resource;
  require(node && (node->type == "HashTableV2") == is_table, "input 0 is not a ",
          is_table ? "table" : "variable; a frozen graph cannot change one");
  return *node;
}

Value* variable_handle(Emitter& e, const std::string& name) {
  return emit_typed(e, "VAR_HANDLE", {}, {{"shared_name", name}}, {DType::kResource})[0];
}

/// Freezing may have put a constant in the variable's place.
Term variable_value(Call& c, Emitter& e) {
  if (c.object(0).is_tensor()) return {e, c.in()};
  const SourceNode& variable = resource_of(c, false);
  Value* stored = widened(e, c.import.read_variable(variable.name));
  const Shape declared = Call(c.import, c.nodes, variable, {}).shape("shape");
  require(!declared.conflicts_with(stored->shape()), "the variable '", variable.name,
          "' has shape ", declared, ", but the checkpoint has ", stored->shape(),
          "; both must come from one save");
  if (!c.import.assigned.contains(variable.name)) return {e, stored};
  return {e, e.emit_many("READ_VARIABLE", {variable_handle(e, variable.name)}, {},
                         {{stored->dtype(), declared}})[0]};
}

Results read(Call& c, Emitter& e) { return variable_value(c, e); }

Results old_variable(Call& c, Emitter& e) {
  Call reader(c.import, c.nodes, c.node, resource(c, e));
  return variable_value(reader, e);
}

Results gather(Call& c, Emitter& e) {
  const int64_t shared = c.integer("batch_dims", 0);
  return variable_value(c, e).with("GATHER", c.in(1), {{"axis", shared}, {"batch_dims", shared}});
}

Results gather_nd(Call& c, Emitter& e) { return variable_value(c, e).with("GATHER_ND", c.in(1)); }

Results variable_shape(Call& c, Emitter& e) {
  return variable_value(c, e).sizes().as(c.dtype("out_type", DType::kInt32));
}

Results assign(Call& c, Emitter& e) {
  const std::string& name = resource_of(c, false).name;
  c.import.assigned.insert(name);
  Value* value = c.target.empty() ? c.in(1) : variable_value(c, e).with(c.target, c.in(1));
  emit_effect(e, "ASSIGN_VARIABLE", {variable_handle(e, name), value});
  return Objects();
}

Value* table_handle(Call& c, Emitter& e) {
  Call table(c.import, c.nodes, resource_of(c, true), {});
  // Two nodes with one shared name are one table.
  const std::string shared = table.text("shared_name", "");
  const int number =
      c.import.tables.emplace(shared.empty() ? table.node.name : shared, c.import.tables.size())
          .first->second;
  const Attributes attributes = {{"table_id", number},
                                 {"key_dtype", static_cast<int64_t>(table.dtype("key_dtype"))},
                                 {"value_dtype", static_cast<int64_t>(table.dtype("value_dtype"))}};
  return emit_typed(e, "HASHTABLE", {}, attributes, {DType::kResource})[0];
}

Results fill_table(Call& c, Emitter& e) {
  emit_effect(e, "HASHTABLE_IMPORT", {table_handle(c, e), c.in(1), c.in(2)});
  return Objects();
}

Results look_up(Call& c, Emitter& e) {
  require(c.in(2)->shape().elements().is(1), "it needs one default value");
  return emit_typed(e, "HASHTABLE_FIND", {table_handle(c, e), c.in(1), c.in(2)}, {},
                    {c.in(2)->dtype()});
}

Results table_size(Call& c, Emitter& e) {
  return Term(e, emit_typed(e, "HASHTABLE_SIZE", {table_handle(c, e)}, {}, {DType::kInt64})[0])
      .scalar();
}

Results random_floats(Call& c, Emitter& e) {
  Value* sizes = narrowed(e, c.in());
  const Values made = emit_typed(e, c.target, {sizes}, {c.same("seed"), c.same("seed2")},
                                 {working_type(c.dtype("dtype"))});
  return known_as(e, made[0], listed_shape(e, sizes));
}

Results multinomial(Call& c, Emitter& e) {
  return emit_typed(e, "MULTINOMIAL", c.tensors(), {c.same("seed"), c.same("seed2")},
                    {c.dtype("output_dtype", DType::kInt64)});
}

constexpr Lowering kLowerings[] = {
    {"AssignAddVariableOp", assign, "ADD"},
    {"AssignSubVariableOp", assign, "SUB"},
    {"AssignVariableOp", assign},
    {"Const", constant},
    {"EnsureShape", with_shape, "", "not checked"},
    {"HashTableV2", resource, "", "integer or string keys"},
    {"InitializeTableV2", fill_table},
    {"LookupTableFindV2", look_up},
    {"LookupTableImportV2", fill_table},
    {"LookupTableSizeV2", table_size},
    {"Multinomial", multinomial},
    {"Placeholder", unfed},
    {"PlaceholderWithDefault", with_shape, "", "the default, unless `-I` lists it"},
    {"RandomStandardNormal", random_floats, "RANDOM_STANDARD_NORMAL"},
    {"RandomUniform", random_floats, "RANDOM_UNIFORM"},
    {"ReadVariableOp", read},
    {"ResourceGather", gather},
    {"ResourceGatherNd", gather_nd},
    {"VarHandleOp", resource},
    {"VariableShape", variable_shape},
    {"VariableV2", old_variable, "", "only read"},
};

}  // namespace

bool is_training_switch(const SourceNode& node) {
  constexpr int64_t kBool = 10;
  std::string name = node.name;
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter & 0xff));
  const std::vector<Shape>& shapes = node.attribute("shape").shapes;
  return node.attribute("dtype").integers == std::vector{kBool} &&
         (shapes.empty() || shapes[0].rank() == 0) &&
         (name.find("train") != std::string::npos || name.find("phase") != std::string::npos);
}

bool fills_table(const SourceNode& node) {
  return node.type.starts_with("InitializeTable") || node.type.starts_with("LookupTableImport");
}

void emit_initial_values(Import& import, Emitter& e) {
  for (const std::string& name : import.assigned)
    emit_effect(e, "ASSIGN_VARIABLE",
                {variable_handle(e, name), widened(e, import.read_variable(name))});
}

std::span<const Lowering> state_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
