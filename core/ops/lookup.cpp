#include "core/ops/lookup.h"

#include "core/ops/copying.h"
#include "core/ops/fingerprint.h"
#include "core/ops/hybrid.h"
#include "core/ops/integer_math.h"
#include "core/ops/operands.h"

namespace oned {

static Shape row_shape(const Inference& io, int table) {
  require(io.shape(table).rank() >= 1, "input ", table, " cannot be a scalar");
  return io.shape(table).from(1);
}

static void infer(const EmbeddingLookup&, Inference& io) {
  require_integers(io, 0);
  const TensorType& table = io.input(1);
  const bool dequantizes = is_float(io.declared(0).dtype) && is_integer(table.dtype);
  if (dequantizes) {
    io.supported_if(table.is_quantized(), "the table has no scale");
    io.supported_if(!table.quantization.is_per_channel() || table.quantization.axis == 0,
                    "the table is not quantized by rows");
    io.supported_if(io.declared(0).dtype != DType::kBFloat16, "bfloat16 output is not supported");
  }
  io.set_output(0, dequantizes ? io.declared(0).dtype : table.dtype,
                io.shape(0, 1) + row_shape(io, 1));
}

static void eval(const EmbeddingLookup&, Evaluation& io) {
  const TensorView ids = io.input(0), table = io.input(1);
  const MutableTensorView output = io.output();
  const int64_t rows = table.dims()[0], width = table.dims().from(1).product();
  const bool has_signed_bytes = table.dtype() == DType::kUInt8 && are_hybrid_weights(table.type());
  for (int64_t i = 0, count = ids.elements(); i < count; ++i) {
    const int64_t row = index_at(ids, i, rows);
    if (output.dtype() == table.dtype()) {
      ElementCopier(table, output)(row * width, i * width, width);
      continue;
    }
    for (int64_t column = 0; column < width; ++column) {
      const int64_t stored = integer_at(table, row * width + column);
      set_number(
          output, i * width + column,
          dequantize(has_signed_bytes ? static_cast<int8_t>(stored) : stored, table.affine(row)));
    }
  }
}

constinit const OpDef EmbeddingLookup::def = define<EmbeddingLookup, infer, eval>(
    {.name = "EMBEDDING_LOOKUP", .inputs = 2, .types = kMovableTypes, .typed_input = 1});

std::span<const std::string_view> enumerator_names(Combiner) {
  static constexpr std::string_view kNames[] = {"SUM", "MEAN", "SQRTN"};
  return kNames;
}

static void infer(const EmbeddingLookupSparse&, Inference& io) {
  require_integers(io, 0);
  const Dim count = unify(io.shape(0, 1)[0], io.shape(3, 1)[0]);
  const Shape dense = listed_shape(io, 2), row = row_shape(io, 4);
  require_integers(io, 1, {count, io.shape(2)[0]});
  require(!dense.has_rank() || dense.rank() >= 1, "the dense shape is empty");
  io.supports_types(3, kFloat32Only);
  io.set_output(0, io.type(4), dense.has_rank() ? dense.first(dense.rank() - 1) + row : dense);
}

static void eval(const EmbeddingLookupSparse& op, Evaluation& io) {
  const TensorView ids = io.input(0), coordinates = io.input(1), table = io.input(4);
  const Dims dense = to_dims(io.input(2)), buckets = dense.first(dense.size() - 1);
  const int64_t rows = table.dims()[0], width = table.dims().from(1).product();
  const std::span<const float> weights = io.input(3).as<float>();
  const std::span<float> out = io.output().as<float>(),
                         totals = io.scratch<float>(buckets.product());
  const std::span<bool> is_used = io.scratch<bool>(buckets.product());
  clear_bytes(io.output());
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const int64_t bucket = position_at(coordinates, i * dense.size(), buckets);
    const float* row = table.as<float>().data() + index_at(ids, i, rows) * width;
    for (int64_t j = 0; j < width; ++j) out[bucket * width + j] += row[j] * weights[i];
    totals[bucket] += op.combiner == Combiner::kSqrtN ? weights[i] * weights[i] : weights[i];
    is_used[bucket] = true;
  }
  if (op.combiner == Combiner::kSum) return;
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const float total = totals[i / width];
    if (is_used[i / width]) out[i] /= op.combiner == Combiner::kSqrtN ? std::sqrt(total) : total;
  }
}

