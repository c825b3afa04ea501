#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/runtime/weight_cache.h"

namespace oned {

class Device;
class State;
struct DeviceOperands;

/// The addresses of a claim's inputs (null if omitted) and outputs. Each is aligned to its element
/// type, and nothing past a tensor's end may be touched.
struct Operands {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  /// The session's resources, for a kernel of one tile.
  State* state = nullptr;
  /// In place of the addresses, for a backend with a device.
  const DeviceOperands* device = nullptr;

  template <class T>
  const T* input(size_t index = 0) const {
    return reinterpret_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* output(size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index]);
  }
  /// An input that is a variable tensor, to update in place.
  template <class T>
  T* variable(size_t index) const {
    return const_cast<T*>(input<T>(index));
  }
};

/// A task's work for fixed shapes, cut into tiles that may run in any order and on any thread.
/// It has no state and no threads, so sessions share it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// For profiles, such as "gemm_f32_avx2".
  virtual std::string name() const = 0;
  virtual int64_t tiles() const { return 1; }
  virtual size_t scratch_bytes() const { return 0; }
  /// `scratch` starts on a cache line and holds anything.
  virtual void run(const Operands& operands, int64_t tile, std::byte* scratch) const = 0;
  /// Tells a variant that tuning found it the fastest, for a backend that remembers.
  virtual void won() const {}
};

/// Kernels that give the same results. The first is the best guess; tuning times them all.
using Variants = std::vector<std::shared_ptr<const Kernel>>;

struct Preparation {
  int threads;
  WeightCache& weights;
};

/// A backend's offer to run one operator, or a few as one task.
struct Claim {
  /// In execution order. Each but the last has one output, which only the claim uses.
  std::vector<const Node*> nodes;
  /// What the kernel reads while running. It writes the last node's outputs.
  std::vector<const Value*> inputs;
  /// The inputs whose memory output 0 may take over, if they are as large.
  std::vector<int> overwritable;
  /// If it throws Error, the operators go to the next backend, with the message as the reason.
  std::function<Variants(const Preparation&)> prepare;
};

enum class Fusion { kAllowed, kForbidden };

/// What one job asks of its backends.
struct BackendOptions {
  /// Whether floats may be stored or computed in half precision.
  bool float16 = false;
  /// Whether layers may multiply their floats as bfloat16.
  bool bfloat16 = false;
  /// An existing folder for what is slow to make again, such as program binaries, or empty. Other
  /// processes use it at the same time, so write with AtomicFile. It may be emptied at any time.
  std::string cache_folder;
};

/// Making one must be cheap, since every job does: open a driver at its first use.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The types of an operator's `typed_input` for which it claims at least the usual forms.
  virtual TypeSet types_for(const OpDef& op) const { return op.types; }

  /// A claim that ends in `node`, or none. Shapes are static, some output has elements, and the
  /// reference kernel supports the node, or else this backend supplies it. The graph outlives the
  /// kernels.
  virtual std::optional<Claim> claim(const Node& node, Fusion fusion) const = 0;
  /// Why claim() gave none, for the user.
  virtual std::string why_not(const Node& /*node*/) const {
    return "it has no kernel for this operator in this form";
  }

  /// The form to use for a job. Null if the options change nothing. It opens no driver.
  virtual std::shared_ptr<const Backend> configured(const BackendOptions& /*options*/) const {
    return nullptr;
  }
  /// Whether BackendOptions::bfloat16 changes anything on this machine.
  virtual bool has_bfloat16() const { return false; }
  /// The device and the driver, so that times from other hardware are told apart. Empty if that is
  /// just the host's CPU. Throws Error, with the reason, if the backend cannot run here.
  virtual std::string identity() const { return {}; }
  /// Null if its kernels work in the host's memory. Else they are DeviceKernels, and it is offered
  /// no operator on variables, strings or resources. Throws like identity().
  virtual const Device* device() const { return nullptr; }

  /// Whether it runs an operator that has no reference kernel, such as a custom one. Shapes may be
  /// unknown. Every backend is asked, whichever the user chose, so this opens no driver.
  virtual bool supplies(const Node& /*node*/) const { return false; }
  /// The static output shapes of a node that it supplies, whose inputs' shapes are static and whose
  /// outputs have those of the file. None to keep the file's.
  virtual std::vector<Shape> output_shapes(const Node& /*node*/) const { return {}; }
  /// For a package's member of another type than circle and tflite: a graph, of operators that it
  /// supplies, that runs it. None if it does not know the type.
  virtual std::optional<Graph> open_precompiled(std::string_view /*type*/,
                                                const Bytes& /*file*/) const {
    return std::nullopt;
  }
};

}  // namespace oned
