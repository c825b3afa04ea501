#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "core/base/team.h"
#include "core/runtime/program.h"
#include "core/runtime/workspace.h"

namespace oned {

class Executor;

/// Lets profilers and observers into a run. Either function may be empty.
struct Watcher {
  /// Must run all the executor's tasks.
  std::function<void(Executor&)> run_segment;
  /// Sees the model's values that no segment computes: inputs, constants that the routine folded,
  /// and the results of calls.
  std::function<void(const Value&, const TensorView&)> see;
};

/// Goes from segment to segment for one session, and runs the control flow between them.
class Interpreter {
 public:
  Interpreter(const Program& program, Team& team);
  ~Interpreter();

  Workspace& workspace() const { return *workspace_; }
  /// Makes a subgraph the one that run() enters.
  void select(int graph);

  /// The results last until the next run. They may lie in the inputs.
  std::span<const Binding> run(std::span<const Binding> inputs, const Watcher& watcher);

 private:
  struct Frame;
  struct Call;

  void run(Frame& frame);
  void bind_variables(Frame& frame);
  const Plan& run_segment(Frame& frame, Stage& stage);
  std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> plan) const;
  void run_call(Frame& frame, const Node& node);
  Frame& invoke(Call& call, int which, const Frame& caller, std::span<const int> arguments);
  void run_branch(Frame& frame, Call& call);
  void run_loop(Frame& frame, Call& call);
  void read_variable(Frame& frame, Call& call);
  void show(const Frame& frame, const Value& value) const;

  const Program& program_;
  Team& team_;
  std::shared_ptr<Workspace> workspace_ = std::make_shared<Workspace>();
  std::map<int, std::unique_ptr<Frame>> entries_;
  Frame* entry_ = nullptr;
  const Watcher* watcher_ = nullptr;
  PlanKey key_;
  std::vector<Binding> results_;
};

}  // namespace oned
