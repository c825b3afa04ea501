#pragma once

#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/partition/part_file.h"

namespace oned {

struct Part {
  std::string backend;
  Model model;
};

/// Cuts the main graph as ONE does: an operator joins the part before it if both have one backend,
/// and all that it reads is constant, comes from that part, or is a graph input and the backend the
/// default. Parts come in an order in which they can run, and connect by their ports' names. The
/// first also has the graph's ports that no operator touches. Fails if tensors lack names of their
/// own, or operators that share state would be torn apart.
std::vector<Part> partition(const Model& model, const Assignments& assignments);

/// The keys of `assignments` that match no operator.
std::vector<std::string> idle_keys(const Model& model, const Assignments& assignments);

}  // namespace oned
