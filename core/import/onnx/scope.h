#pragma once

#include "core/import/common/problems.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/importer.h"
#include "core/ir/model.h"

namespace oned::onnx {

/// What all the graphs of one import share.
struct Import {
  const ImportOptions& options;
  /// What 8-bit quantized tensors become, since circle's operators do not mix the two.
  DType byte_type;
  Model model;
  bool has_halves = false;
  Problems problems;
};

/// The names of one ONNX graph.
class Scope {
 public:
  struct Named {
    /// Null stands for the result of a node that could not be lowered.
    Value* value;
    /// What ONNX has where the value is float32.
    DType float_type = DType::kFloat32;
  };

  /// `outer` gives the names that this one lacks.
  Scope(Import& import, Emitter& emitter, const Scope* outer = nullptr)
      : import(import), emitter(emitter), outer_(outer) {}

  Import& import;
  Emitter& emitter;

  void define(const std::string& name, Named named) { values_.insert_or_assign(name, named); }
  Named find(const std::string& name) const;

  /// `value` in its working_type().
  Named widened(Value* value);

  /// Lowers the nodes that `outputs` need, or notes why not, and returns those values.
  Values lower(const SourceGraph& source, const std::vector<std::string>& outputs);

 private:
  void lower(const SourceNode& node);
  void name_values(const SourceNode& node, const Values& results, size_t count);

  const Scope* outer_;
  std::map<std::string, Named> values_;
};

/// Lowers the graph in one of the call's attributes into `e`. Fails if any of it cannot be.
Values lower_graph(Call& c, Emitter& e, const SourceGraph& source, const Values& arguments = {});

std::vector<std::string> names_of(const std::vector<SourcePort>& ports);

/// 16-bit floats are computed on as float32.
DType working_type(DType type);

std::vector<Lowering> all_lowerings();

}  // namespace oned::onnx
