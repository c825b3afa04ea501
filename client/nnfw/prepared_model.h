#pragma once

#include "client/nnfw/port.h"
#include "client/nnfw/recorded_ranges.h"
#include "core/pipeline/run_options.h"
#include "core/pipeline/time_store.h"

namespace oned::nnfw {

/// The ports of a subgraph that the caller runs.
struct Interface {
  explicit Interface(const Graph& graph);

  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// By subgraph.
using Interfaces = std::map<int, Interface>;

/// What a run leaves behind besides its outputs.
struct RunExtras {
  bool records_ranges = false;
  bool traces = false;
  bool records_times = false;
};

/// Where those go.
struct Outlets {
  std::filesystem::path folder = ".";
  /// Where a trace goes, if not into the folder.
  std::filesystem::path trace_file;
  bool draws_graph = false;
};

/// A model with its program, for the shapes and the inputs that its interfaces have.
class PreparedModel {
 public:
  struct Recipe {
    std::string name;
    /// The runtime's, by key.
    std::map<std::string, std::string> settings;
    Backends backends;
    Outlets workspace;
    bool may_record_times = false;
  };

  /// `signature` is the key of the subgraph to start with, or empty.
  PreparedModel(const LoadedModel& original, const Interfaces& interfaces,
                const std::string& signature, const Recipe& recipe, Reporter& reporter);

  /// False if an input has changed a size that was fixed, or has come or gone.
  bool suits(int graph, const Interface& interface) const;
  /// Gives the outputs the shapes that follow from the inputs'.
  void infer_outputs(int graph, Interface& interface) const;
  std::span<const TensorView> run(int graph, std::span<const TensorView> inputs, RunExtras extras);

 private:
  /// exec_time.json in the current folder, as in ONE.
  class LocalTimes : public StepHost {
   public:
    bool wait_to_run_alone() override { return true; }
    TimeFiles read_times() override { return seen_ = store_.read(); }
    std::optional<std::string> replace_times(const TimeFiles& files, OldTimes old) override;

   private:
    TimeStore store_{std::filesystem::current_path()};
    TimeFiles seen_;
  };

  const Outlets workspace_;
  Reporter& reporter_;
  LocalTimes times_;
  Step step_;
  /// By subgraph and place.
  std::set<std::pair<int, size_t>> omitted_;
  ModelToRun model_;
  std::optional<Session> session_;
  std::optional<RangeRecorder> recorder_;
};

}  // namespace oned::nnfw
