#include <gtest/gtest.h>

#include "core/ops/activation.h"
#include "tests/core/formats/json_model.h"
#include "tests/core/formats/round_trip.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;
using enum ModelFormat;

/// A file with one operator, y = op(x). Tests replace the parts that they are about.
struct File {
  std::string code = "builtin_code: RELU";
  std::string x = "shape: [2]";
  std::string y = "shape: [2]";
  std::string more_tensors;
  std::string operands = "inputs: [0], outputs: [1]";
  std::string options;
  std::string ports = "inputs: [0], outputs: [1]";
  std::string model;
  ModelFormat format = kCircle;

  Bytes bytes() const {
    return json_model(concat("operator_codes: [{", code, "}], subgraphs: [{tensors: [{name: 'x', ",
                             x, "}, {name: 'y', ", y, "}, ", more_tensors, "], operators: [{",
                             operands, ", ", options, "}], ", ports, "}], ", model),
                      format);
  }
  Model operator()() const { return read_model(bytes()); }
};

const Node& only_node(const Model& model) { return model.main().nodes().front(); }
const Value& last_value(const Model& model) { return model.main().values().back(); }
std::string input_type(const Model& model) { return concat(model.main().inputs()[0]->type); }
std::string output_type(const Model& model) { return concat(model.main().outputs()[0]->type); }

TEST(CircleReader, TakesAnOperatorCodeFromEitherField) {
  const auto name = [](const std::string& code) { return operator_names(File{.code = code}()); };
  EXPECT_EQ(name("deprecated_builtin_code: 19"), "RELU");
  EXPECT_EQ(name("builtin_code: 19"), "RELU");
  EXPECT_EQ(name("deprecated_builtin_code: 127, builtin_code: 208"), "STABLEHLO_CBRT");
  EXPECT_EQ(name("deprecated_builtin_code: -8"), "RUN_MODEL");
  EXPECT_EQ(name("deprecated_builtin_code: 127, builtin_code: 999"), "BUILTIN_999");
}

TEST(CircleReader, ACustomOperatorIsNeverTheBuiltinOfItsName) {
  const Model model =
      round_trip(File{.code = "builtin_code: CUSTOM, custom_code: 'RELU', version: 7",
                      .options = "custom_options: [0, 255, 3]"}());
  const auto* custom = only_node(model).as<Opaque>();
  ASSERT_NE(custom, nullptr);
  EXPECT_EQ(custom->name, "RELU");
  EXPECT_THAT(custom->custom_options.as<uint8_t>(), ElementsAre(0, 255, 3));
  EXPECT_EQ(only_node(model).encoding.version, 7);
}

TEST(CircleReader, AbsentOptionsHaveTheSchemasDefaults) {
  EXPECT_EQ(only_node(File{.code = "builtin_code: SOFTMAX"}()).as<Softmax>()->beta, 0);
  const File given = {
      .code = "builtin_code: SOFTMAX",
      .options = "builtin_options_type: SoftmaxOptions, builtin_options: {beta: 2}"};
  EXPECT_EQ(only_node(given()).as<Softmax>()->beta, 2);
}

TEST(CircleReader, TranslatesTflitesOwnNumbersAndSlots) {
  const Model model =
      File{.code = "builtin_code: DELEGATE",
           .x = "shape: [2], type: 20",
           .options = "builtin_options_type: CastOptions, builtin_options: {in_data_type: 20}",
           .ports = "inputs: [0], outputs: [1], debug_metadata_index: 1",
           .format = kTflite}();
  EXPECT_EQ(input_type(model), "u4[2]");
  EXPECT_TRUE(only_node(model).op.attributes()[0] == (Attribute{"in_data_type", int64_t{-1}}));
}

