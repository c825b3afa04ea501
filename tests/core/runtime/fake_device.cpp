#include "tests/core/runtime/fake_device.h"

#include <algorithm>
#include <thread>

#include "core/ir/evaluation.h"
#include "core/ir/state.h"
#include "core/runtime/device.h"

namespace oned {
namespace {

using Block = std::vector<std::byte>;

Block inverted(std::span<const std::byte> bytes) {
  Block result(bytes.size());
  std::ranges::transform(bytes, result.begin(), std::bit_not());
  return result;
}

struct FakeBuffer : DeviceBuffer {
  explicit FakeBuffer(int64_t size) : bytes(size) {}

  static Block load(DeviceBuffer& buffer, size_t size) {
    const Block& bytes = static_cast<FakeBuffer&>(buffer).bytes;
    require(size <= bytes.size(), "a read past the buffer's end");
    return inverted(std::span(bytes).first(size));
  }
  static void store(DeviceBuffer& buffer, const Block& plain) {
    Block& bytes = static_cast<FakeBuffer&>(buffer).bytes;
    require(plain.size() <= bytes.size(), "a write past the buffer's end");
    std::ranges::copy(inverted(plain), bytes.begin());
  }

  Block bytes;
};

class FakeQueue : public DeviceQueue {
 public:
  void upload(const TensorView& from, DeviceBuffer& to) override {
    add([&to, plain = Block(from.span().begin(), from.span().end())] {
      FakeBuffer::store(to, plain);
    });
  }
  void download(DeviceBuffer& from, const MutableTensorView& to) override {
    finish();
    std::ranges::copy(FakeBuffer::load(from, to.span().size()), to.bytes());
  }
  void finish() override {
    for (const auto& work : std::exchange(pending_, {})) work();
  }
  void add(std::function<void()> work) { pending_.push_back(std::move(work)); }

 private:
  std::vector<std::function<void()>> pending_;
};

class SleepingKernel : public Kernel {
 public:
  SleepingKernel(const Node& node, std::chrono::microseconds delay) : node_(node), delay_(delay) {}

  std::string name() const override { return "fake"; }
  void run(const Operands& io, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    std::this_thread::sleep_for(delay_);
    Evaluation(node_, io.inputs, io.outputs, io.state).run();
  }

 private:
  const Node& node_;
  std::chrono::microseconds delay_;
};

class QueuedKernel : public DeviceKernel {
 public:
  QueuedKernel(const Node& node, std::chrono::microseconds delay)
      : node_(node), kernel_(node, delay) {}

  std::string name() const override { return "fake"; }
  size_t scratch_bytes() const override { return 16; }
  void enqueue(const DeviceOperands& io) const override {
    FakeBuffer::load(*io.scratch, scratch_bytes());
    static_cast<FakeQueue&>(io.queue).add([this, io] { compute(io); });
  }

 private:
  void compute(const DeviceOperands& io) const {
    std::vector<Block> in(io.inputs.size()), out(io.outputs.size());
    std::vector<const std::byte*> inputs(in.size());
    std::vector<std::byte*> outputs(out.size());
    for (size_t i = 0; i < in.size(); ++i) {
      if (io.inputs[i]) in[i] = FakeBuffer::load(*io.inputs[i], node_.input(i)->type.bytes());
      inputs[i] = in[i].data();
    }
    for (size_t i = 0; i < out.size(); ++i) {
      out[i].resize(node_.output(i)->type.bytes());
      outputs[i] = out[i].data();
    }
    State state;
    kernel_.run({inputs, outputs, &state}, 0, nullptr);
    for (size_t i = 0; i < out.size(); ++i) FakeBuffer::store(*io.outputs[i], out[i]);
  }

  const Node& node_;
  SleepingKernel kernel_;
};

class FakeBackend : public Backend, private Device {
 public:
  explicit FakeBackend(FakeTraits traits) : traits_(std::move(traits)) {}

  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    const std::string name(node.op.name());
    if (traits_.declines.contains(name)) return std::nullopt;
    const auto delay =
        traits_.delays.contains(name) ? traits_.delays.at(name) : std::chrono::microseconds();
    Claim claim = {.nodes = {&node}, .inputs = {node.inputs().begin(), node.inputs().end()}};
    if (traits_.has_device && node.op.def().kind == OpKind::kElementwise) claim.overwritable = {0};
    claim.prepare = [this, &node, name, delay](const Preparation&) -> Variants {
      require(!traits_.fails_to_build.contains(name), "the compiler choked on ", name);
      if (traits_.has_device) return {std::make_shared<QueuedKernel>(node, delay)};
      return {std::make_shared<SleepingKernel>(node, delay)};
    };
    return claim;
  }
  std::string why_not(const Node& /*node*/) const override { return "it does not care to"; }
  std::string identity() const override {
    require(!traits_.identity.empty(), "no device was found");
    return traits_.identity;
  }
  const Device* device() const override {
    identity();
    return traits_.has_device ? static_cast<const Device*>(this) : nullptr;
  }

 private:
  std::unique_ptr<DeviceBuffer> allocate(int64_t bytes) const override {
    require(bytes <= traits_.largest_buffer, "no room for ", bytes, " bytes");
    return std::make_unique<FakeBuffer>(bytes);
  }
  std::unique_ptr<DeviceQueue> open_queue() const override { return std::make_unique<FakeQueue>(); }
  bool is_same_layout(const TensorType& /*from*/, const TensorType& /*to*/) const override {
    return traits_.keeps_layout;
  }

  FakeTraits traits_;
};

}  // namespace

std::shared_ptr<const Backend> make_fake_backend(FakeTraits traits) {
  return std::make_shared<FakeBackend>(std::move(traits));
}

}  // namespace oned
