#pragma once

#include <future>

#include "client/nnfw/custom_backend.h"
#include "client/nnfw/prepared_model.h"
#include "core/base/standard_error_reporter.h"

namespace oned::nnfw {

/// As bits, so that a call can name those that allow it.
enum Phase : unsigned { kCreated = 1, kLoaded = 2, kPrepared = 4, kRunning = 8, kFinished = 16 };

}  // namespace oned::nnfw

/// Its methods throw, and the C API has checked that its phase allows them.
struct nnfw_session {
  using Port = oned::nnfw::Port;

  void load_file(const std::string& path);
  void load_buffer(std::span<const std::byte> bytes);
  void select_signature(const std::string& key);
  void prepare();
  void run();
  void start_run();
  void await_run();
  void quantize();

  Port& input(uint32_t index);
  Port& output(uint32_t index);
  oned::nnfw::Interface& interface() { return interfaces_.at(graph_); }
  const oned::Graph& graph() const { return loaded_.model.graphs[graph_]; }
  /// The one that is in force, or empty.
  std::string setting(const std::string& key) const;

  oned::nnfw::Phase phase = oned::nnfw::kCreated;
  /// These beat the environment's, which beat the package's.
  std::map<std::string, std::string> settings;
  oned::nnfw::CustomOperators custom_operators;
  bool may_profile = false;
  bool keeps_outputs = false;
  oned::nnfw::RunExtras extras;
  std::string quantization_scheme;
  std::string quantized_path;

 private:
  using Outputs = std::span<const oned::TensorView>;

  void adopt(std::string name, oned::LoadedModel model);
  bool is_on(const std::string& key) const;
  std::filesystem::path workspace() const;
  void compile();
  void gather_inputs();
  void deliver(Outputs outputs);

  oned::StandardErrorReporter reporter_{"nnfw"};
  std::string name_;
  oned::LoadedModel loaded_;
  /// The package's, of which `loaded_` has those that the runtime applies.
  std::map<std::string, std::string> package_settings_;
  std::string signature_;
  int graph_ = 0;
  oned::nnfw::Interfaces interfaces_;
  std::unique_ptr<oned::nnfw::PreparedModel> prepared_;
  /// With their own types, since the caller may change a port's while they run.
  std::vector<oned::TensorType> input_types_;
  std::vector<oned::TensorView> inputs_;
  /// Last, so that a run ends before the rest goes.
  std::future<Outputs> running_;
};
