#include "core/import/keras/spatial.h"

namespace oned::keras {
namespace {

// Layers and operators that pad, crop or resize spatial axes.

Values pad_or_crop(Call& c) {
  const Spatial space(c);
  const bool crops = c.layer.type.starts_with("Cropping");
  const Item& amounts = c.get(crops ? "cropping" : "padding");
  Dims before = Dims::filled(space.count + 2, 0), after = before;
  for (int i = 0; i < space.count; ++i) {
    const bool is_per_axis = space.count > 1 && amounts.kind == Item::kList;
    const Dims ends = (is_per_axis ? amounts.at(i) : amounts).integers(2, 0);
    before[1 + i] = crops ? -ends[0] : ends[0];
    after[1 + i] = crops ? -ends[1] : ends[1];
  }
  return {space.restored(pad(c.e, space.channels_last(c.in()), before, after))};
}

Value* resized(Emitter& e, Value* x, Value* size, const Item& method, std::string_view otherwise) {
  const std::string name = method.word(otherwise);
  if (name != "nearest" && name != "bilinear") method.refuse();
  if (name == "bilinear") x = e.cast(x, DType::kFloat32);
  return e.emit(name == "nearest" ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR", {x, size},
                {{"half_pixel_centers", 1}});
}

Values up_sampling(Call& c) {
  const Spatial space(c);
  const Dims factors = c.get("size").integers(space.count, 2);
  Value* x = space.channels_last(c.in());
  if (space.count == 2) {
    if (std::ranges::min(factors) < 1) c.get("size").refuse();
    Value* size = c.e.emit("MUL", {c.e.sizes(x, 1, 3), c.e.integers(factors)});
    return {space.restored(resized(c.e, x, size, c.get("interpolation"), "nearest"))};
  }
  for (int i = 0; i < space.count; ++i) x = repeat(c.e, x, 1 + i, factors[i]);
  return {space.restored(x)};
}

Dims target_size(Call& c) {
  const Dims size = c.get("size") ? c.get("size").integers(2, 0)
                                  : Dims{c.get("height").integer(), c.get("width").integer()};
  require(std::ranges::min(size) > 0, "an image cannot have size ", size);
  return size;
}

/// The sides of the images with the proportions of `size` that are as wide and as high as `x`.
Dims in_proportion(const Value* x, const Dims& size) {
  const auto scaled = [](int64_t length, int64_t times, int64_t over) {
    return static_cast<int64_t>(
        std::min(static_cast<float>(length * times) / static_cast<float>(over), 2e9F));
  };
  return {scaled(size_of(x, 2), size[0], size[1]), scaled(size_of(x, 1), size[1], size[0])};
}

/// The middle of the image, where it is larger than `size`.
Value* centre(Emitter& e, Value* x, const Dims& size) {
  for (const int axis : {1, 2}) {
    const int64_t side = std::max<int64_t>(size[axis - 1], 1);
    if (x->shape()[axis].is_known()) {
      const int64_t excess = size_of(x, axis) - side;
      if (excess > 0) x = e.slice(x, axis, excess / 2, excess / 2 + side);
      continue;
    }
    Value* first = with(e, "FLOOR_DIV", with(e, "SUB", e.sizes(x, axis, axis + 1), side), 2);
    Dims sizes = Dims::filled(4, -1);
    sizes[axis] = side;
    Shape shape = x->shape();
    shape[axis] = side;
    x = e.emit("SLICE", {x, pad(e, first, {axis}, {3 - axis}), e.integers(sizes)});
    x->type.shape = unify(x->shape(), shape);
  }
  return x;
}

Values resize(Call& c) {
  const Spatial space(c);
  Value* x = space.channels_last(c.layer.is_operator ? c.in() : c.x());
  const Item& method = c.get("interpolation method");
  const Item& given = c.get("size");
  if (std::ranges::count(given.leaves(), Item::kTensor, &Item::kind) > 0)
    return {space.restored(resized(c.e, x, c.operand(given), method, "bilinear"))};

  const Dims size = target_size(c);
  const double fill = c.get("fill_value").real(0);
  if (c.get("fill_mode").word("constant") != "constant") c.get("fill_mode").refuse();
  if (c.get("crop_to_aspect_ratio").flag()) x = centre(c.e, x, in_proportion(x, size));
  if (c.get("pad_to_aspect_ratio").flag()) {
    const Dims sides = in_proportion(x, size);
    Dims margins = Dims::filled(4, 0);
    for (const int axis : {1, 2})
      margins[axis] = std::max<int64_t>(sides[axis - 1] - size_of(x, axis), 0) / 2;
    x = pad(c.e, x, margins, margins, fill);
  }
  return {space.restored(resized(c.e, x, c.e.integers(size), method, "bilinear"))};
}

/// Outside training, a RandomCrop of Keras 2 takes the largest part that has its proportions.
Values crop(Call& c) {
  const Spatial space(c);
  const Dims size = target_size(c);
  Value* x = space.channels_last(c.x());
  c.pass_over("rng_type");
  if (c.layer.type == "RandomCrop" && c.is_keras3()) {
    require(c.import.version >= Version{3, 15} || x->shape().first(3).from(1).same_as(Shape(size)),
            "the releases of Keras 3 differ in what it does outside training; use CenterCrop");
    return {space.restored(x)};
  }
  const bool is_large =
      x->shape()[1].value_or(size[0]) >= size[0] && x->shape()[2].value_or(size[1]) >= size[1];
  if (is_large && c.layer.type == "CenterCrop") return {space.restored(centre(c.e, x, size))};
  x = centre(c.e, x, in_proportion(x, size));
  return {space.restored(resized(c.e, x, c.e.integers(size), {}, "bilinear"))};
}

Values move_blocks(Call& c, std::string_view op) {
  const Spatial space(c);
  return {space.restored(c.e.emit(op, {space.channels_last(c.in())},
                                  {{"block_size", c.get("block_size").integer()}}))};
}

constexpr std::string_view kResizeLimits = "bilinear or nearest, without antialiasing";

constexpr Lowering kLayers[] = {
    {"ZeroPadding1D ZeroPadding2D ZeroPadding3D Cropping1D Cropping2D Cropping3D", pad_or_crop},
    {"UpSampling1D UpSampling3D", up_sampling},
    {.names = "UpSampling2D", .lower = up_sampling, .limits = "bilinear or nearest"},
    {.names = "Resizing", .lower = resize, .limits = kResizeLimits},
    {.names = "CenterCrop",
     .lower = crop,
     .limits = "an image of unknown size may not be smaller than the crop"},
    {.names = "RandomCrop",
     .lower = crop,
     .limits = "from Keras 3.0 to 3.14, only if it keeps the size"},
};

constexpr Lowering kOperators[] = {
    {.names = "resize image.resize", .lower = resize, .limits = kResizeLimits},
    {"depth_to_space", [](Call& c) { return move_blocks(c, "DEPTH_TO_SPACE"); }},
    {"space_to_depth", [](Call& c) { return move_blocks(c, "SPACE_TO_DEPTH"); }},
};

}  // namespace

std::span<const Lowering> image_layers() { return kLayers; }
std::span<const Lowering> image_operators() { return kOperators; }

}  // namespace oned::keras
