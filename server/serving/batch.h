#pragma once

#include "server/serving/request.h"

namespace oned {

/// Buffers that outlast a run, since fresh ones cost a page fault for each page.
using Staging = std::vector<Buffer>;

struct BatchResult {
  /// By request.
  std::vector<std::optional<Refusal>> failures;
  RunTimes times;
};

/// Whether the requests' inputs differ only in their rows.
bool can_join(const Request& one, const Request& other);

/// Runs the requests as one, and delivers each its rows. If that fails, each runs alone, so that
/// none fails through another's data. A request of a sequence comes alone.
BatchResult run_batch(std::span<const RequestPtr> requests, const ServedDescription& description,
                      const std::shared_ptr<ModelHost>& host, Duty duty, Staging& staging);

}  // namespace oned
