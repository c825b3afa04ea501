#include "core/formats/options_table.h"

#include <flatbuffers/reflection.h>

#include <functional>
#include <utility>

#include "proto/models/circle_bfbs_generated.h"

namespace oned {
namespace {

using reflection::BaseType;
using reflection::Field;

const reflection::Schema& schema() {
  using Embedded = circle::ModelBinarySchema;
  // Copied, because the embedded array is not aligned.
  static const Bytes bytes = Bytes::of(std::span(Embedded::data(), Embedded::size()));
  return *reflection::GetSchema(bytes.data());
}

std::string qualified(std::string_view name) { return concat("oned.circle.", name); }

const reflection::Enum& find_enum(std::string_view name) {
  return *schema().enums()->LookupByKey(qualified(name).c_str());
}

const reflection::Enum& options_union(bool second) {
  return find_enum(second ? "BuiltinOptions2" : "BuiltinOptions");
}

std::optional<int64_t> find_enumerator(const reflection::Enum& type, std::string_view name) {
  for (const reflection::EnumVal* enumerator : *type.values()) {
    if (enumerator->name()->string_view() == name) return enumerator->value();
  }
  return std::nullopt;
}

/// In the order of their slots.
std::vector<const Field*> fields_of(std::string_view table_name) {
  const reflection::Object* table = schema().objects()->LookupByKey(qualified(table_name).c_str());
  require(table != nullptr, "the schema has no table ", table_name);
  std::vector<const Field*> fields = flat::tables(table->fields());
  std::erase_if(fields, std::mem_fn(&Field::deprecated));
  std::ranges::sort(fields, {}, &Field::id);
  return fields;
}

/// Calls `body(T{})` with the type that holds such an integer on the wire.
template <class Body>
auto with_wire_integer(BaseType type, const Body& body) {
  switch (type) {
    case reflection::Bool:
    case reflection::UByte:
      return body(uint8_t{});
    case reflection::Byte:
      return body(int8_t{});
    case reflection::Int:
      return body(int32_t{});
    case reflection::UInt:
      return body(uint32_t{});
    default:
      assert(type == reflection::Long);
      return body(int64_t{});
  }
}

Attribute::Value read_scalar(const Field& field, const flat::Table* table, ModelFormat format) {
  const reflection::Type& type = *field.type();
  if (type.base_type() == reflection::Float) {
    return table != nullptr ? flatbuffers::GetFieldF<float>(*table, field)
                            : static_cast<float>(field.default_real());
  }
  const int64_t value =
      table != nullptr ? flatbuffers::GetAnyFieldI(*table, field) : field.default_integer();
  if (type.base_type() == reflection::Bool) return int64_t{value != 0};
  if (type.index() >= 0 && schema().enums()->Get(type.index()) == &find_enum("TensorType")) {
    return static_cast<int64_t>(dtype_in(format, value));
  }
  return value;
}

Attribute::Value read_sequence(const Field& field, const flat::Table& table) {
  if (field.type()->base_type() == reflection::String) {
    return flat::text(flatbuffers::GetFieldS(table, field));
  }
  if (field.type()->element() == reflection::Float) {
    return flat::values(flatbuffers::GetFieldV<float>(table, field));
  }
  return with_wire_integer(field.type()->element(), [&]<class T>(T) {
    const std::vector<T> values = flat::values(flatbuffers::GetFieldV<T>(table, field));
    return std::vector<int64_t>(values.begin(), values.end());
  });
}

void check_subgraph_indices(const Attribute& attribute, int64_t subgraphs) {
  const auto* one = std::get_if<int64_t>(&attribute.value);
  const auto indices = one ? std::vector{*one} : std::get<std::vector<int64_t>>(attribute.value);
  for (const int64_t index : indices) {
    require(0 <= index && index < subgraphs, attribute.name, " is ", index, ", but the model has ",
            subgraphs, " subgraphs");
  }
}

template <class T>
const T& value_of(const Attribute& attribute) {
  const T* value = std::get_if<T>(&attribute.value);
  require(value != nullptr, "attribute ", attribute.name, " has a value of the wrong kind");
  return *value;
}

template <class T>
T narrowed(const Attribute& attribute, int64_t value) {
  require(std::in_range<T>(value), "attribute ", attribute.name, " cannot hold ", value);
  return static_cast<T>(value);
}

flat::Offset<void> write_sequence(flat::Builder& builder, const Field& field,
                                  const Attribute& attribute) {
  if (field.type()->base_type() == reflection::String) {
    return builder.CreateString(value_of<std::string>(attribute)).Union();
  }
  if (field.type()->element() == reflection::Float) {
    return builder.CreateVector(value_of<std::vector<float>>(attribute)).Union();
  }
  return with_wire_integer(field.type()->element(), [&]<class T>(T) {
    std::vector<T> values;
    for (const int64_t value : value_of<std::vector<int64_t>>(attribute)) {
      values.push_back(narrowed<T>(attribute, value));
    }
    return builder.CreateVector(values).Union();
  });
}

void write_scalar(flat::Builder& builder, const Field& field, const Attribute& attribute) {
  if (field.type()->base_type() == reflection::Float) {
    return builder.AddElement(field.offset(), value_of<float>(attribute),
                              static_cast<float>(field.default_real()));
  }
  with_wire_integer(field.type()->base_type(), [&]<class T>(T) {
    builder.AddElement(field.offset(), narrowed<T>(attribute, value_of<int64_t>(attribute)),
                       static_cast<T>(field.default_integer()));
  });
}

bool is_scalar(const Field& field) { return flatbuffers::IsScalar(field.type()->base_type()); }

}  // namespace

std::string_view options_table_name(OptionsTag tag) {
  const auto* member =
      options_union(tag.in_second_union).values()->LookupByKey(int64_t{tag.number});
  require(member != nullptr, "its options, of type number ", +tag.number, ", are not supported");
  return member->name()->string_view();
}

OptionsTag options_tag(std::string_view table_name) {
  for (const bool second : {false, true}) {
    if (const auto number = find_enumerator(options_union(second), table_name)) {
      return {second, static_cast<uint8_t>(*number)};
    }
  }
  fail("the schema has no table ", table_name);
}

Attributes read_options(std::string_view table_name, const flat::Table* table, ModelFormat format,
                        int64_t subgraphs) {
  Attributes attributes;
  for (const Field* field : fields_of(table_name)) {
    if (is_scalar(*field)) {
      attributes.push_back({field->name()->str(), read_scalar(*field, table, format)});
    } else if (table != nullptr && table->CheckField(field->offset())) {
      attributes.push_back({field->name()->str(), read_sequence(*field, *table)});
    } else {
      continue;
    }
    if (field->attributes() && field->attributes()->LookupByKey("names_subgraph")) {
      check_subgraph_indices(attributes.back(), subgraphs);
    }
  }
  return attributes;
}

flat::Offset<void> write_options(flat::Builder& builder, std::string_view table_name,
                                 const Attributes& attributes) {
  struct Bound {
    const Field* field;
    const Attribute* attribute;
    flat::Offset<void> sequence;
  };
  const std::vector<const Field*> fields = fields_of(table_name);
  const auto name_of = [](const Field* field) { return field->name()->string_view(); };
  for (const Attribute& attribute : attributes) {
    require(std::ranges::find(fields, attribute.name, name_of) != fields.end(), table_name,
            " has no field ", attribute.name);
  }
  // A table's strings and vectors must be finished before it starts.
  std::vector<Bound> bound;
  for (const Field* field : fields) {
    const auto attribute = std::ranges::find(attributes, name_of(field), &Attribute::name);
    if (attribute == attributes.end()) continue;
    bound.push_back({field, &*attribute});
    if (!is_scalar(*field)) bound.back().sequence = write_sequence(builder, *field, *attribute);
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (const auto& [field, attribute, sequence] : bound) {
    if (is_scalar(*field)) {
      write_scalar(builder, *field, *attribute);
    } else {
      builder.AddOffset(field->offset(), sequence);
    }
  }
  return builder.EndTable(start);
}

std::optional<int32_t> builtin_code(std::string_view name) {
  return find_enumerator(find_enum("BuiltinOperator"), name);
}

}  // namespace oned
