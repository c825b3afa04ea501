#include "core/ops/random.h"

#include <atomic>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ir/state.h"
#include "core/ops/operands.h"
#include "core/ops/philox.h"

namespace oned {
namespace {

using Block = std::array<uint32_t, 4>;

std::atomic<int> repeatable_scopes = 0;

State::RandomStream& stream_of(const Seeded& op, const Evaluation& io) {
  const auto [entry, is_new] = io.state().streams.try_emplace(&op);
  if (!is_new) return entry->second;
  // LiteRT keeps 32 bits of each seed.
  const auto narrowed = [](int64_t seed) -> uint64_t { return static_cast<int32_t>(seed); };
  entry->second = {narrowed(op.seed), narrowed(op.seed2)};
  if (op.seed == 0 && op.seed2 == 0 && repeatable_scopes == 0) {
    std::random_device entropy;
    entry->second = {entropy(), entropy()};
  }
  return entry->second;
}

Block draw(State::RandomStream& stream) {
  return philox(stream.seed, stream.position++, stream.seed2);
}

/// `sample` makes the float for a place in a block.
template <class Sample>
void fill_from_blocks(State::RandomStream& stream, const Evaluation& io, const Sample& sample) {
  const std::span<float> out = io.output().as<float>();
  Block block{};
  for (size_t i = 0; i < out.size(); ++i) {
    if (i % block.size() == 0) block = draw(stream);
    out[i] = sample(block, i % block.size());
  }
}

float uniform(const Block& block, size_t i) { return unit_float(block[i]); }

/// The running sums of exp(logit), scaled. Logits that are not finite are never drawn.
void accumulate_odds(std::span<const float> logits, std::span<double> sums) {
  double largest = std::numeric_limits<float>::lowest(), sum = 0;
  for (const double logit : logits) {
    if (std::isfinite(logit)) largest = std::max(largest, logit);
  }
  for (size_t i = 0; i < logits.size(); ++i) {
    sums[i] = sum += std::isfinite(logits[i]) ? std::exp(logits[i] - largest) : 0;
  }
}

}  // namespace

RepeatableRandomness::RepeatableRandomness() { ++repeatable_scopes; }

RepeatableRandomness::~RepeatableRandomness() { --repeatable_scopes; }

template <class Op>
static void infer_filled(const Op&, Inference& io) {
  const int64_t rank = io.shape(0, 1)[0].value_or(-1);
  require(rank <= kMaxRank, "rank ", rank, " is past the limit of ", kMaxRank);
  Shape shape = rank < 0 ? Shape::unranked() : Shape::unknown(static_cast<int>(rank));
  if (const std::optional<Dims> sizes = io.constant_dims(0)) {
    require(std::ranges::all_of(*sizes, [](int64_t size) { return size >= 0; }), "shape ", *sizes,
            " has a negative size");
    shape = Shape(*sizes);
  }
  const DType type = is_float(io.declared(0).dtype) ? io.declared(0).dtype : DType::kFloat32;
  io.supported_if(type == DType::kFloat32, type, " output is not supported");
  io.set_output(0, type, std::move(shape));
}

static void eval(const RandomUniform& op, Evaluation& io) {
  fill_from_blocks(stream_of(op, io), io, uniform);
}

constinit const OpDef RandomUniform::def =
    define<RandomUniform, infer_filled, eval>({.name = "RANDOM_UNIFORM",
                                               .options = "RandomOptions",
                                               .kind = OpKind::kStateful,
                                               .types = kIndexTypes});

static void infer(const StatelessRandomUniform& op, Inference& io) {
  require_integers(io, 1, {2});
  infer_filled(op, io);
}

static void eval(const StatelessRandomUniform&, Evaluation& io) {
  // TensorFlow scrambles the seeds with one block under this key.
  constexpr uint64_t kKey = 0x02461e293ec8f720;
  const Block mixed = philox(kKey, integer_at(io.input(1), 0), integer_at(io.input(1), 1));
  State::RandomStream stream{uint64_t{mixed[1]} << 32 | mixed[0],
                             uint64_t{mixed[3]} << 32 | mixed[2]};
  fill_from_blocks(stream, io, uniform);
}

constinit const OpDef StatelessRandomUniform::def = define<StatelessRandomUniform, infer, eval>(
    {.name = "StatelessRandomUniform", .inputs = 2, .types = kIndexTypes, .custom = Custom::kMap});

/// Box and Muller's transform of each pair of words.
static void eval(const RandomStandardNormal& op, Evaluation& io) {
  fill_from_blocks(stream_of(op, io), io, [](const Block& block, size_t i) {
    const float radius = std::sqrt(-2 * std::log(std::max(unit_float(block[i / 2 * 2]), 1e-7F)));
    const auto angle = static_cast<float>(2 * std::numbers::pi * unit_float(block[i / 2 * 2 + 1]));
    return radius * (i % 2 == 0 ? std::sin(angle) : std::cos(angle));
  });
}

constinit const OpDef RandomStandardNormal::def =
    define<RandomStandardNormal, infer_filled, eval>({.name = "RANDOM_STANDARD_NORMAL",
                                                      .options = "RandomOptions",
                                                      .kind = OpKind::kStateful,
                                                      .types = kIndexTypes});

static void infer(const Multinomial&, Inference& io) {
  const Shape& logits = io.shape(0, 2);
  require(!logits[1].is(0), "there are no classes");
  require(!io.shape(1).elements().conflicts_with(1), "the number of samples has shape ",
          io.shape(1));
  Dim samples = Dim::unknown();
  if (const std::optional<Dims> count = io.constant_dims(1)) {
    require((*count)[0] >= 0, "the number of samples is ", (*count)[0]);
    samples = (*count)[0];
  }
  io.set_output(0, io.declared(0).dtype == DType::kInt32 ? DType::kInt32 : DType::kInt64,
                {logits[0], samples});
}

static void eval(const Multinomial& op, Evaluation& io) {
  const MutableTensorView output = io.output();
  const int64_t rows = output.dims()[0], samples = output.dims()[1],
                classes = io.input(0).dims()[1];
  // TensorFlow reserves this much of the stream for a run, however little it draws.
  State::RandomStream stream = stream_of(op, io);
  stream_of(op, io).position += rows * round_up(samples, 4) * 512;

  const std::span<double> sums = io.scratch<double>(classes);
  Block block{};
  for (int64_t i = 0; i < rows * samples; ++i) {
    if (i % samples == 0) {
      accumulate_odds(io.input(0).as<float>().subspan(i / samples * classes, classes), sums);
    }
    if (i % 2 == 0) block = draw(stream);
    const uint64_t bits = uint64_t{block[i % 2 * 2] & 0xfffff} << 32 | block[i % 2 * 2 + 1];
    const double target = static_cast<double>(bits) * 0x1p-52 * sums.back();
    set_number(output, i,
               static_cast<double>(std::ranges::upper_bound(sums, target) - sums.begin()));
  }
}

constinit const OpDef Multinomial::def =
    define<Multinomial, infer, eval>({.name = "MULTINOMIAL",
                                      .options = "RandomOptions",
                                      .inputs = 2,
                                      .kind = OpKind::kStateful,
                                      .types = kFloat32Only});

}  // namespace oned