TEST(CircleReader, RefusesStorageThatItWouldMisread) {
  EXPECT_THAT((File{.x = "external_buffer: 256", .format = kTflite}), FailsWith("another file"));
  EXPECT_THAT((File{.x = "type: -1", .format = kTflite}), FailsWith("element type number -1"));
  EXPECT_THAT(File{.x = "type: 20"}, FailsWith("tensor 'x': element type number 20"));
  EXPECT_THAT(File{.x = "compression_type: HUFFMAN"}, FailsWith("compressed"));
  EXPECT_THAT(File{.ports = "deprecated_data_format: CHANNELS_FIRST"}, FailsWith("channels-first"));
  EXPECT_THAT(File{.x = "quantization: {details_type: BlockwiseQuantization, details: {}}"},
              FailsWith("blockwise"));
}

TEST(CircleReader, AnEmptyShapeIsAScalarOnlyWhereItCannotBeUnranked) {
  const std::string opaque = "builtin_code: DELEGATE";
  EXPECT_EQ(output_type(File{.code = opaque, .y = ""}()), "f32[*]");
  EXPECT_EQ(output_type(File{.code = opaque, .y = "has_rank: true"}()), "f32[]");
  EXPECT_EQ(output_type(File{.y = ""}()), "f32[2]");
  EXPECT_EQ(input_type(File{.x = "", .y = ""}()), "f32[]");
  EXPECT_EQ(input_type(File{.x = "", .y = "shape: [2], has_rank: true"}()), "f32[*]");
}

TEST(CircleReader, AnUnknownSizeIsNotTakenForTheOneThatStandsForIt) {
  const Model model = File{.x = "shape: [1, 2], shape_signature: [-1, 2]", .y = "shape: [1, 2]"}();
  EXPECT_EQ(input_type(model), "f32[?, 2]");
  EXPECT_EQ(output_type(model), "f32[?, 2]");
}

TEST(CircleReader, NormalizesQuantizationAsRealFilesNeed) {
  const auto type = [](const std::string& fields) {
    return concat(last_value(File{.more_tensors = "{type: INT32, " + fields + "}"}()).type);
  };
  EXPECT_EQ(type("shape: [2], quantization: {scale: [1, 2], zero_point: [0, 0], "
                 "quantized_dimension: 3}"),
            "i32[2] q([1, 2], [0, 0], 0)");
  EXPECT_EQ(type("shape: [1, 2], quantization: {scale: [1, 2], zero_point: [5], "
                 "quantized_dimension: 1}"),
            "i32[1, 2] q([1, 2], [5, 5], 1)");
  EXPECT_EQ(type("shape: [2], quantization: {zero_point: [5]}"), "i32[2]");
}

TEST(CircleReader, ConstantsStayInTheFileUnlessTheyAreMisaligned) {
  for (const size_t offset : {4096, 4097}) {
    const Bytes tables =
        File{.more_tensors = "{shape: [1], buffer: 1}",
             .model = concat("buffers: [{offset: 1}, {offset: ", offset, ", size: 4}]")}
            .bytes();
    std::string text(tables.text());
    text.resize(offset);
    text.append("\0\0\x20\x40", 4);
    const Bytes file = Bytes::of(text);
    const Model model = read_model(file);
    EXPECT_THAT(numbers(last_value(model).tensor()), ElementsAre(2.5));
    EXPECT_EQ(last_value(model).data->data() == file.data() + offset, offset % 4 == 0);
  }
}

