#include "backends/opencl/recipe.h"

#include <algorithm>
#include <array>
#include <bit>

namespace oned::opencl {
namespace {

constexpr size_t kMostBuffers = 8;

const Memory* memory_in(const Slot& slot, const DeviceOperands& operands) {
  switch (slot.kind) {
    case Slot::kInput:
      return static_cast<const Memory*>(operands.inputs[slot.index]);
    case Slot::kOutput:
      return static_cast<const Memory*>(operands.outputs[slot.index]);
    case Slot::kScratch:
      return static_cast<const Memory*>(operands.scratch);
    default:
      return slot.memory.get();
  }
}

/// The work of a recipe, whatever its name.
std::string signature_of(const Recipe& recipe) {
  std::string text = concat(recipe.group);
  for (const Launch& launch : recipe.launches)
    text += concat('\n', launch.kernel, launch.defines, ' ', launch.items, ' ', launch.arguments);
  return text;
}

std::vector<const Code*> build(const ClDevice& device, const Recipe& recipe) {
  std::vector<const Code*> codes;
  for (const Launch& launch : recipe.launches) {
    codes.push_back(&device.code(launch.kernel, launch.defines));
    require(launch.team <= codes.back()->largest_group(), "the OpenCL device cannot run ",
            launch.team, " items of the kernel '", launch.kernel, "' together");
  }
  return codes;
}

class RecipeKernel : public DeviceKernel {
 public:
  /// Without a `stand_in` it is built at once. With one it is built at its first use, since most
  /// jobs never tune, and gives way to that one if it fails.
  RecipeKernel(const ClDevice& device, Recipe recipe, std::string task,
               std::shared_ptr<const RecipeKernel> stand_in)
      : device_(device),
        recipe_(std::move(recipe)),
        task_(std::move(task)),
        stand_in_(std::move(stand_in)) {
    if (!stand_in_) codes_ = build(device_, recipe_);
  }

  std::string name() const override { return recipe_.name; }
  size_t scratch_bytes() const override { return recipe_.scratch_bytes; }

  void enqueue(const DeviceOperands& operands) const override {
    if (stand_in_ && !builds()) return stand_in_->enqueue(operands);
    if (recipe_.check) recipe_.check(operands);
    for (size_t i = 0; i < codes_.size(); ++i) {
      const Launch& launch = recipe_.launches[i];
      std::array<const Memory*, kMostBuffers> buffers{};
      std::ranges::transform(launch.buffers, buffers.begin(),
                             [&](const Slot& slot) { return memory_in(slot, operands); });
      const size_t group = launch.team > 0 ? launch.team
                                           : std::bit_floor<size_t>(std::min<int64_t>(
                                                 recipe_.group, codes_[i]->largest_group()));
      static_cast<ClQueue&>(operands.queue)
          .commands()
          .launch(*codes_[i], launch.arguments, std::span(buffers).first(launch.buffers.size()),
                  round_up<size_t>(launch.items, group), group);
    }
  }

  void won() const override {
    if (device_.cache().load("choice", task_) != recipe_.name)
      device_.cache().store("choice", task_, recipe_.name);
  }

 private:
  bool builds() const {
    std::call_once(tried_, [&] {
      try {
        codes_ = build(device_, recipe_);
      } catch (const Error&) {
        codes_.clear();
      }
    });
    return !codes_.empty();
  }

  const ClDevice& device_;
  Recipe recipe_;
  /// The key under which the winner is remembered.
  std::string task_;
  std::shared_ptr<const RecipeKernel> stand_in_;
  mutable std::once_flag tried_;
  mutable std::vector<const Code*> codes_;
};

}  // namespace

std::vector<WorkSize> work_sizes(const ClDevice& device) {
  const int lanes = device.lanes();
  if (device.is_gpu()) return {{64, lanes}, {256, lanes}, {64, 4 * lanes}};
  // A CPU's driver compiles a kernel again for each size of group, and gains nothing by it.
  return {{1, 4096}, {1, 1 << 16}};
}

std::string kernel_name(const ClDevice& device, std::string_view family, const TensorType& type) {
  return concat(family, '_', short_name(device.stored_type(type.dtype)));
}

std::vector<Recipe> at_work_sizes(const ClDevice& device, const std::string& name,
                                  const std::function<std::vector<Launch>(int grain)>& launches) {
  std::vector<Recipe> recipes;
  for (const auto [group, grain] : work_sizes(device)) {
    Recipe recipe{concat(name, "_g", group, "_e", grain), group, launches(grain)};
    if (std::ranges::count(recipes, signature_of(recipe), signature_of) == 0)
      recipes.push_back(std::move(recipe));
  }
  return recipes;
}

Variants variants_of(const ClDevice& device, std::vector<Recipe> recipes) {
  const std::string task = concat(device.lanes(), ' ', signature_of(recipes.front()));
  if (const auto winner = recipes.size() > 1 ? device.cache().load("choice", task) : std::nullopt)
    std::ranges::partition(recipes, [&](const Recipe& one) { return one.name == *winner; });

  std::shared_ptr<const RecipeKernel> first;
  Variants variants;
  for (const Recipe& recipe : recipes) {
    try {
      const auto kernel = std::make_shared<const RecipeKernel>(device, recipe, task, first);
      if (!first) first = kernel;
      variants.push_back(kernel);
    } catch (const Error&) {
      if (&recipe == &recipes.back()) throw;
    }
  }
  return variants;
}

}  // namespace oned::opencl
