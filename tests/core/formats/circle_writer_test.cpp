#include <gtest/gtest.h>

#include <set>

#include "core/formats/options_table.h"
#include "core/ir/text_form.h"
#include "tests/core/formats/json_model.h"
#include "tests/core/formats/round_trip.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Value& value_named(const Graph& graph, std::string_view name) {
  return *std::ranges::find(graph.values(), name, &Value::name);
}

/// Writes it, and expects what is read back to be written the same.
Model stable_round_trip(const Model& model,
                        BufferPlacement placement = BufferPlacement::kAutomatic) {
  const Bytes first = circle_bytes(model, placement);
  Model again = read_model(first);
  EXPECT_TRUE(circle_bytes(again, placement) == first);
  return again;
}

Model with_opaque(const Opaque& op) {
  Model model = parse_model("input x: f32[1]");
  model.main().add_node(op, {}, {});
  return model;
}

TEST(CircleWriter, KeepsAttributesSymbolsQuantizationAndRanks) {
  const Model model = parse_model(R"(
    input x: i8[batch, "a b", ?, 2] q(0.25, -3)
    input any: f32[*]
    input scalar: f32[]
    w = random i8[2, 1, 1, 2] q([0.5, 0.125], [0, 0], 0)
    y: i8[*] q(2, 1) = CONV_2D(x, w, _)
        {padding: VALID, stride_h: 2, dilation_w_factor: 3, fused_activation_function: RELU6}
    output y
    output RELU(any)
    output CONCATENATION(f32[0] {}, RESHAPE(scalar) {new_shape: [1]}) {axis: -1}
    output y)");
  for (const auto placement : {BufferPlacement::kAutomatic, BufferPlacement::kAfterFlatBuffer}) {
    const Model again = stable_round_trip(model, placement);
    EXPECT_EQ(to_text(again), to_text(model));
    EXPECT_TRUE(again.metadata.empty());
  }
}

TEST(CircleWriter, AModelWithOnlyUnrankedTensorsKeepsThem) {
  const Model model = parse_model("input x: f32[*]  output RELU(x)");
  EXPECT_EQ(to_text(stable_round_trip(model)), to_text(model));
}

TEST(CircleWriter, SymbolsOfATensorThatAnotherToolRenamedAreDropped) {
  std::string text(circle_bytes(parse_model("input first: f32[batch]  output first")).text());
  text.replace(text.find("first"), 5, "other");
  EXPECT_THAT(to_text(read_model(Bytes::of(text))), HasSubstr("other: f32[?]"));
}

TEST(CircleWriter, EveryOperatorOfOursFitsTheSchema) {
  for (const OpDef* def : all_operators()) {
    EXPECT_EQ(builtin_code(def->name).has_value(), def->custom == Custom::kNo) << def->name;
    if (def->options.empty()) continue;
    // Any field that the operator lacked would be lost from users' files.
    const auto names = [](const Attributes& attributes) {
      std::set<std::string> all;
      for (const Attribute& attribute : attributes) all.insert(attribute.name);
      return all;
    };
    const Attributes ours = def->create({}).attributes();
    const Model model = round_trip(with_opaque({"DELEGATE", 51, std::string(def->options), ours}));
    EXPECT_EQ(names(model.main().nodes().front().op.attributes()), names(ours)) << def->name;
  }
}

TEST(CircleWriter, KeepsOptionsOfEveryKindOfField) {
  using Integers = std::vector<int64_t>;
  const std::vector<std::pair<std::string, Attributes>> cases = {
      {"BucketizeOptions", {{"boundaries", std::vector<float>{0.5, -2}}}},
      {"RandomOptions", {{"seed", int64_t{1} << 40}, {"seed2", int64_t{-1}}}},
      {"VarHandleOptions", {{"container", std::string()}, {"shared_name", std::string("v")}}},
      {"InstanceNormOptions", {{"epsilon", 1e-5F}, {"fused_activation_function", int64_t{3}}}},
      {"StablehloDotGeneralOptions",
       {{"lhs_batching_dimensions", Integers{-1, int64_t{1} << 33}},
        {"rhs_batching_dimensions", Integers{}},
        {"precision_config", Integers{2}}}},
      {"SqueezeOptions", {}},
  };
  for (const auto& [table, attributes] : cases) {
    const Model model = stable_round_trip(with_opaque({"DELEGATE", 51, table, attributes}));
    const Opaque& op = *model.main().nodes().front().as<Opaque>();
    EXPECT_EQ(op.options_table, table);
    EXPECT_TRUE(op.options == attributes) << table;
  }
}

