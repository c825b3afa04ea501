#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/tensor.h"

namespace oned::codegen {

/// A program's constant arrays. Equal ones are stored once.
class ConstantPool {
 public:
  /// Returns the array's name.
  std::string add(const Tensor& tensor);

  int64_t bytes() const { return bytes_; }
  std::string definitions() const;

 private:
  std::vector<Tensor> arrays_;
  std::unordered_multimap<std::string_view, size_t> by_contents_;
  int64_t bytes_ = 0;
};

/// Fails if a program cannot have so many bytes of constants.
void require_room_for_constants(int64_t bytes);

}  // namespace oned::codegen
