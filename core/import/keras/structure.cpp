#include "core/import/keras/call.h"

namespace oned::keras {
namespace {

// Layers without weights that reshape, merge or encode, and those that only act in training.

Values unchanged(Call& c) {
  c.pass_over("rate noise_shape data_format stddev l1 l2 drop_path_rate rng_type");
  return {c.in()};
}

/// None of their settings matters outside training.
Values augmentation(Call& c) {
  for (const Item& setting : c.layer.config.items) c.pass_over(setting.key);
  return {c.x()};
}

Values flatten(Call& c) {
  Value* x = c.in();
  require(rank_of(x) > 0, "its input is a scalar");
  if (c.get("data_format").word() == "channels_first" && rank_of(x) > 2)
    x = move_axis(c.e, x, 1, -1);
  return {merge_axes(c.e, x, 1, rank_of(x))};
}

Values reshape(Call& c) {
  Value* x = c.in();
  require(rank_of(x) > 0, "its input is a scalar");
  const Shape target = c.get("target_shape").shape();
  const Dim elements = x->shape().from(1).elements();
  int64_t known = 1;
  for (const Dim& size : target) known = std::min<int64_t>(known * size.value_or(1), INT32_MAX);
  Dims sizes;
  for (const Dim& size : target)
    sizes.push_back(
        size.value_or(elements.is_known() && known > 0 ? elements.value() / known : -1));
  require(std::ranges::count(sizes, -1) > 0 || !elements.conflicts_with(Shape(sizes).elements()),
          "shape ", x->shape(), " cannot become ", target, " after its batch axis");
  return {c.e.reshape(x, c.e.join({c.e.sizes(x, 0, 1), c.e.integers(sizes)}))};
}

Values permute(Call& c) {
  Dims order = {0};
  for (const int64_t axis : c.get("dims").integers()) order.push_back(axis);
  return {c.e.transpose(c.in(), order)};
}

Values repeat_vector(Call& c) {
  return {c.e.emit("TILE", {c.e.unsqueeze(c.in(), 1), c.e.integers({1, c.get("n").integer(), 1})})};
}

Values masking(Call& c) {
  Value* x = c.x();
  Value* differs = with(c.e, "NOT_EQUAL", x, c.get("mask_value").real(0));
  c.masks = {c.e.reduce("REDUCE_ANY", differs, {-1}, false)};
  return {masked(c.e, c.e.unsqueeze(c.masks[0], -1), x)};
}

Values values_of(Emitter& e, const Items& tensors) {
  Values values(tensors.size());
  std::ranges::transform(tensors, values.begin(), &Item::value);
  return promoted(e, values);
}

/// Keras 2 keeps the steps that all masks keep, and Keras 3 those that any input keeps.
Value* merged_mask(Call& c, const Items& inputs) {
  Value* merged = nullptr;
  for (const Item& input : inputs) {
    if (input.mask == nullptr && c.is_keras3()) return nullptr;
    if (input.mask == nullptr) continue;
    merged = merged ? c.e.emit(c.is_keras3() ? "LOGICAL_OR" : "LOGICAL_AND", {merged, input.mask})
                    : input.mask;
  }
  return merged;
}

/// In Keras 3, the masked steps of an input take no part in a product or an extreme.
Value* merge_unmasked(Emitter& e, std::string_view op, const Items& inputs, const Values& values,
                      Value* mask) {
  const double neutral = op == "MUL" ? 1 : op == "MAXIMUM" ? -INFINITY : INFINITY;
  Value* y = nullptr;
  for (size_t i = 0; i < values.size(); ++i) {
    Value* x =
        inputs[i].mask ? masked(e, e.unsqueeze(inputs[i].mask, -1), values[i], neutral) : values[i];
    y = y != nullptr ? e.emit(op, {y, x}) : x;
  }
  return mask ? e.emit("SELECT_V2",
                       {e.unsqueeze(mask, -1), y, op == "MUL" ? e.number(0, y) : values[0]})
              : y;
}

Values merge(Call& c, std::string_view op) {
  const Items inputs = c.inputs();
  Values values = values_of(c.e, inputs);
  const int rank = rank_of(std::ranges::max(values, {}, rank_of));
  for (Value*& x : values) {
    while (rank_of(x) < rank) x = c.e.unsqueeze(x, 1);
  }
  c.masks = {merged_mask(c, inputs)};
  if (c.is_keras3() && op != "ADD" && op != "SUB")
    return {merge_unmasked(c.e, op, inputs, values, c.masks[0])};
  Value* y = values[0];
  for (size_t i = 1; i < values.size(); ++i) y = c.e.emit(op, {y, values[i]});
  return {y};
}

Values average(Call& c) {
  Value* sum = c.e.cast(merge(c, "ADD")[0], DType::kFloat32);
  return {with(c.e, "DIV", sum, static_cast<double>(c.inputs().size()))};
}

Values scaled_sum(Call& c) {
  const Values values = values_of(c.e, c.inputs());
  require(values.size() == 2, "it takes 2 inputs");
  return {c.e.emit("ADD", {values[0], with(c.e, "MUL", values[1], c.get("scale").real())})};
}

Values concatenate(Call& c) {
  const Items inputs = c.inputs();
  const int rank = rank_of(inputs[0].value), axis = normalize_axis(c.get("axis").integer(-1), rank);
  if (axis == rank - 1) {
    c.masks = {merged_mask(c, inputs)};
  } else if (std::ranges::any_of(inputs, &Item::mask)) {
    Values masks;
    for (const Item& input : inputs)
      masks.push_back(input.mask
                          ? input.mask
                          : filled(c.e, 1, DType::kBool, c.e.sizes(input.value, 0, rank - 1)));
    c.masks = {c.e.join(masks, axis)};
  }
  return {c.e.join(values_of(c.e, inputs), axis)};
}

Values dot(Call& c) {
  const Values values = values_of(c.e, c.inputs());
  require(values.size() == 2, "it takes 2 inputs");
  constexpr int64_t kSummed = -1;
  std::array<Labelled, 2> operands;
  Dims result = {0};
  for (const int i : {0, 1}) {
    auto& [x, labels] = operands[i] = {c.e.cast(values[i], DType::kFloat32), {0}};
    const int summed = normalize_axis(c.get("axes").integers(2, 0)[i], rank_of(x));
    if (summed == 0) c.get("axes").refuse();
    if (c.get("normalize").flag()) x = unit_length(c.e, x, {summed}, c.is_keras3() ? 1e-14 : 1e-12);
    for (int axis = 1; axis < rank_of(x); ++axis) {
      labels.push_back(axis == summed ? kSummed : result.size());
      if (axis != summed) result.push_back(labels.back());
    }
  }
  Value* y = contract(c.e, operands[0], operands[1], result);
  return {rank_of(y) == 1 ? c.e.unsqueeze(y, 1) : y};
}

/// `ids` in the form that the setting "output_mode" asks for.
Value* encoded(Call& c, Value* ids, int64_t count) {
  Emitter& e = c.e;
  const std::string mode = c.get("output_mode").word("int");
  const DType type = dtype_in(c.get("dtype"));
  if (mode == "int") return e.cast(ids, is_integer(type) ? type : DType::kInt32);
  if (mode != "one_hot" && mode != "multi_hot" && mode != "binary" && mode != "count")
    c.get("output_mode").refuse();
  if (mode == "one_hot" && rank_of(ids) > 1 && ids->shape().back().is(1)) ids = e.squeeze(ids, -1);
  const Values inputs = {e.cast(ids, DType::kInt32), e.scalar(count, DType::kInt32),
                         e.scalar(1, DType::kFloat32), e.scalar(0, DType::kFloat32)};
  Value* hot = e.emit("ONE_HOT", inputs, {{"axis", -1}});
  if (mode != "one_hot") {
    require(rank_of(ids) <= 2, "only inputs up to rank 2 can be counted");
    hot = e.reduce(mode == "count" ? "SUM" : "REDUCE_MAX", hot, {-2}, false);
  }
  return hot;
}

Values discretization(Call& c) {
  c.pass_over("num_bins epsilon");
  require(c.get("bin_boundaries").kind == Item::kList,
          "it has no bin_boundaries; give those that adapt() found to the layer, and save again");
  std::vector<float> bounds;
  for (const Item& bound : c.get("bin_boundaries").items)
    bounds.push_back(static_cast<float>(bound.real()));
  return {
      encoded(c, c.e.emit("BUCKETIZE", {c.x()}, {{"boundaries", bounds}}), std::ssize(bounds) + 1)};
}

/// The mask's index comes first, then those of unknown values, then the vocabulary's.
Values integer_lookup(Call& c) {
  Emitter& e = c.e;
  c.pass_over("max_tokens oov_token vocabulary_dtype vocabulary_size");
  if (c.get("oov_method").word("floormod") != "floormod") c.get("oov_method").refuse();
  const Item &words = c.get("vocabulary"), &mask = c.get("mask_token");
  require(words.kind == Item::kList,
          "its vocabulary is not in the architecture; give the layer get_vocabulary() as a list, "
          "and save again");
  const int64_t buckets = c.get("num_oov_indices").integer(1);
  if (buckets < 1) c.get("num_oov_indices").refuse();
  if (mask && c.get("output_mode").word("int") != "int") mask.refuse();
  std::vector<int64_t> tokens;
  for (const Item& word : words.items) {
    if (std::abs(word.real()) > 0x1p53) word.refuse();
    const bool is_special =
        word.real() == mask.real(NAN) || word.real() == c.get("oov_token").real(-1);
    if (!is_special) tokens.push_back(std::llround(word.real()));
  }
  const int64_t first_bucket = mask ? 1 : 0, first_word = first_bucket + buckets;

  Value* x = e.cast(c.in(), DType::kInt64);
  Value* matches =
      e.emit("EQUAL", {e.unsqueeze(x, -1), e.constant(Tensor::of({std::ssize(tokens)}, tokens))});
  Value* known = with(e, "ADD", place_of(e, "ARG_MAX", matches, -1, DType::kInt64), first_word);
  Value* unknown = with(e, "ADD", with(e, "FLOOR_MOD", x, buckets), first_bucket);
  Value* ids = e.emit("SELECT_V2", {e.reduce("REDUCE_ANY", matches, {-1}, false), known, unknown});
  if (mask) ids = masked(e, with(e, "NOT_EQUAL", x, mask.real()), ids);
  Value* y = encoded(c, ids, first_word + std::ssize(tokens));
  // Keras 3 gives every mode the type of its indices.
  return {c.is_keras3() ? e.cast(y, DType::kInt64) : y};
}

Values category_encoding(Call& c) { return {encoded(c, c.in(), c.get("num_tokens").integer())}; }

constexpr Lowering kLowerings[] = {
    {"Identity Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout "
     "GaussianDropout GaussianNoise ActivityRegularization",
     unchanged, Mask::kKept},
    {.names = "StochasticDepth", .lower = unchanged, .limits = "that of `keras.applications`"},
    {.names = "CustomScaleLayer", .lower = scaled_sum, .limits = "that of `keras.applications`"},
    {"RandomBrightness RandomContrast RandomFlip RandomHeight RandomRotation RandomTranslation "
     "RandomWidth RandomZoom AugMix CutMix MixUp RandAugment RandomColorDegeneration "
     "RandomColorJitter RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale "
     "RandomHue RandomInvert RandomPerspective RandomPosterization RandomSaturation "
     "RandomSharpness RandomShear",
     augmentation},
    {"Flatten", flatten},
    {"Masking", masking},
    {"Permute", permute},
    {"RepeatVector", repeat_vector},
    {"Reshape", reshape},
    {"Add", [](Call& c) { return merge(c, "ADD"); }},
    {"Maximum", [](Call& c) { return merge(c, "MAXIMUM"); }},
    {"Minimum", [](Call& c) { return merge(c, "MINIMUM"); }},
    {"Multiply", [](Call& c) { return merge(c, "MUL"); }},
    {"Subtract", [](Call& c) { return merge(c, "SUB"); }},
    {"Average", average},
    {"Concatenate", concatenate},
    {"Dot", dot},
    {.names = "IntegerLookup",
     .lower = integer_lookup,
     .limits = "dense results, from a vocabulary that was given as a list; not inverted"},
    {.names = "CategoryEncoding",
     .lower = category_encoding,
     .limits = "dense results, without count_weights"},
    {.names = "Discretization",
     .lower = discretization,
     .limits = "dense results, from bin_boundaries"},
};

}  // namespace

std::span<const Lowering> structure_layers() { return kLowerings; }

}  // namespace oned::keras
