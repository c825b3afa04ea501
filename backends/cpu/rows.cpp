#include "backends/cpu/rows.h"

#include "backends/cpu/dispatch.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {
namespace {

/// A tile is some rows, which pass through scratch memory a few at a time.
class QuantizedRowsKernel : public Kernel {
 public:
  QuantizedRowsKernel(std::string name, const TensorType& from, const TensorType& to,
                      int64_t length, RowFunction function, const KernelTable& table, int threads)
      : name_(std::move(name)),
        length_(length),
        batch_(divide_up(kBatchElements, length)),
        in_bytes_(length * element_size(from.dtype)),
        out_bytes_(length * element_size(to.dtype)),
        rows_(Split::among(threads, to.elements() / length, 5 * length)),
        decode_(table, from, {}),
        encode_(table, {}, to),
        function_(std::move(function)) {}

  std::string name() const override { return name_; }
  int64_t tiles() const override { return rows_.parts(); }
  size_t scratch_bytes() const override { return batch_ * length_ * sizeof(float); }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    auto* floats = reinterpret_cast<float*>(scratch);
    const Range some = rows_[tile];
    for (int64_t row = some.first; row < some.end; row += batch_) {
      const int64_t count = std::min(batch_, some.end - row);
      decode_(io.inputs[0] + row * in_bytes_, scratch, count * length_);
      function_(floats, floats, count);
      encode_(scratch, io.outputs[0] + row * out_bytes_, count * length_);
    }
  }

 private:
  static constexpr int64_t kBatchElements = 2048;

  std::string name_;
  int64_t length_;
  int64_t batch_;
  /// Of a row.
  int64_t in_bytes_;
  int64_t out_bytes_;
  Split rows_;
  Converter decode_;
  Converter encode_;
  RowFunction function_;
};

}  // namespace

const KernelTable& row_kernels(const Request& request) {
  return is_float(request.node.output()->dtype()) ? request.table : exact_form(&request.table);
}

Claim claim_rows(const Request& request, std::string_view family, const TensorType& from,
                 int64_t length, const RowFunction& function) {
  const Node& node = request.node;
  const std::string name = kernel_name(family, from, request.table);
  Claim claim{{&node}, {node.input(0)}, {0}};
  if (is_float(from.dtype)) {
    claim.prepare = over_ranges(name, {from.elements() / length, 4 * length},
                                [=](const Operands& io, Range rows) {
                                  function(io.input<float>() + rows.first * length,
                                           io.output<float>() + rows.first * length, rows.size());
                                });
  } else {
    claim.prepare = [=, &to = node.output()->type,
                     &table = request.table](const Preparation& preparation) {
      return Variants{std::make_shared<QuantizedRowsKernel>(name, from, to, length, function, table,
                                                            preparation.threads)};
    };
  }
  return claim;
}

}  // namespace oned::cpu
