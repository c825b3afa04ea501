#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/codegen/step_writer.h"
#include "core/runtime/arena_planner.h"

namespace oned::codegen {

std::string input_name(size_t index);
std::string output_name(size_t index);

/// Where each pointer of a program points: at the caller's inputs and outputs, or into the arena.
class MemoryLayout {
 public:
  MemoryLayout(const Graph& graph, std::span<const StepFunction> steps);

  /// The C expression for one of the steps' parameters.
  std::string address(const Parameter& parameter) const;
  /// The same for a value that is no constant.
  std::string address(const Value& value) const;

  /// Empty if nothing lies in the arena.
  std::string arena_definition() const;
  int64_t arena_bytes() const;

 private:
  /// C lets bytes lie in floats, but no other integers: those get members of their own.
  struct Member {
    std::vector<Lifetime> blocks;
    ArenaLayout layout;
  };
  struct Block {
    DType member;
    size_t index;
  };

  Block add_block(DType type, Lifetime lifetime);
  void place(const StepFunction& step, const Value& output, int position);
  std::string address(Block block, DType type) const;

  std::map<DType, Member> members_;
  // By storage_of().
  std::map<const Value*, std::string> ports_;
  std::map<const Value*, Block> tensors_;
  std::map<const Value*, int> last_uses_;
  std::map<const Parameter*, Block> scratch_;
};

}  // namespace oned::codegen
