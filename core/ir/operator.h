#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/ir/attributes.h"

namespace oned {

class Evaluation;
class Inference;
class Operator;

enum class OpKind {
  kComputes,
  /// Each output element depends on the (broadcast) input elements at its position alone.
  kElementwise,
  /// Output elements are copies of input 0's, and keep its quantization.
  kMovesData,
  /// The output is input 0's bytes under another shape.
  kReshapes,
  /// The outputs follow from the inputs' shapes, whatever their elements.
  kReadsShapes,
  /// Has state or effects, or may: it is never folded, merged or removed.
  kStateful,
};

/// How many inputs or outputs an operator takes. Inputs from `min` on are optional.
struct Arity {
  static constexpr int kMany = 1 << 30;
  constexpr Arity(int exactly) : min(exactly), max(exactly) {}
  constexpr Arity(int min, int max) : min(min), max(max) {}
  int min;
  int max;
};

/// How a custom operator's attributes are stored.
enum class Custom {
  kNo,
  /// A FlexBuffers map.
  kMap,
  /// Its fields in order, as 32-bit integers: a C struct.
  kWords,
};

struct OpInfo {
  /// As in the schema's BuiltinOperator, or a custom operator's code.
  std::string_view name;
  /// The schema's options table, if there is one.
  std::string_view options;
  Arity inputs = 1;
  Arity outputs = 1;
  OpKind kind = OpKind::kComputes;
  /// What the reference kernel takes as input `typed_input`. The shape rule checks the others.
  TypeSet types = kAnyType;
  int typed_input = 0;
  Custom custom = Custom::kNo;
};

/// All that the rest of the program knows of an operator. Made by define().
struct OpDef : OpInfo {
  Operator (*create)(const Attributes&);
  void (*collect)(const void* op, Fields&);
  /// The shape rule, for compiling and running alike. Given the elements of every input, it gives
  /// static shapes: that is how the runtime learns the shapes that depend on data.
  void (*infer)(const void* op, Inference&);
  /// The reference kernel.
  void (*eval)(const void* op, Evaluation&);
};

/// Any operator with its attributes: a plain struct with `static const OpDef def` and, if it has
/// attributes, `void fields(Fields&)`. Immutable and cheap to copy.
class Operator {
 public:
  template <class Op>
    requires requires { Op::def; }
  Operator(Op op) : def_(&Op::def), op_(std::make_shared<const Op>(std::move(op))) {}

  const OpDef& def() const { return *def_; }
  std::string_view name() const;
  Attributes attributes(Fields::Spelling spelling = Fields::Spelling::kNumbers) const;

  /// The attributes if this is an `Op`, else null.
  template <class Op>
  const Op* as() const {
    return def_ == &Op::def ? static_cast<const Op*>(op_.get()) : nullptr;
  }

  void infer(Inference& io) const { def_->infer(op_.get(), io); }
  void eval(Evaluation& io) const { def_->eval(op_.get(), io); }

 private:
  const OpDef* def_;
  std::shared_ptr<const void> op_;
};

template <class Op, void (*infer)(const Op&, Inference&), void (*eval)(const Op&, Evaluation&)>
constexpr OpDef define(OpInfo info) {
  constexpr auto kVisit = [](Op op, Fields fields) {
    if constexpr (requires { op.fields(fields); }) op.fields(fields);
    return op;
  };
  using Visit = decltype(kVisit);
  return {info, [](const Attributes& in) { return Operator(Visit{}(Op{}, Fields::assigning(in))); },
          [](const void* op, Fields& fields) { Visit{}(*static_cast<const Op*>(op), fields); },
          [](const void* op, Inference& io) { infer(*static_cast<const Op*>(op), io); },
          [](const void* op, Evaluation& io) { eval(*static_cast<const Op*>(op), io); }};
}

/// An operator that we have no definition for. It passes from file to file unchanged, its outputs
/// keep their declared types, and it cannot run.
struct Opaque {
  static const OpDef def;
  /// The builtin's name, or a custom operator's code.
  std::string name;
  int32_t builtin_code = 0;
  /// The name of its options table, or empty.
  std::string options_table;
  Attributes options;
  Bytes custom_options;
};

}  // namespace oned
