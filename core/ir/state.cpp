#include "core/ir/state.h"

namespace oned {

std::span<std::byte> State::tensor(const Value& variable) {
  if (const auto found = tensors_.find(&variable); found != tensors_.end()) return found->second;
  require(variable.shape().is_static(), "variable '", variable.name, "' has the unknown shape ",
          variable.shape());
  // As in LiteRT, where uint8 and int16 start at 0 whatever their zero point.
  const int start =
      variable.dtype() == DType::kInt8 ? variable.type.quantization.affine().zero_point : 0;
  return tensors_.try_emplace(&variable, variable.type.bytes(), std::byte(start)).first->second;
}

std::string& State::new_text() {
  if (texts_used_ == texts_.size()) texts_.emplace_back();
  std::string& text = texts_[texts_used_++];
  text.clear();
  return text;
}

}  // namespace oned
