#include "core/ops/bcq.h"

#include <bit>
#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/tiling.h"
#include "core/ops/operands.h"

namespace oned::cpu {
namespace {

/// As wide as every CPU's vectors. Wider ones would push the tables out of the cache.
using Quad = float __attribute__((vector_size(16)));

/// For each 8 inputs, a table holds their sum under each of the 256 choices of signs. A byte of
/// code then costs one look-up. `Lanes` holds that sum for one sample or for several.
template <class Lanes>
class BcqProduct : public Kernel {
 public:
  BcqProduct(const BcqMatrix& weights, int64_t batch, Activation activation, int threads)
      : weights_(weights),
        batch_(batch),
        activation_(activation),
        groups_(divide_up(batch, kLanes)),
        // Each part builds the tables anew.
        parts_(weights.rows(),
               std::min<int64_t>(divide_up<int64_t>(threads, groups_), weights.rows() / 128)) {
    for (int64_t row = 0; row < weights.rows(); ++row) rows_.push_back(weights.row(row));
  }

  std::string name() const override { return "bcq_lookup_f32"; }
  int64_t tiles() const override { return groups_ * parts_.parts(); }
  size_t scratch_bytes() const override {
    return (kTables * kEntries + parts_.largest()) * sizeof(Lanes);
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const Range rows = parts_[tile % parts_.parts()];
    const int64_t sample = tile / parts_.parts() * kLanes,
                  samples = std::min(kLanes, batch_ - sample);
    auto* tables = reinterpret_cast<Lanes*>(scratch);
    Lanes* sums = tables + kTables * kEntries;
    std::fill_n(sums, rows.size(), Lanes{});
    for (int64_t column = 0; column < weights_.columns(); column += kTables * 8) {
      const int64_t columns = std::min(kTables * 8, weights_.columns() - column);
      const int64_t words = divide_up(columns, 32);
      Lanes x[kTables * 8] = {};
      for (int64_t k = 0; k < columns; ++k)
        std::memcpy(&x[k], io.input<float>() + (column + k) * batch_ + sample,
                    samples * sizeof(float));
      for (int64_t i = 0; i < 4 * words; ++i) fill_table(x + 8 * i, tables + i * kEntries);
      for (int64_t row = rows.first; row < rows.end; ++row) {
        for (int64_t i = rows_[row].first; i < rows_[row].end; ++i)
          sums[row - rows.first] +=
              look_up(tables, weights_.code(i) + column / 32, words) * weights_.scale(i);
      }
    }
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const float bias = io.input<float>(1) != nullptr ? io.input<float>(1)[row] : 0;
      const auto lanes = std::bit_cast<std::array<float, kLanes>>(sums[row - rows.first]);
      for (int64_t i = 0; i < samples; ++i)
        io.output<float>()[row * batch_ + sample + i] = activate(activation_, lanes[i] + bias);
    }
  }

 private:
  static constexpr int64_t kLanes = std::is_same_v<Lanes, Quad> ? 4 : 1;
  static constexpr int64_t kEntries = 256;
  /// 32 KiB of them at a time.
  static constexpr int64_t kTables = 32 / kLanes;

  static void fill_table(const Lanes* x, Lanes* table) {
    table[0] = Lanes{};
    for (int bit = 0, filled = 1; bit < 8; ++bit, filled *= 2) {
      for (int i = 0; i < filled; ++i) {
        table[filled + i] = table[i] + x[bit];
        table[i] -= x[bit];
      }
    }
  }

  static Lanes look_up(const Lanes* tables, const uint32_t* code, int64_t words) {
    Lanes sum{};
    for (int64_t i = 0; i < words; ++i, tables += 4 * kEntries) {
      const auto entry = [&](int byte) {
        return tables[byte * kEntries + (code[i] >> 8 * byte & 255)];
      };
      sum += (entry(0) + entry(1)) + (entry(2) + entry(3));
    }
    return sum;
  }

  BcqMatrix weights_;
  std::vector<BcqMatrix::Row> rows_;
  int64_t batch_;
  Activation activation_;
  int64_t groups_;
  Split parts_;
};

/// Four columns at a time.
void decode_row(const BcqMatrix& table, BcqMatrix::Row row, float* out) {
  static constexpr auto kSigns = [] {
    std::array<std::array<float, 4>, 16> signs{};
    for (int i = 0; i < 64; ++i) signs[i / 4][i % 4] = (i / 4 >> i % 4 & 1) != 0 ? 1 : -1;
    return signs;
  }();
  int64_t column = 0;
  for (; column + 4 <= table.columns(); column += 4) {
    Quad sum{};
    for (int64_t i = row.first; i < row.end; ++i)
      sum += std::bit_cast<Quad>(kSigns[table.code(i)[column / 32] >> column % 32 & 15]) *
             table.scale(i);
    std::memcpy(out + column, &sum, sizeof sum);
  }
  for (; column < table.columns(); ++column) out[column] = table.at(row, column);
}

}  // namespace

std::optional<Claim> claim_bcq_product(const Request& request) {
  const Node& node = request.node;
  const auto* op = node.as<BcqFullyConnected>();
  const std::optional<BcqMatrix> weights = BcqMatrix::constant_in(node);
  const std::optional<Activation> activation = request.clamp_with(op->activation);
  if (!weights || !activation) return std::nullopt;
  const auto prepare =
      [=, batch = node.input(0)->shape()[1].value()](const Preparation& with) -> Variants {
    if (batch == 1)
      return {std::make_shared<BcqProduct<float>>(*weights, batch, *activation, with.threads)};
    return {std::make_shared<BcqProduct<Quad>>(*weights, batch, *activation, with.threads)};
  };
  return Claim{{&node}, {node.input(0), node.input(3)}, {}, prepare};
}

std::optional<Claim> claim_bcq_gather(const Request& request) {
  const Node& node = request.node;
  const auto* op = node.as<BcqGather>();
  const std::optional<BcqMatrix> table = BcqMatrix::constant_in(node);
  if (!table) return std::nullopt;
  const auto body = [&node, table = *table, picks_rows = normalize_axis(op->axis, 2) == 0](
                        const Operands& io, Range) {
    const TensorType& type = node.input(2)->type;
    const TensorView indices(type, {io.inputs[0], static_cast<size_t>(type.bytes())});
    const int64_t count = type.elements();
    float* out = io.output<float>();
    with_context(node, [&] {
      for (int64_t i = 0; picks_rows && i < count; ++i)
        decode_row(table, table.row(index_at(indices, i, table.rows())), out + i * table.columns());
      for (int64_t y = 0; !picks_rows && y < table.rows(); ++y) {
        const BcqMatrix::Row row = table.row(y);
        for (int64_t i = 0; i < count; ++i)
          *out++ = table.at(row, index_at(indices, i, table.columns()));
      }
    });
  };
  // One tile, since an index out of range must fail on the caller's thread.
  return Claim{{&node}, {node.input(2)}, {}, over_ranges("bcq_gather_f32", {1}, body)};
}

}  // namespace oned::cpu
