#include <cmath>

#include "backends/common/operands.h"
#include "backends/cpu/attention.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/movement.h"
#include "core/ops/source_box.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

bool is_transpose(const Node* node) {
  return node != nullptr && node->as<Transpose>() && node->input(1)->is_constant();
}

bool is_product(const Node* node) {
  const auto is_computed = [](const Value* it) {
    return it->dtype() == DType::kFloat32 && !it->data && it->type.elements() > 0;
  };
  return node != nullptr && node->as<BatchMatMul>() && !node->as<BatchMatMul>()->adjoint_lhs &&
         std::ranges::all_of(node->inputs(), is_computed);
}

std::optional<BinaryOp> step_of(const Node& node) {
  const auto is_plain = [](const auto* op) { return op && op->activation == Activation::kNone; };
  if (is_plain(node.as<Add>())) return BinaryOp::kAdd;
  if (is_plain(node.as<Mul>())) return BinaryOp::kMul;
  if (is_plain(node.as<Div>())) return BinaryOp::kDiv;
  return std::nullopt;
}

/// Follows the operators backwards.
class Matcher {
 public:
  explicit Matcher(const Request& request) : request_(request) {}

  std::optional<Attention> match() && {
    const Node& last = request_.node;
    const Node* second = is_transpose(&last) ? request_.fusable_producer(*last.input(0)) : &last;
    if (!is_product(second)) return std::nullopt;
    if (second != &last) take(last);
    take(*second);
    const Dims dims = second->output()->shape().dims();
    batches_ = dims.first(dims.size() - 2);
    found_.rows = dims[batches_.size()];
    found_.width = dims.back();
    found_.result = view_of(result_strides(dims, second != &last), false);

    const Node* softmax = softmax_before(*second->input(0));
    if (softmax == nullptr || found_.result.column_stride != 1) return std::nullopt;
    take(*softmax);
    found_.beta = softmax->as<Softmax>()->beta;
    scores_ = softmax->output()->shape().dims();
    const Node* first = product_before(*softmax->input(0), kMaxSteps);
    if (first == nullptr || scores_.first(scores_.size() - 2) != batches_ ||
        !std::isfinite(found_.beta) || found_.beta <= 0) {
      return std::nullopt;
    }
    found_.length = scores_.back();
    found_.depth = first->input(0)->shape().back().value();
    found_.queries = operand(*first->input(0), false, true);
    found_.keys = operand(*first->input(1), first->as<BatchMatMul>()->adjoint_rhs, false);
    found_.values = operand(*second->input(1), second->as<BatchMatMul>()->adjoint_rhs, false);
    return std::move(found_);
  }

 private:
  static constexpr int kMaxSteps = 3;

  void take(const Node& node) { found_.claim.nodes.insert(found_.claim.nodes.begin(), &node); }
  int add_input(const Value* value) {
    found_.claim.inputs.push_back(value);
    return static_cast<int>(found_.claim.inputs.size()) - 1;
  }

  /// Of the second product's axes, in the claim's output.
  Dims result_strides(const Dims& dims, bool is_transposed) const {
    const Node& last = request_.node;
    const Dims stored = broadcast_strides(last.output()->shape().dims(), dims.size());
    Dims strides = stored;
    for (int axis = 0; is_transposed && axis < dims.size(); ++axis)
      strides[(integer_at(last.input(1)->view(), axis) + dims.size()) % dims.size()] = stored[axis];
    return strides;
  }

  const Node* softmax_before(const Value& shares) {
    const Node* node = request_.fusable_producer(shares);
    if (const Node* test = node ? nan_test_of({{*node, request_.fusion}, request_.table}) : nullptr;
        test && test->input(0)->uses().size() == 3) {
      take(*node);
      take(*test);
      found_.filler = add_input(node->input(1));
      node = test->input(0)->producer();
    }
    return node != nullptr && node->as<Softmax>() ? node : nullptr;
  }

  /// Takes the product and the steps after it, or else nothing.
  const Node* product_before(const Value& scores, int room) {
    const Node* node = request_.fusable_producer(scores);
    if (node == nullptr || scores.shape().dims() != scores_) return nullptr;
    if (is_product(node)) return take(*node), node;
    const std::optional<BinaryOp> op = room > 0 ? step_of(*node) : std::nullopt;
    for (int side = 0; op && side < (op == BinaryOp::kDiv ? 1 : 2); ++side) {
      const auto later = std::ssize(found_.claim.nodes);
      const Node* product = product_before(*node->input(side), room - 1);
      if (product == nullptr) continue;
      found_.claim.nodes.insert(found_.claim.nodes.end() - later, node);
      const Value* other = node->input(1 - side);
      found_.steps.push_back({*op, view_of(strides_of(*other), false, add_input(other))});
      return product;
    }
    return nullptr;
  }

  Dims strides_of(const Value& value) const {
    return broadcast_strides(value.shape().dims(), batches_.size() + 2);
  }

  MatrixView operand(const Value& value, bool is_adjoint, bool needs_whole_rows) {
    const Node* source = request_.fusable_producer(value);
    if (is_transpose(source) && value.shape().rank() == batches_.size() + 2) {
      StridedBox box = source_box(*source);
      if (!needs_whole_rows || box.strides.back() == 1) {
        for (int axis = 0; axis < batches_.size(); ++axis)
          if (box.dims[axis] == 1) box.strides[axis] = 0;
        take(*source);
        return view_of(box.strides, is_adjoint, add_input(source->input(0)));
      }
    }
    return view_of(strides_of(value), is_adjoint, add_input(&value));
  }

  MatrixView view_of(const Dims& strides, bool is_adjoint, int input = 0) const {
    MatrixView view{input, std::vector<int64_t>(batches_.product()), strides[batches_.size()],
                    strides.back()};
    if (is_adjoint) std::swap(view.row_stride, view.column_stride);
    StridedOffset offsets(batches_, strides.first(batches_.size()));
    for (int64_t& start : view.starts) start = offsets.next();
    return view;
  }

  const Request& request_;
  Attention found_;
  Dims batches_;
  Dims scores_;
};

}  // namespace

std::optional<Attention> attention_ending_in(const Request& request) {
  return Matcher(request).match();
}

}  // namespace oned::cpu
