#pragma once

#include "proto/oned/v1/client_files.pb.h"
#include "proto/oned/v1/queue.pb.h"

namespace oned {

/// What `onecc wait` has learned of a job that has ended.
struct JobReport {
  v1::Job job;
  std::string log;
  v1::Baseline::Figures figures;
};

/// The size of the last model that it made, its last score, and its last latency.
v1::Baseline::Figures figures_of(const v1::JobNews& news);

std::string summary_table(const std::vector<JobReport>& reports);
std::string junit_text(const std::vector<JobReport>& reports, const std::string& suite);

}  // namespace oned