TEST(CircleReader, RefusesEveryIndexThatIsOutOfRange) {
  EXPECT_THAT(File{.x = "buffer: 3"}, FailsWith("buffer 3 does not exist"));
  EXPECT_THAT(File{.operands = "inputs: [2], outputs: [1]"}, FailsWith("tensor 2 does not exist"));
  EXPECT_THAT(File{.operands = "inputs: [-2], outputs: [1]"}, FailsWith("tensor -2"));
  EXPECT_THAT(File{.operands = "inputs: [0], outputs: [-1]"}, FailsWith("tensor -1"));
  EXPECT_THAT(File{.options = "intermediates: [9]"}, FailsWith("tensor 9"));
  EXPECT_THAT(File{.options = "opcode_index: 1"}, FailsWith("operator code 1"));
  EXPECT_THAT(File{.ports = "inputs: [7]"}, FailsWith("tensor 7"));
  EXPECT_THAT(File{.ports = "inputs: [0], outputs: [7]"}, FailsWith("tensor 7"));
  EXPECT_THAT(File{.model = "metadata: [{buffer: 1}]"}, FailsWith("metadata buffer 1"));
  EXPECT_THAT(File{.model = "signature_defs: [{subgraph_index: 1}]"}, FailsWith("subgraph 1"));
  EXPECT_THAT(File{.model = "signature_defs: [{inputs: [{tensor_index: 1}]}]"},
              FailsWith("not a port"));
  EXPECT_THAT(File{.model = "buffers: [{offset: 8, size: 18446744073709551615}]"},
              FailsWith("truncated or corrupt"));
  EXPECT_THAT((File{.code = "builtin_code: WHILE",
                    .options = "builtin_options_type: WhileOptions, "
                               "builtin_options: {body_subgraph_index: 1}"}),
              FailsWith("body_subgraph_index is 1, but the model has 1 subgraphs"));
}

TEST(CircleReader, RefusesGraphsThatMakeNoSense) {
  EXPECT_THAT(File{.operands = "inputs: [1], outputs: [1]"}, FailsWith("before it is written"));
  EXPECT_THAT(File{.x = "shape: [-3]"}, FailsWith("axis 0 has size -3"));
  EXPECT_THAT(File{.x = "shape: [2], shape_signature: [-1, 2]"}, FailsWith("signature has 2"));
  EXPECT_THAT(File{.x = "shape: [2000000000, 2000000000, 2000000000]"}, FailsWith("too large"));
  EXPECT_THAT(
      (File{.more_tensors = "{shape: [2], buffer: 1}", .model = "buffers: [{}, {data: [1]}]"}),
      FailsWith("it has 1 bytes, but float32[2] takes 8"));
  EXPECT_THAT([] { read_model(json_model("")); }, FailsWith("no graph"));
}

TEST(CircleReader, SaysWhatAForeignFileIs) {
  const auto reading = [](std::string_view text) { return [=] { read_model(Bytes::of(text)); }; };
  EXPECT_THAT(reading(""), FailsWith("empty"));
  EXPECT_THAT(reading("abc"), FailsWith("not a circle or TFLite model"));
  EXPECT_THAT(reading("\x89HDF\r\n\x1a\n"), FailsWith("HDF5"));
  EXPECT_THAT(reading("version https://git-lfs.github.com/spec/v1"), FailsWith("Git LFS"));
  EXPECT_THAT(reading("....TFL3"), FailsWith("truncated or corrupt"));
}

Bytes small_network() {
  return circle_bytes(parse_model(R"(
    input x: f32[n, 6, 6, 2]
    c = CONV_2D(x, random f32[3, 1, 1, 2], random f32[3]) {stride_w: 2}
    p = MAX_POOL_2D(PAD(c, i32[4, 2] {0, 0, 1, 1, 0, 1, 0, 0})) {filter_width: 2}
    q: i8[*] q(0.5, 1) = QUANTIZE(MEAN(p, i32[2] {1, 2}))
    output SOFTMAX(RESHAPE(DEQUANTIZE(q), i32[2] {-1, 3})))"));
}

TEST(CircleReader, RefusesAFileThatIsCutAnywhere) {
  const Bytes whole = small_network();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(read_model(Bytes::copy_of(whole.span().first(size))), Error) << size;
  }
}

TEST(CircleReader, ADamagedFileIsRefusedOrGivesAModelThatRoundTrips) {
  const Bytes whole = small_network();
  Random random(7);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text(whole.text());
    text[random.integer(0, std::ssize(text) - 1)] =
        static_cast<char>(trial % 2 ? random.next() : random.integer(-1, 8));
    std::optional<Model> model;
    try {
      model = read_model(Bytes::of(text));
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    const Bytes first = circle_bytes(*model);
    ASSERT_TRUE(circle_bytes(read_model(first)) == first) << "trial " << trial;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace oned
