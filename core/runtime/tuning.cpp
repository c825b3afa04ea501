#include "core/runtime/tuning.h"

#include "core/runtime/operator_key.h"
#include "core/runtime/task.h"

namespace oned {

TuningKey tuning_key(const Task& task) {
  std::string text = task.backend;
  for (const Node* node : task.claim.nodes) text += key_of(*node).form;
  for (const auto& kernel : task.variants)
    text += concat(kernel->name(), ' ', kernel->tiles(), ' ', kernel->scratch_bytes());
  return static_cast<TuningKey>(std::hash<std::string>()(text));
}

size_t tuned_variant(const Task& task, const Tuning& tuning) {
  // A device's backend remembers for itself, and puts the winner first.
  if (tuning.empty() || task.variants.size() < 2 || task.device != nullptr) return 0;
  const auto found = tuning.find(tuning_key(task));
  return found != tuning.end() && found->second < task.variants.size() ? found->second : 0;
}

}  // namespace oned
