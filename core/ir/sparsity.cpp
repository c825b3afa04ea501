#include "core/ir/sparsity.h"

#include <numeric>
#include <utility>

namespace oned {
namespace {

/// One level's extent in the dense tensor.
struct Span {
  int64_t size;
  int64_t stride;
};

/// From the outermost level in.
std::vector<Span> spans_of(const ValueInfo& constant) {
  const auto& [order, block_map, levels] = *constant.sparsity;
  const Dims dims = constant.type.shape.dims(), strides = dims.strides();
  std::vector<int32_t> all(dims.size() + block_map.size());
  std::iota(all.begin(), all.end(), 0);
  require(std::ranges::is_permutation(order, all) && levels.size() == all.size(),
          "its sparsity does not list each of its ", all.size(), " levels once");

  std::vector<Span> by_axis;
  by_axis.reserve(all.size());
  for (int axis = 0; axis < dims.size(); ++axis) by_axis.push_back({dims[axis], strides[axis]});
  for (const int32_t axis : block_map) {
    require(0 <= axis && axis < dims.size() && std::ranges::count(block_map, axis) == 1,
            "its sparsity cannot cut axis ", axis, " into blocks");
    const auto place = std::ranges::find(order, std::ssize(by_axis)) - order.begin();
    const int64_t block = levels[place].dense_size;
    require(!levels[place].compressed && block > 0 && dims[axis] % block == 0, "blocks of ", block,
            " do not fit axis ", axis, " of ", dims);
    by_axis[axis] = {dims[axis] / block, strides[axis] * block};
    by_axis.push_back({block, strides[axis]});
  }
  std::vector<Span> spans;
  spans.reserve(all.size());
  for (const int32_t axis : order) spans.push_back(by_axis[axis]);
  return spans;
}

/// How many positions the level has, if the one above has `above`.
int64_t verify_level(const Sparsity::Level& level, int64_t size, int64_t above) {
  if (!level.compressed) {
    require(level.dense_size == size, "a dense level has size ", level.dense_size, ", not ", size);
    return above * size;
  }
  const std::vector<int32_t>& segments = level.segments;
  require(std::ssize(segments) == above + 1 && segments[0] == 0 &&
              std::ranges::is_sorted(segments) && segments.back() == std::ssize(level.indices),
          "its sparse segments do not fit its indices");
  for (int64_t row = 0; row < above; ++row) {
    require(segments[row + 1] - segments[row] <= size, "a sparse row has over ", size, " indices");
  }
  for (const int32_t index : level.indices) {
    require(0 <= index && index < size, "sparse index ", index, " is outside [0, ", size, ")");
  }
  return segments.back();
}

struct Expansion {
  const std::vector<Sparsity::Level>& levels;
  std::vector<Span> spans;
  int64_t element_bytes;
  const std::byte* stored;
  std::byte* dense;

  void copy(size_t depth, int64_t position, int64_t target) const {
    if (depth == levels.size()) {
      std::copy_n(stored + position * element_bytes, element_bytes, dense + target * element_bytes);
      return;
    }
    const Sparsity::Level& level = levels[depth];
    const auto [size, stride] = spans[depth];
    const int64_t first = level.compressed ? level.segments[position] : position * size;
    const int64_t end = level.compressed ? level.segments[position + 1] : first + size;
    for (int64_t at = first; at < end; ++at) {
      copy(depth + 1, at, target + stride * (level.compressed ? level.indices[at] : at - first));
    }
  }
};

}  // namespace

void verify_sparse(const ValueInfo& constant) {
  const int64_t element_bytes = element_size(constant.type.dtype);
  require(element_bytes > 0, constant.type.dtype, " cannot be sparse");
  const std::vector<Span> spans = spans_of(constant);
  int64_t stored = 1;
  for (size_t i = 0; i < spans.size(); ++i) {
    stored = verify_level(constant.sparsity->levels[i], spans[i].size, stored);
  }
  require(std::cmp_equal(constant.data->size(), stored * element_bytes), "it has ",
          constant.data->size(), " bytes, but its ", stored, " stored elements take ",
          stored * element_bytes);
}

Bytes densified(const ValueInfo& constant) {
  Buffer dense(constant.type.bytes());
  Expansion{constant.sparsity->levels, spans_of(constant), element_size(constant.type.dtype),
            constant.data->data(), dense.data()}
      .copy(0, 0, 0);
  return std::move(dense).freeze();
}

}  // namespace oned
