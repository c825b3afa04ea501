#pragma once

#include "core/import/common/problems.h"
#include "core/import/onnx/call.h"
#include "core/ir/model.h"

namespace oned::onnx {

/// What all the graphs of one import share.
struct Import {
  int opset;
  Model model;
  bool has_halves = false;
  Problems problems;
};

/// The names of one ONNX graph, which goes into one circle graph.
class Scope {
 public:
  /// `outer` gives the names that this one lacks. Its values must be in the same circle graph.
  Scope(Import& import, Emitter& emitter, const Scope* outer = nullptr)
      : import(import), emitter_(emitter), outer_(outer) {}

  Import& import;

  /// Null stands for the result of a node that could not be lowered.
  void define(const std::string& name, Value* value) { values_[name] = value; }
  Value* find(const std::string& name) const;

  /// `value` in its working_type().
  Value* widened(Value* value);

  /// Lowers the nodes that `outputs` need, or notes why not, and returns those values.
  Values lower(const SourceGraph& source, const std::vector<std::string>& outputs);

 private:
  void lower(const SourceNode& node);

  Emitter& emitter_;
  const Scope* outer_;
  std::map<std::string, Value*> values_;
};

/// The names that a graph takes from the graphs around it.
std::set<std::string> free_names(const SourceGraph& graph);

std::vector<std::string> names_of(const std::vector<SourcePort>& ports);

/// 16-bit floats are computed on as float32.
DType working_type(DType type);

std::vector<Lowering> all_lowerings();

}  // namespace oned::onnx
