#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace oned {

struct Task;

/// Names a task by its operators and its variants. So alike layers share their measurements, and a
/// choice is not applied to another list of variants, as for other threads or another release.
using TuningKey = uint32_t;
TuningKey tuning_key(const Task& task);

/// The fastest variant of some tasks, on one model of CPU. Any variant gives the right results.
using Tuning = std::map<TuningKey, size_t>;

/// The first, if the task was not measured.
size_t tuned_variant(const Task& task, const Tuning& tuning);

}  // namespace oned
