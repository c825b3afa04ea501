#pragma once

#include <map>

#include "core/ir/model.h"
#include "core/runtime/exec_time.h"
#include "core/runtime/heft.h"
#include "core/runtime/placer.h"

namespace oned {

/// A model's operators by number: those of the main subgraph, as in ONE, and then the others'.
std::vector<const Node*> numbered_operators(const Model& model);
std::map<const Node*, size_t> operator_numbers(const Model& model);

/// Follows the user's word, or a stored plan.
struct RulePlacer : Placer {
  Placement place(const PlacementRequest& request) const override;

  /// The names that `by_kind` may give an operator of the schema, the most specific first.
  static std::vector<std::string> kinds_of(std::string_view schema_name);

  /// For the model's operators. These go first.
  Placement by_operator;
  std::map<std::string, Choice> by_kind;
};

/// The times on record, as they apply to one job.
struct CostModel {
  ExecTimes times;
  /// The backend that stands for the host's memory in the records of copies.
  std::string host;
  /// What the times depend on besides the machine, such as the number of threads.
  std::string conditions;

  std::optional<double> operator_us(const std::string& backend, const OperatorKey& key) const {
    return times.microseconds(backend, key, conditions);
  }
  /// One of the two is the host. Without a record it is ONE's guess.
  double copy_us(const std::string& from, const std::string& to, int64_t bytes) const;
};

/// Schedules each segment by HEFT. An operator with no time on any candidate is left to the
/// default.
class HeftPlacer : public Placer {
 public:
  /// The candidates can run on this machine.
  HeftPlacer(CostModel costs, std::vector<std::string> candidates, HeftOptions options);

  Placement place(const PlacementRequest& request) const override;
  /// By backend: the segment's time in microseconds if that one runs all that it can.
  std::map<std::string, double> forecast(const PlacementRequest& request) const;

 private:
  struct Problem;
  Problem pose(const PlacementRequest& request) const;
  std::string explain(const Problem& problem, size_t job, int chosen) const;

  CostModel costs_;
  /// The host, then the other candidates.
  std::vector<std::string> backends_;
  bool host_is_candidate_;
  HeftOptions options_;
};

}  // namespace oned
