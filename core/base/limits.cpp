#include "core/base/limits.h"

#include "core/base/error.h"

namespace oned {

void Limit::refuse(std::string_view subject, uint64_t amount) const {
  fail(subject, ' ', amount, ' ', definition.unit, ", past the limit of ", value(),
       " that oned's --", definition.flag, " sets");
}

namespace limits {

constexpr int64_t kMebibyte = 1 << 20;

constinit Limit file_bytes({"max_file_megabytes", "bytes", 65536, 1 << 24,
                            "the largest file that it takes", kMebibyte});
constinit Limit archive_bytes({"max_archive_megabytes", "bytes", 16384, 1 << 24,
                               "the most that a zip may expand to", kMebibyte});
constinit Limit tensor_bytes({"max_tensor_megabytes", "bytes", 16384, 1 << 24,
                              "the largest tensor of a model", kMebibyte});
// The highest is kMaxRank, for which Dims has room.
constinit Limit rank({"max_rank", "axes", 12, 12, "the most axes of a tensor"});
constinit Limit operators({"max_operators", "operators", 500'000, 100'000'000,
                           "the most operators of a model, with its functions inlined"});
// Each level takes stack.
constinit Limit nesting({"max_nesting", "levels", 100, 256,
                         "how deep subgraphs and functions may lie within each other"});

std::span<Limit* const> all() {
  static constexpr Limit* kAll[] = {&file_bytes, &archive_bytes, &tensor_bytes,
                                    &rank,       &operators,     &nesting};
  return kAll;
}

}  // namespace limits
}  // namespace oned
