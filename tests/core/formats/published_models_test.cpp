// Files that TensorFlow and ONE wrote.

#include <gtest/gtest.h>

#include "core/ir/text_form.h"
#include "tests/core/formats/round_trip.h"
#include "tests/support/models.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

std::vector<Bytes> all_bytes(const Model& model) {
  std::vector<Bytes> all;
  for (const Graph& graph : model.graphs) {
    for (const Value& value : graph.values()) all.push_back(value.data.value_or(Bytes()));
    for (const Node& node : graph.nodes()) {
      if (const auto* opaque = node.as<Opaque>()) all.push_back(opaque->custom_options);
    }
  }
  for (const Metadata& entry : model.metadata) all.push_back(entry.data);
  return all;
}

void expect_round_trip(const fs::path& path) {
  SCOPED_TRACE(path);
  const Model original = read_model(map_file(path));
  for (const auto placement : {BufferPlacement::kAutomatic, BufferPlacement::kAfterFlatBuffer}) {
    const Bytes first = circle_bytes(original, placement);
    const Model again = read_model(first);
    EXPECT_EQ(to_text(again), to_text(original));
    EXPECT_TRUE(all_bytes(again) == all_bytes(original));
    EXPECT_TRUE(circle_bytes(again, placement) == first);
  }
}

TEST(PublishedModels, TheExampleReadsAsItWasBuiltAndRoundTrips) {
  const fs::path path = source_folder() / "docs/examples/fashion_cnn.tflite";
  const Model model = read_model(map_file(path));
  EXPECT_EQ(operator_names(model),
            "CONV_2D MUL ADD RELU MAX_POOL_2D CONV_2D MUL ADD RELU MAX_POOL_2D "
            "CONV_2D MUL ADD RELU RESHAPE FULLY_CONNECTED SOFTMAX");
  EXPECT_EQ(concat(model.main().inputs()[0]->type), "f32[1, 28, 28, 1]");
  expect_round_trip(path);
}

TEST(PublishedModels, EveryTfliteAndCircleFileRoundTrips) {
  if (!fs::exists(shared_folder())) GTEST_SKIP() << "needs " << shared_folder();
  int count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(shared_folder() / "models")) {
    if (entry.path().extension() != ".tflite" && entry.path().extension() != ".circle") continue;
    EXPECT_NO_THROW(expect_round_trip(entry.path())) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace oned
