#pragma once

#include <set>

#include "core/import/tensorflow/object.h"
#include "core/ir/model.h"

namespace oned::tensorflow {

/// The stored value of the variable whose node has this name.
using VariableReader = std::function<Tensor(const std::string& name)>;

/// What all the graphs of one import share.
class Import {
 public:
  Import(const Source& source, VariableReader read_variable)
      : source(source), read_variable(std::move(read_variable)) {}

  const Source& source;
  const VariableReader read_variable;
  Model model;
  std::set<std::string> warnings;

  /// Whether control edges count. Without effects to put in order, they only lead to checks.
  bool follows_controls = false;
  /// The variables that are state. All others are constants.
  std::set<std::string> assigned;
  /// The numbers of the tables in use, by name.
  std::map<std::string, int> tables;

  /// Lowers the nodes that the routine's results and effects need.
  Objects run(Emitter& e, const SourceNodes& nodes, const Routine& routine,
              const Objects& arguments);

  /// Fails if the library lacks it.
  const SourceFunction& function(const std::string& name);
  /// Whether one of these nodes, or of the functions that they call, changes state.
  bool has_effects(const SourceNodes& nodes, const std::vector<int>& places) const;

  /// A failed object. `problem` may be empty, to join the failures among `causes`.
  Object failed(const std::string& problem, const std::string& node, const Objects& causes);
  /// Fails with the list of all that went wrong on the way to these results, or to an effect.
  void require_success(const Objects& results) const;

 private:
  struct Failure {
    std::string problem;
    std::string node;
    std::vector<int> causes;
  };

  Objects lower(Emitter& e, const SourceNodes& nodes, const SourceNode& node, Objects inputs);

  std::map<std::string, SourceFunction> functions_;
  std::vector<Failure> failures_;
  Objects failed_effects_;
  int depth_ = 0;
  int64_t nodes_lowered_ = 0;
};

/// 16-bit floats are computed on as float32.
DType working_type(DType type);

}  // namespace oned::tensorflow
