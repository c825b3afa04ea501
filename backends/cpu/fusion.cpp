// Which layers and elementwise operators share a kernel. A claim is found backwards from its last
// operator, and then written down forwards.

#include "backends/cpu/band.h"
#include "backends/cpu/depthwise_rows.h"
#include "backends/cpu/fused_layer.h"
#include "backends/cpu/winograd.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/movement.h"

namespace oned::cpu {
namespace {

constexpr int kMaxSteps = 6;

/// A layer and the steps after it.
struct Chain {
  Layer layer;
  std::vector<ElementStep> steps;
  /// The clamp after the first step, if that is an ADD which could be a residual.
  std::optional<Activation> residual_clamp;
};

bool has_kernel(const Layer& layer) {
  return has_depthwise_kernel(layer) || (layer.kind != Numbers::kHybrid && fits_bands(layer));
}

std::optional<Chain> chain_to(const Request& request, int room = kMaxSteps) {
  const Node& node = request.node;
  if (node.outputs().size() != 1 || room < 0) return std::nullopt;
  const auto before = [&](const Value& value, Activation trailing, size_t readers) {
    const Node* source = request.fusable_producer(value, readers);
    return source ? chain_to({{*source, request.fusion, trailing}, request.table}, room - 1)
                  : std::nullopt;
  };
  if (std::optional<Layer> layer = as_layer(request))
    return has_kernel(*layer) ? std::optional(Chain{*layer}) : std::nullopt;
  if (const std::optional<Activation> clamp = as_activation(node.op)) {
    if (request.trailing != Activation::kNone || node.output()->dtype() != DType::kFloat32)
      return std::nullopt;
    std::optional<Chain> chain = before(*node.input(0), *clamp, 1);
    if (chain)
      (chain->steps.empty() ? chain->layer.nodes : chain->steps.back().nodes).push_back(&node);
    return chain;
  }
  for (const ElementStep& step : element_steps(request)) {
    std::optional<Chain> chain = before(*step.input, Activation::kNone, step.nodes.size());
    if (!chain || chain->layer.scattering || chain->layer.kind == Numbers::kHybrid) continue;
    const Layer& layer = chain->layer;
    if (const auto* add = node.as<Add>();
        add && chain->steps.empty() && layer.is_float() && !is_depthwise(layer) &&
        layer.activation == Activation::kNone &&
        step.operand->type.elements() == layer.output->type.elements()) {
      chain->residual_clamp = request.clamp_with(add->activation);
    }
    chain->steps.push_back(step);
    return chain;
  }
  return std::nullopt;
}

std::optional<Chain> chain_before(const Layer& layer, const Request& request) {
  const Node* source = request.fusable_producer(*layer.input);
  std::optional<Chain> chain =
      source ? chain_to({{*source, request.fusion}, request.table}) : std::nullopt;
  if (!chain || chain->layer.kind != layer.kind || chain->layer.images != layer.images ||
      chain->layer.window.rows.output != layer.window.rows.input ||
      chain->layer.window.columns.output != layer.window.columns.input) {
    return std::nullopt;
  }
  return chain;
}

/// A PAD that only appends channels, or null.
const Node* channel_padding(const Value& value, const Request& request) {
  const Node* pad = request.fusable_producer(value);
  if (!pad || !pad->as<Pad>() || !pad->input(1)->is_constant()) return nullptr;
  const int amounts = 2 * value.shape().rank();
  for (int i = 0; i + 1 < amounts; ++i) {
    if (integer_at(pad->input(1)->view(), i) != 0) return nullptr;
  }
  return amounts > 0 && pad->input(0)->type.elements() > 0 ? pad : nullptr;
}

/// Collects a claim's operators and inputs, in the order of running.
class ClaimWriter {
 public:
  explicit ClaimWriter(const Request& request) : request_(request) {}

  /// The first layer's input comes first.
  FusedLayer add(const Chain& chain, bool is_last) {
    FusedLayer fused{chain.layer};
    if (claim_.inputs.empty()) {
      claim_.inputs = {chain.layer.input};
      if (is_last && is_pointwise(chain.layer) && !is_depthwise(chain.layer)) add_gate(fused);
    }
    add_nodes(chain.layer.nodes);
    for (const ElementStep& step : chain.steps) {
      if (&step == chain.steps.data() && chain.residual_clamp) {
        add_residual(fused, *step.operand, is_last);
        fused.layer.activation = *chain.residual_clamp;
      } else {
        fused.epilogue.add(step, step.operand ? add_input(step.operand) : -1);
      }
      add_nodes(step.nodes);
    }
    return fused;
  }

