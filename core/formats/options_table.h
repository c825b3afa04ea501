#pragma once

// Operators' options tables, bound to Attributes by field name through the schema's reflection.

#include <optional>
#include <string_view>

#include "core/formats/flat.h"
#include "core/formats/model_format.h"
#include "core/ir/attributes.h"

namespace oned {

/// Which table an operator's options are. The tags ran out, so the schema has two unions of them.
struct OptionsTag {
  bool in_second_union = false;
  uint8_t number = 0;
};

/// The table's name. Fails if the schema lacks it.
std::string_view options_table_name(OptionsTag tag);
OptionsTag options_tag(std::string_view table_name);

/// Every scalar field, and the strings and vectors that are present. A null `table` has defaults.
/// Fails on a reference to a subgraph past `subgraphs`.
Attributes read_options(std::string_view table_name, const flat::Table* table, ModelFormat format,
                        int64_t subgraphs);

/// Fails on an attribute that the table has no field for, or that does not fit its field.
flat::Offset<void> write_options(flat::Builder& builder, std::string_view table_name,
                                 const Attributes& attributes);

/// By the name in the schema's BuiltinOperator.
std::optional<int32_t> builtin_code(std::string_view name);

}  // namespace oned
