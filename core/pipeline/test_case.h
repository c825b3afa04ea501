#pragma once

// An nnpackage's own test case: one set of inputs, and the outputs to expect of them.

#include "core/pipeline/entry_point.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step.h"

namespace oned {

void write_test_case(const std::filesystem::path& package, std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs);
/// Does nothing if `model` is no package with a test case.
void copy_test_case(const InputFile& model, const std::filesystem::path& package);

class TestCase {
 public:
  /// Fails if `package` has none, or its inputs do not fit.
  TestCase(const InputFile& package, const EntryPoint& entry, double tolerance);

  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// Compares the elements as they are stored, so a quantized output's error is in steps.
  void compare(std::span<const TensorView> outputs);

  Json json() const;
  std::string text() const;
  void fail_unless_passed() const;

 private:
  struct Result {
    std::string output;
    double max_error;
    /// Empty if it passed.
    std::string fault;
  };

  const Graph& graph_;
  double tolerance_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
  std::vector<Result> results_;
};

}  // namespace oned
