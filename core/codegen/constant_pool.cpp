#include "core/codegen/constant_pool.h"

#include "core/codegen/c_text.h"

namespace oned::codegen {

static std::string name_of(size_t index) { return concat("constant_", index); }

std::string ConstantPool::add(const Tensor& tensor) {
  for (auto [same, end] = by_contents_.equal_range(tensor.data.text()); same != end; ++same) {
    if (arrays_[same->second].type.dtype == tensor.type.dtype) return name_of(same->second);
  }
  by_contents_.emplace(tensor.data.text(), arrays_.size());
  arrays_.push_back(tensor);
  bytes_ += tensor.type.bytes();
  return name_of(arrays_.size() - 1);
}

std::string ConstantPool::definitions() const {
  std::string text;
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const TensorType& type = arrays_[i].type;
    text +=
        concat("static const ", c_type(type.dtype), ' ', name_of(i), '[', type.elements(), "] = {");
    text.append(initializer(arrays_[i].view())).append("};\n\n");
  }
  return text;
}

void require_room_for_constants(int64_t bytes) {
  // As text they are four times as large, and a C compiler needs many times that again.
  constexpr int64_t kMostMebibytes = 256;
  require(bytes <= kMostMebibytes << 20, "its constants take ", divide_up(bytes, 1 << 20),
          " MiB, and the limit for C is ", kMostMebibytes, " MiB");
}

}  // namespace oned::codegen
