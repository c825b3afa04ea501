#pragma once

#include "core/import/common/emitter.h"
#include "core/import/tensorflow/source.h"

namespace oned::tensorflow {

/// How a tensor list or a tensor array lies in circle tensors.
struct ListForm {
  enum Layout {
    /// Nothing was written. The one part is the length, a vector of one.
    kBlank,
    /// The one part is the stack of the elements.
    kUniform,
    /// The elements are padded to one shape and stacked. A second part has a row of sizes for each.
    kRagged,
  };
  Layout layout = kBlank;
  DType dtype = DType::kFloat32;
  /// What the written elements have in common.
  Shape element;
  /// Whether a write past the end lengthens it.
  bool grows = false;
  /// What the graph promises of each element. It tells the sizes of a list that stays empty.
  Shape declared = Shape::unranked();
};

/// What an edge of a TensorFlow graph carries.
struct Object {
  Object() = default;
  Object(Value* tensor) : parts{tensor} {}
  Object(ListForm form, Values parts) : parts(std::move(parts)), list(std::move(form)) {}

  bool is_tensor() const { return !list && parts.size() == 1; }

  Values parts;
  std::optional<ListForm> list;
  /// The node that makes a variable or a table.
  const SourceNode* resource = nullptr;
  /// Why it could not be lowered, as a place in Import's failures. That is an error only if an
  /// output needs it.
  std::optional<int> failure;
};

using Objects = std::vector<Object>;

inline Objects objects_of(const Values& tensors) { return {tensors.begin(), tensors.end()}; }

/// Makes `form` hold `other` too. Returns whether it had to change.
bool widen(ListForm& form, const ListForm& other);
/// The parts of `list` in a form that holds its own.
Values parts_in_form(Emitter& e, const Object& list, const ListForm& form);

}  // namespace oned::tensorflow
