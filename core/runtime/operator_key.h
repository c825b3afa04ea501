#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace oned {

class Node;

/// What the times of an operator are filed under.
struct OperatorKey {
  /// As ONE spells it, such as "Conv2D" or "Add".
  std::string name;
  /// Whether its first input is quantized uint8.
  bool is_quantized = false;
  /// The bytes of all its inputs and outputs.
  uint32_t size = 0;
  /// Its types and shapes, which tell it from other operators of that name and size.
  std::string form;
};

/// The node's shapes are static.
OperatorKey key_of(const Node& node);

/// What ONE's runtime calls an operator of the schema.
struct OneNames {
  /// In exec_time.json.
  std::string name;
  /// In OP_BACKEND_<Kind>. Some kinds are families, such as BinaryArithmetic.
  std::string kind;
};
OneNames one_names(std::string_view schema_name);

}  // namespace oned
