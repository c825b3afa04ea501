#pragma once

#include <optional>

#include "core/evaluate/probes.h"
#include "core/rewrite/driver.h"

namespace oned {

/// What apply_passes() did.
struct Build {
  const Model& original;
  std::span<const Pass> passes;
  std::span<const Rewrite> rewrites;
  const Model& result;

  /// The model after the first `count` rewrites, made anew.
  Model after(size_t count) const;
};

/// The first rewrite that broke a model.
struct Miscompile {
  std::string_view pass;
  /// Names the pass, the rewrite, the operator and the error.
  std::string description;
  /// A reproducer, as small as still shows the fault: the pass makes `after` of `before`, and the
  /// two differ on `probe`.
  Model before;
  Model after;
  Probe probe;
};

struct Verdict {
  std::optional<Miscompile> miscompile;
  /// Of any output, as Difference::relative.
  double largest_error = 0;
  /// Rewrites that are right, but whose rounding the rest of the model amplifies past the
  /// tolerance.
  std::vector<std::string> amplified;
};

struct VerifyOptions {
  /// For the result's main subgraph. Seeded data serves without them, and for other signatures.
  std::optional<std::vector<Tensor>> inputs;
  /// For Difference::relative.
  double tolerance = 1e-4;
};

/// Compares the outputs across each stretch of rewrites that should keep them, which are all but
/// those of altering passes, and bisects a stretch that does not. Fails if the model cannot run
/// even before them.
Verdict verify_build(const Build& build, const Runner& runner, const VerifyOptions& options = {});

}  // namespace oned