constinit const OpDef EmbeddingLookupSparse::def =
    define<EmbeddingLookupSparse, infer, eval>({.name = "EMBEDDING_LOOKUP_SPARSE",
                                                .options = "EmbeddingLookupSparseOptions",
                                                .inputs = 5,
                                                .types = kFloat32Only,
                                                .typed_input = 4});

static void infer(const HashtableLookup&, Inference& io) {
  const Shape row = row_shape(io, 2);
  require_integers(io, 1, {io.shape(2)[0]});
  io.require_same_type(0, 1);
  io.supports_types(0, {DType::kInt32});
  io.set_output(0, io.type(2), io.shape(0, 1) + row);
  io.set_output(1, DType::kUInt8, io.shape(0));
}

static void eval(const HashtableLookup&, Evaluation& io) {
  const std::span<const int32_t> queries = io.input(0).as<int32_t>(),
                                 keys = io.input(1).as<int32_t>();
  const int64_t width = io.input(2).dims().from(1).product();
  const ElementCopier copy(io.input(2), io.output(0));
  const std::span<uint8_t> hits = io.output(1).as<uint8_t>();
  clear_bytes(io.output(0));
  for (int64_t i = 0; i < std::ssize(queries); ++i) {
    const auto found = std::ranges::lower_bound(keys, queries[i]);
    hits[i] = found != keys.end() && *found == queries[i];
    if (hits[i] != 0) copy((found - keys.begin()) * width, i * width, width);
  }
}

constinit const OpDef HashtableLookup::def = define<HashtableLookup, infer, eval>(
    {.name = "HASHTABLE_LOOKUP", .inputs = 3, .outputs = 2, .typed_input = 2});

std::span<const std::string_view> enumerator_names(Projection) {
  static constexpr std::string_view kNames[] = {"UNKNOWN", "SPARSE", "DENSE"};
  return kNames;
}

static void infer(const LshProjection& op, Inference& io) {
  require(op.type != Projection::kUnknown, "its type is neither SPARSE nor DENSE");
  const Shape& seeds = io.shape(0, 2);
  require(seeds[1].value_or(0) <= 32, "a hash cannot have ", seeds[1], " bits");
  require(io.shape(1).rank() >= 1, "the items cannot be a scalar");
  io.supports_types(0, kFloat32Only);
  if (io.has_input(2)) {
    require(!io.shape(2, 1)[0].conflicts_with(io.shape(1)[0]), "weights ", io.shape(2),
            " do not fit items ", io.shape(1));
    io.supports_types(2, kFloat32Only);
  }
  io.set_output(0, DType::kInt32, {op.type == Projection::kDense ? seeds.elements() : seeds[0]});
}

static void eval(const LshProjection& op, Evaluation& io) {
  const TensorView seeds = io.input(0), items = io.input(1);
  const int64_t hashes = seeds.dims()[0], bits = seeds.dims()[1], count = items.dims()[0];
  const int64_t item_bytes = byte_size(items.dtype(), items.dims().from(1).product());
  const std::span<std::byte> key = io.scratch<std::byte>(sizeof(float) + item_bytes);
  const auto sign_bit = [&](int64_t seed) {
    std::byte* after_seed =
        std::copy_n(seeds.bytes() + seed * sizeof(float), sizeof(float), key.data());
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(items.bytes() + i * item_bytes, item_bytes, after_seed);
      const double weight = io.has_input(2) ? io.input(2).as<float>()[i] : 1;
      sum += weight * static_cast<double>(static_cast<int64_t>(fingerprint64(key)));
    }
    return sum > 0;
  };
  const std::span<int32_t> out = io.output().as<int32_t>();
  for (int64_t hash = 0; hash < hashes; ++hash) {
    int64_t bucket = hash;
    for (int64_t seed = hash * bits; seed < (hash + 1) * bits; ++seed) {
      bucket = 2 * bucket + sign_bit(seed);
      if (op.type == Projection::kDense) out[seed] = static_cast<int32_t>(bucket % 2);
    }
    if (op.type == Projection::kSparse) out[hash] = static_cast<int32_t>(bucket);
  }
}

constinit const OpDef LshProjection::def = define<LshProjection, infer, eval>(
    {.name = "LSH_PROJECTION",
     .options = "LSHProjectionOptions",
     .inputs = {2, 3},
     .types = kIntegerTypes | kFloatTypes | TypeSet{DType::kBool},
     .typed_input = 1});

}  // namespace oned
