#pragma once

#include "client/job_report.h"
#include "client/queries.h"

namespace oned {

/// The file of `onecc wait --baseline`, and the gates that follow from it.
class BaselineFile {
 public:
  /// Fails if it is damaged, or is absent and not to be written.
  explicit BaselineFile(const Query& query);

  /// Marks each job that has got worse as "regressed". Or takes their figures, and writes the file.
  void apply_to(std::vector<JobReport>& reports);

 private:
  std::vector<std::string> regressions(const JobReport& report) const;

  const Query& query_;
  const std::filesystem::path path_;
  v1::Baseline baseline_;
};

}  // namespace oned
