#pragma once

// Resource variables and hash tables. They live in the session's State, and all subgraphs reach
// them through handles, which are input 0.

#include "core/ir/operator.h"
#include "core/ir/state.h"

namespace oned {

/// The handle of the variable of this name.
struct VarHandle {
  static const OpDef def;
  std::string container;
  std::string shared_name;
  void fields(Fields& f) { f("container", container)("shared_name", shared_name); }
};

/// What was last assigned. If the output is declared with a static shape, it must have that one.
struct ReadVariable {
  static const OpDef def;
};

struct AssignVariable {
  static const OpDef def;
};

/// The handle of a table, which starts empty.
struct Hashtable {
  static const OpDef def;
  int32_t table_id = 0;
  DType key_dtype = DType::kFloat32;
  DType value_dtype = DType::kFloat32;
  void fields(Fields& f) {
    f("table_id", table_id)("key_dtype", key_dtype)("value_dtype", value_dtype);
  }
};

/// The value of each key in input 1, or the first element of input 2 if the table lacks it.
struct HashtableFind {
  static const OpDef def;
};

/// Fills a table with keys and values. Only its first import counts, and a key's first value.
struct HashtableImport {
  static const OpDef def;
};

struct HashtableSize {
  static const OpDef def;
};

/// The variable that a READ_VARIABLE reads. Fails unless one of type `dtype` was assigned.
const State::Variable& assigned_variable(const State& state, int32_t handle, DType dtype);
/// Copies its elements to `out`, where later assignments do not reach them.
void copy_variable(const State::Variable& variable, State& state, std::byte* out);

}  // namespace oned
