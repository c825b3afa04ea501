#include "core/codegen/memory_layout.h"

#include "core/codegen/steps.h"

namespace oned::codegen {

static DType member_for(DType type) { return kByteTypes.contains(type) ? DType::kFloat32 : type; }

std::string input_name(size_t index) { return concat("input_", index); }
std::string output_name(size_t index) { return concat("output_", index); }

MemoryLayout::MemoryLayout(const Graph& graph, std::span<const StepFunction> steps) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    ports_.emplace(graph.inputs()[i], input_name(i));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    ports_.emplace(&storage_of(*graph.outputs()[i]), output_name(i));
  }
  for (int position = 0; position < std::ssize(steps); ++position) {
    for (const Parameter& parameter : steps[position].parameters) {
      if (parameter.value != nullptr) last_uses_[&storage_of(*parameter.value)] = position;
    }
  }
  for (int position = 0; position < std::ssize(steps); ++position) {
    for (const Parameter& parameter : steps[position].parameters) {
      if (parameter.value == nullptr) {
        scratch_[&parameter] = add_block(parameter.dtype, {parameter.bytes, position, position});
      } else if (!parameter.is_read_only && !ports_.contains(parameter.value)) {
        place(steps[position], *parameter.value, position);
      }
    }
  }
  for (auto& [type, member] : members_) member.layout = plan_arena(member.blocks);
  require(arena_bytes() <= INT32_MAX, "its arena would take ", arena_bytes(),
          " bytes, and the limit for C is 2 GiB");
}

MemoryLayout::Block MemoryLayout::add_block(DType type, Lifetime lifetime) {
  std::vector<Lifetime>& blocks = members_[member_for(type)].blocks;
  blocks.push_back(lifetime);
  return {member_for(type), blocks.size() - 1};
}

/// An elementwise result takes the place of an operand that nothing needs afterwards.
void MemoryLayout::place(const StepFunction& step, const Value& output, int position) {
  const int last = last_uses_.at(&output);
  if (step.node->op.def().kind == OpKind::kElementwise) {
    for (const Value* input : step.node->inputs()) {
      const auto placed = tensors_.find(&storage_of(*input));
      if (placed == tensors_.end() || last_uses_.at(placed->first) != position ||
          input->dtype() != output.dtype() || input->type.bytes() != output.type.bytes()) {
        continue;
      }
      const Block block = placed->second;
      members_.at(block.member).blocks[block.index].last = last;
      tensors_[&output] = block;
      return;
    }
  }
  tensors_[&output] = add_block(output.dtype(), {output.type.bytes(), position, last});
}

std::string MemoryLayout::address(Block block, DType type) const {
  const int64_t offset = members_.at(block.member).layout.offsets[block.index];
  return concat(type == block.member ? "" : concat('(', c_type(type), "*)"), "arena.",
                short_name(block.member), " + ", offset / element_size(type));
}

std::string MemoryLayout::address(const Value& value) const {
  const Value* storage = &storage_of(value);
  return ports_.contains(storage) ? ports_.at(storage)
                                  : address(tensors_.at(storage), value.dtype());
}

std::string MemoryLayout::address(const Parameter& parameter) const {
  return parameter.value != nullptr ? address(*parameter.value)
                                    : address(scratch_.at(&parameter), parameter.dtype);
}

std::string MemoryLayout::arena_definition() const {
  if (members_.empty()) return "";
  std::string text = "static struct {\n";
  for (const auto& [type, member] : members_) {
    text += concat("  ", c_type(type), ' ', short_name(type), '[',
                   member.layout.bytes / element_size(type), "];\n");
  }
  return text + "} arena;\n\n";
}

int64_t MemoryLayout::arena_bytes() const {
  int64_t bytes = 0;
  for (const auto& [type, member] : members_) bytes += member.layout.bytes;
  return bytes;
}

}  // namespace oned::codegen