TEST(CircleWriter, RefusesAnAttributeThatWouldBeLostAndKeepsTheEarlierFile) {
  const TemporaryFolder folder;
  write_file(folder / "model.circle", "earlier");
  const auto writing = [&](const Attribute& attribute) {
    return [&folder, attribute] {
      write_circle(with_opaque({"GATHER", 36, "GatherOptions", {attribute}}),
                   folder / "model.circle");
    };
  };
  EXPECT_THAT(writing({"axes", int64_t{1}}), FailsWith("GatherOptions has no field axes"));
  EXPECT_THAT(writing({"axis", int64_t{1} << 40}), FailsWith("axis cannot hold"));
  EXPECT_THAT(writing({"axis", 0.5F}), FailsWith("wrong kind"));
  EXPECT_EQ(map_file(folder / "model.circle").text(), "earlier");
}

TEST(CircleWriter, KeepsWhatOnlyFilesCareAbout) {
  const Model model = stable_round_trip(read_model(json_model(R"(
    description: "from a test",
    operator_codes: [{builtin_code: DELEGATE}],
    buffers: [{}, {data: [1, 2, 3]}, {data: [9]}],
    metadata: [{name: "notes", buffer: 2}], metadata_buffer: [1],
    signature_defs: [{signature_key: "second", subgraph_index: 1,
                      inputs: [{name: "b", tensor_index: 0}, {name: "a", tensor_index: 1}],
                      outputs: [{name: "out", tensor_index: 1}]}],
    subgraphs: [
      {tensors: [
         {name: "gate", shape: [0], type: INT16, quantization: {scale: [0.5], zero_point: [1]}},
         {name: "state", shape: [4], is_variable: true, quantization: {min: [-1], max: [2]}},
         {name: "sparse", shape: [2, 300], type: INT8, buffer: 1, sparsity: {
            traversal_order: [0, 1],
            dim_metadata: [{dense_size: 2}, {format: SPARSE_CSR,
              array_segments_type: Int32Vector, array_segments: {values: [0, 1, 3]},
              array_indices_type: Uint16Vector, array_indices: {values: [299, 0, 7]}}]}}],
       operators: [{inputs: [1, -1, 2], intermediates: [0],
                    mutating_variable_inputs: [true, false, false]}]},
      {name: "other", tensors: [{shape: [1]}, {shape: [2]}], inputs: [1, 0], outputs: [1]}])")));

  EXPECT_EQ(model.description, "from a test");
  ASSERT_EQ(model.metadata.size(), 2);
  EXPECT_EQ(model.metadata[0].name, "notes");
  EXPECT_THAT(model.metadata[0].data.as<uint8_t>(), ElementsAre(9));
  EXPECT_THAT(model.metadata[1].data.as<uint8_t>(), ElementsAre(1, 2, 3));

  const Signature& signature = model.signatures.at(0);
  EXPECT_EQ(concat(signature.key, signature.graph, model.graphs.at(1).name), "second1other");
  EXPECT_EQ(concat(signature.inputs.at(0).name, signature.inputs[0].index), "b1");
  EXPECT_EQ(concat(signature.outputs.at(0).name, signature.outputs[0].index), "out0");

  const Node& node = model.main().nodes().front();
  EXPECT_EQ(node.input(1), nullptr);
  EXPECT_EQ(concat(node.encoding.intermediates.at(0).type), "i16[0] q(0.5, 1)");
  EXPECT_THAT(node.encoding.mutating_variable_inputs, ElementsAre(true, false, false));
  EXPECT_TRUE(value_named(model.main(), "state").is_variable);
  EXPECT_THAT(value_named(model.main(), "state").type.quantization.max, ElementsAre(2));
  const Sparsity& sparsity = *value_named(model.main(), "sparse").sparsity;
  EXPECT_THAT(sparsity.traversal_order, ElementsAre(0, 1));
  EXPECT_EQ(sparsity.levels.at(0).dense_size, 2);
  EXPECT_TRUE(sparsity.levels.at(1).compressed);
  EXPECT_THAT(sparsity.levels[1].segments, ElementsAre(0, 1, 3));
  EXPECT_THAT(sparsity.levels[1].indices, ElementsAre(299, 0, 7));
}

TEST(CircleWriter, StoresSharedBytesOnceAndAlignsThem) {
  Model model = parse_model("a = random i8[3]  b = random f32[1000]  output a  output b");
  ValueInfo twin = value_named(model.main(), "b");
  twin.name = "twin";
  model.main().add_output(model.main().add_value(twin));
  for (const auto placement : {BufferPlacement::kAutomatic, BufferPlacement::kAfterFlatBuffer}) {
    const Bytes file = circle_bytes(model, placement);
    const Model again = read_model(file);
    const Bytes& b = *value_named(again.main(), "b").data;
    EXPECT_TRUE(b == *twin.data);
    EXPECT_EQ(b.data(), value_named(again.main(), "twin").data->data());
    EXPECT_EQ((b.data() - file.data()) % 16, 0);
    EXPECT_EQ(b.data() + b.size(), file.data() + file.size());
  }
}

}  // namespace
}  // namespace oned