  template <class Prepare>
  Claim finish(Prepare prepare) {
    claim_.prepare = std::move(prepare);
    return std::move(claim_);
  }

 private:
  int add_input(const Value* value) {
    claim_.inputs.push_back(value);
    return static_cast<int>(claim_.inputs.size()) - 1;
  }
  void add_nodes(std::span<const Node* const> nodes) {
    claim_.nodes.insert(claim_.nodes.end(), nodes.begin(), nodes.end());
  }

  void add_gate(FusedLayer& fused) {
    const Node* product = request_.fusable_producer(*fused.layer.input);
    if (!fused.layer.is_float() || !product || !product->as<Mul>() ||
        product->as<Mul>()->activation != Activation::kNone) {
      return;
    }
    const int64_t depth = fused.layer.in_channels;
    for (const int side : {0, 1}) {
      const Value *whole = product->input(side), *gate = product->input(1 - side);
      if (whole->shape().dims() != product->output()->shape().dims() ||
          gate->type.elements() != depth || gate->shape().rank() == 0 ||
          !gate->shape().back().is(depth) || whole->type.elements() == depth) {
        continue;
      }
      claim_.inputs[0] = whole;
      fused.gate = add_input(gate);
      claim_.nodes.push_back(product);
      return;
    }
  }

  void add_residual(FusedLayer& fused, const Value& operand, bool is_last) {
    const bool is_alike = operand.shape().dims() == fused.layer.output->shape().dims();
    const Node* pad = is_alike ? channel_padding(operand, request_) : nullptr;
    if (pad) claim_.nodes.push_back(pad);
    fused.residual = add_input(pad ? pad->input(0) : &operand);
    fused.residual_channels =
        pad ? pad->input(0)->shape().back().value() : fused.layer.out_channels;
    if (is_last) claim_.overwritable = {fused.residual};
  }

  const Request& request_;
  Claim claim_;
};

/// With more weights than inputs, threads do better to share the weights, in a task of its own.
bool can_project(const Layer& layer) {
  return is_pointwise(layer) && layer.groups == 1 &&
         layer.out_channels <= layer.pixels() / layer.images;
}

/// Before a projection, threads share the rows, and each computes the rows at its edges again.
bool can_expand(const Layer& layer, bool is_projected) {
  constexpr int64_t kLeastRows = 24;
  return layer.groups == 1 && !layer.scattering && !suits_winograd(layer) &&
         (!is_projected || layer.window.rows.output >= kLeastRows);
}

Claim claim_of(const Chain& last, const Request& request) {
  const KernelTable& table = request.table;
  ClaimWriter writer(request);
  if (last.layer.kind == Numbers::kHybrid) {
    return writer.finish([layer = writer.add(last, true).layer, &table](const Preparation& it) {
      return hybrid_depthwise_kernels(layer, table, it);
    });
  }
  const bool is_projected = !has_depthwise_kernel(last.layer);
  const std::optional<Chain> middle = !is_projected             ? last
                                      : can_project(last.layer) ? chain_before(last.layer, request)
                                                                : std::nullopt;
  if (!middle || !has_depthwise_kernel(middle->layer)) {
    return writer.finish([fused = writer.add(last, true), &table](const Preparation& it) {
      return dense_kernels(fused, table, it);
    });
  }
  Block block;
  if (const std::optional<Chain> first = chain_before(middle->layer, request);
      first && can_expand(first->layer, is_projected)) {
    block.expansion = writer.add(*first, false);
  }
  block.depthwise = writer.add(*middle, false);
  if (is_projected) block.projection = writer.add(last, true);
  return writer.finish([block = std::move(block), &table](const Preparation& it) {
    return block_kernels(block, table, it);
  });
}

}  // namespace

std::optional<Claim> claim_layers(const Request& request) {
  const std::optional<Chain> chain = chain_to(request);
  return chain ? std::optional(claim_of(*chain, request)) : std::nullopt;
}

}  // namespace oned::cpu
