#include "backends/opencl/device.h"

#include <algorithm>
#include <bit>

#include "backends/common/operands.h"

namespace oned::opencl {

Hardware::Hardware(std::string_view wanted, bool treats_as_gpu)
    : driver(wanted),
      is_gpu(treats_as_gpu || !driver.is_cpu()),
      lanes(is_gpu ? 4 : std::bit_floor<unsigned>(std::clamp(driver.native_lanes(), 4, 16))) {}

ClDevice::ClDevice(Hardware& hardware, const BackendOptions& options)
    : hardware_(hardware),
      float16_(options.float16),
      cache_(options.cache_folder, hardware.driver.identity()) {}

std::unique_ptr<DeviceBuffer> ClDevice::allocate(int64_t bytes) const {
  return hardware_.driver.allocate(bytes);
}

std::unique_ptr<DeviceQueue> ClDevice::open_queue() const {
  return std::make_unique<ClQueue>(*this, hardware_.driver.open_queue());
}

int ClDevice::format_of(DType type) const {
  if (!is_float(type)) return FORMAT_BYTE;
  return stored_type(type) == DType::kFloat32 ? FORMAT_FLOAT : FORMAT_HALF;
}

Source ClDevice::source_of(const TensorType& type) const {
  const int flip = type.dtype == DType::kInt8 ? 0x80 : 0;
  return {format_of(type.dtype), flip, affine_of(type).zero_point + flip, affine_of(type).scale};
}

Target ClDevice::target_of(const TensorType& type, Activation activation) const {
  if (is_float(type.dtype)) {
    const auto [min, max] = clamp_range(activation);
    return {format_of(type.dtype), 0, 1, min, max};
  }
  if (type.dtype == DType::kBool) return {FORMAT_BYTE, 0, 1, 0, 1};
  const auto [scale, zero] = affine_of(type);
  const auto [min, max] = clamp_range(activation, type);
  return {FORMAT_BYTE, zero, 1 / scale, static_cast<float>(min - zero),
          static_cast<float>(max - zero)};
}

const Code& ClDevice::code(const std::string& kernel, const std::string& defines) const {
  return hardware_.programs.get(kernel, concat("-DLANES=", lanes(), ' ', defines), cache_);
}

std::shared_ptr<const Memory> ClDevice::weights(const Bytes& source, const std::string& layout,
                                                const std::function<Buffer()>& pack) const {
  const std::scoped_lock lock(mutex_);
  const auto key = std::pair(source.data(), layout);
  if (auto packed = weights_[key].lock()) return packed;
  std::erase_if(weights_, [](const auto& entry) { return entry.second.expired(); });
  // Holding the source keeps its address from naming other weights.
  const auto owner = std::make_shared<const std::pair<Bytes, std::shared_ptr<const Memory>>>(
      source, table(pack().as<std::byte>()));
  std::shared_ptr<const Memory> packed(owner, owner->second.get());
  weights_[key] = packed;
  return packed;
}

std::span<std::byte> ClQueue::staging(int64_t bytes) {
  if (std::cmp_less(staging_.size(), bytes)) staging_ = Buffer(bytes);
  return staging_.as<std::byte>().first(bytes);
}

void ClQueue::upload(const TensorView& from, DeviceBuffer& to) {
  std::span<const std::byte> bytes = from.span();
  if (device_.stored_type(from.dtype()) != from.dtype()) {
    bytes = staging(device_.bytes_for(from.type()));
    std::ranges::transform(from.as<float>(), staging_.as<uint16_t>().data(), float_to_half);
  }
  commands_.write(bytes, static_cast<Memory&>(to));
}

void ClQueue::download(DeviceBuffer& from, const MutableTensorView& to) {
  if (device_.stored_type(to.dtype()) == to.dtype())
    return commands_.read(static_cast<Memory&>(from), to.span());
  peek(from, device_.bytes_for(to.type()));
  std::ranges::transform(staging_.as<uint16_t>().first(to.elements()), to.as<float>().data(),
                         half_to_float);
}

std::span<const std::byte> ClQueue::peek(const DeviceBuffer& buffer, int64_t bytes) {
  commands_.read(static_cast<const Memory&>(buffer), staging(bytes));
  return staging(bytes);
}

}  // namespace oned::opencl
