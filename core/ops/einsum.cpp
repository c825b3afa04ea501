#include "core/ops/einsum.h"

#include <cctype>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/strided_offset.h"

namespace oned {
namespace {

constexpr std::string_view kEllipsis = "...";

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }
bool has(const Dims& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Dims parse_term(std::string_view term, int64_t unnamed_axes) {
  Dims labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = -unnamed_axes; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else if (term[i] != ' ') {
      require(is_letter(term[i]), "term '", term, "' has a character that is not a label");
      labels.push_back(term[i]);
    }
  }
  return labels;
}

}  // namespace

Einsum::Labels Einsum::labels(const Dims& ranks) const {
  const size_t arrow = equation.find("->");
  require(arrow != std::string::npos, "equation '", equation, "' has no '->'");
  const std::string_view terms = std::string_view(equation).substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == ranks.size(), "equation '", equation,
          "' does not have ", ranks.size(), " operands");
  Labels labels;
  int64_t most_unnamed = 0;
  for (int i = 0; i < ranks.size(); ++i) {
    const std::string_view term =
        i == 0 ? terms.substr(0, terms.find(',')) : terms.substr(terms.find(',') + 1);
    const int64_t unnamed = ranks[i] - std::ranges::count_if(term, is_letter);
    labels.inputs[i] = parse_term(term, unnamed);
    require(labels.inputs[i].size() == ranks[i], "term '", term, "' does not fit rank ", ranks[i]);
    most_unnamed = std::max(most_unnamed, unnamed);
  }
  labels.output = parse_term(std::string_view(equation).substr(arrow + 2), most_unnamed);
  for (const int64_t label : labels.output) {
    require(std::ranges::count(labels.output, label) == 1 &&
                (has(labels.inputs[0], label) || has(labels.inputs[1], label)),
            "the result of '", equation, "' repeats a label, or has a new one");
  }
  for (const Dims& input : labels.inputs) {
    for (const int64_t label : input) {
      if (!has(labels.output, label) && !has(labels.summed, label)) labels.summed.push_back(label);
    }
  }
  return labels;
}

static void infer(const Einsum& op, Inference& io) {
  Dims ranks;
  for (int i = 0; i < io.input_count(); ++i) {
    io.require_same_type(0, i);
    ranks.push_back(io.shape(i).rank());
  }
  const Einsum::Labels labels = op.labels(ranks);
  const auto size_of = [&](int64_t label) {
    Shape size = {1};
    for (int i = 0; i < ranks.size(); ++i) {
      for (int axis = 0; axis < ranks[i]; ++axis) {
        if (labels.inputs[i][axis] == label) size = broadcast(size, {io.shape(i)[axis]});
      }
    }
    return size[0];
  };
  for (const int64_t label : labels.summed) size_of(label);  // Checks that the sizes agree.
  Shape output;
  for (const int64_t label : labels.output) output.push_back(size_of(label));
  io.set_output(0, io.type(0), std::move(output));
}

/// The step through an operand, whose axes have the labels `own`, for each of `labels`.
static Dims strides_by_label(const Dims& labels, const Dims& own, const Dims& dims) {
  const Dims dense = broadcast_strides(dims, dims.size());
  Dims strides = Dims::filled(labels.size(), 0);
  for (int i = 0; i < labels.size(); ++i) {
    for (int axis = 0; axis < own.size(); ++axis) {
      if (own[axis] == labels[i]) strides[i] += dense[axis];
    }
  }
  return strides;
}

static void eval(const Einsum& op, Evaluation& io) {
  static constexpr float kOne = 1;
  const bool has_two = io.input_count() == 2;
  const std::array<Dims, 2> dims = {io.input(0).dims(), has_two ? io.input(1).dims() : Dims()};
  const auto [own, output, summed] =
      op.labels(Dims{dims[0].size(), dims[1].size()}.first(io.input_count()));
  Dims extent = Dims::filled(summed.size(), 1);
  for (int i = 0; i < 2; ++i) {
    for (int axis = 0; axis < own[i].size(); ++axis) {
      const int place = static_cast<int>(std::ranges::find(summed, own[i][axis]) - summed.begin());
      if (place < summed.size() && dims[i][axis] != 1) extent[place] = dims[i][axis];
    }
  }
  const float* a = io.input(0).as<float>().data();
  const float* b = has_two ? io.input(1).as<float>().data() : &kOne;
  StridedOffset first_a(io.output().dims(), strides_by_label(output, own[0], dims[0]));
  StridedOffset first_b(io.output().dims(), strides_by_label(output, own[1], dims[1]));
  // These come back to 0 after each sum.
  StridedOffset in_a(extent, strides_by_label(summed, own[0], dims[0]));
  StridedOffset in_b(extent, strides_by_label(summed, own[1], dims[1]));
  for (float& out : io.output().as<float>()) {
    const int64_t at_a = first_a.next(), at_b = first_b.next();
    out = 0;
    for (int64_t left = extent.product(); left > 0; --left) {
      out += a[at_a + in_a.next()] * b[at_b + in_b.next()];
    }
  }
}

constinit const OpDef Einsum::def = define<Einsum, infer, eval>(
    {.name = "Einsum", .inputs = {1, 2}, .types = kFloat32Only, .custom = Custom::kMap});

}  // namespace oned
