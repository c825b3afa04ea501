#include <gmock/gmock.h>

#include "backends/builtin.h"
#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/ops/registry.h"
#include "core/runtime/footprint.h"
#include "core/runtime/pinning.h"
#include "core/runtime/session.h"
#include "tests/core/runtime/heap.h"
#include "tests/support/files.h"

namespace oned {
namespace {

int64_t arena_bytes(std::string_view text) {
  return static_footprint(parse_model(text).main(), builtin_backends())->arena_bytes;
}

TEST(Memory, ElementwiseOperatorsAndReshapesNeedOneBuffer) {
  EXPECT_EQ(
      arena_bytes("input x: f32[64]  output SIN(RESHAPE(TANH(ADD(NEG(x), x)), i32[2] {8, 8}))"),
      256);
}

TEST(Memory, ThePartsOfConcatenationsAndSplitsLieInTheirWhole) {
  EXPECT_EQ(arena_bytes("input x: f32[1, 64]  output CONCATENATION(NEG(x), TANH(x)) {axis: 1}"),
            512);
  EXPECT_EQ(arena_bytes(R"(
    input x: f32[64]
    a: f32, b: f32 = SPLIT(i32[] {0}, NEG(x)) {num_splits: 2}
    output a output b)"),
            256);
}

void expect_tight_and_off_the_heap(Model model) {
  if (std::optional<Graph> pinned = with_batch_of_one(model.main()))
    model.main() = std::move(*pinned);
  const std::optional<Footprint> footprint = static_footprint(model.main(), builtin_backends());
  if (!footprint) return;
  EXPECT_LE(footprint->arena_bytes, 1.1 * footprint->live_bytes);
  const std::vector<Tensor> tensors = random_inputs(model.main());
  const std::vector<TensorView> inputs = views_of(tensors);
  for (const int threads : {1, 2}) {
    Session session(std::make_shared<Program>(model, builtin_backends(), ProgramOptions{threads}));
    const int64_t at_start = allocations();
    session.run(inputs);
    const int64_t when_warm = allocations();
    session.run(inputs);
    EXPECT_EQ(allocations(), when_warm);
    EXPECT_GT(when_warm, at_start) << "allocations are not counted";
  }
}

TEST(Memory, AWarmRunAllocatesNothing) {
  expect_tight_and_off_the_heap(
      read_model(map_file(source_folder() / "docs/examples/fashion_cnn.tflite")));
  expect_tight_and_off_the_heap(parse_model(R"(
    input x: f32[1, 6, 8]
    output GRU(CUMSUM(x, i32[] {1}), random f32[6, 2], _, random f32[6, 8], _, f32[1, 2] {0, 0}))"));
}

TEST(Memory, PublishedStaticModelsAreTightAndOffTheHeap) {
  if (!exists(shared_folder())) GTEST_SKIP() << "needs ../shared";
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(shared_folder() / "models")) {
    if (entry.path().extension() != ".tflite" && entry.path().extension() != ".circle") continue;
    SCOPED_TRACE(entry.path());
    expect_tight_and_off_the_heap(read_model(map_file(entry.path())));
  }
}

}  // namespace
}  // namespace oned
