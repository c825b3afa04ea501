#pragma once

#include <gtest/gtest.h>

#include "backends/builtin.h"
#include "core/pipeline/step.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/models.h"

namespace oned {

/// Runs steps as a worker does: the user's files are /home/user/NAME, but lie somewhere else.
class StepTest : public testing::Test, private Reporter {
 protected:
  using Inputs = decltype(Step::inputs);

  InputFile file(const std::string& name, const Bytes& bytes);
  InputFile model_file(const Model& model, const std::string& name = "net.circle");
  InputFile tensor_file(const std::string& name, const Tensor& tensor,
                        const std::string& label = "");

  /// Returns the folder of its outputs.
  std::filesystem::path run(const std::string& command, const Inputs& inputs, Options options = {});
  /// For FailsWith().
  auto running(const std::string& command, const Inputs& inputs, const Options& options = {}) {
    return [=, this] { run(command, inputs, options); };
  }

  /// What the next steps are given.
  Backends backends_ = builtin_backends();
  std::map<std::string, std::string> environment_;
  StepHost* host_ = nullptr;

  /// Of the last step.
  std::string printed_;
  std::vector<std::string> warnings_;

 private:
  void log(Severity severity, std::string_view line) override;
  void print(std::string_view text) override { printed_ += text; }
  std::filesystem::path fresh_path() { return folder_ / std::to_string(entries_++); }

  TemporaryFolder folder_;
  int entries_ = 0;
};

}  // namespace oned
