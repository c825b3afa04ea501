#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "client/nnapi/network.h"

namespace oned::nnapi {

/// A finished network, ready to run on any thread.
class Compiled {
 public:
  using Receiver = std::function<void(std::span<const TensorView> outputs)>;

  /// It follows the runtime's settings in the environment. Fails if the network cannot run.
  Compiled(std::shared_ptr<const Network> network, bool allows_float16);
  ~Compiled();

  const Network& network() const { return *network_; }
  void run(const std::set<size_t>& omitted, std::span<const TensorView> inputs,
           const Receiver& receive);

 private:
  struct Variant;
  Variant& variant_for(const std::set<size_t>& omitted);

  const std::shared_ptr<const Network> network_;
  const bool allows_float16_;
  std::mutex mutex_;
  /// By the inputs that are omitted.
  std::map<std::set<size_t>, std::unique_ptr<Variant>> variants_;
};

/// One run's buffers. Each method fails as bad input.
class Execution {
 public:
  /// A caller's memory, and what keeps it mapped. No data stands for an omitted operand.
  struct Place {
    std::shared_ptr<void> owner;
    std::span<std::byte> bytes;
  };

  explicit Execution(std::shared_ptr<Compiled> compiled);

  /// `type` may be null.
  void set_input(int32_t index, const ANeuralNetworksOperandType* type, Place place);
  void set_output(int32_t index, const ANeuralNetworksOperandType* type, Place place);
  void require_complete() const;
  /// Returns whether all outputs had room.
  bool run();

  struct Output {
    Place place;
    Dims dims;
    bool has_room = true;
  };
  const Output& output(int32_t index) const;

 private:
  const std::shared_ptr<Compiled> compiled_;
  std::vector<std::optional<Tensor>> inputs_;
  std::set<size_t> omitted_;
  std::vector<std::optional<Output>> outputs_;
};

}  // namespace oned::nnapi
