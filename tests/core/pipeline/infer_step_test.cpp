#include "core/base/file.h"
#include "core/formats/npy.h"
#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using testing::ElementsAre;

class InferStep : public StepTest {
 protected:
  InputFile difference() {
    Model model = parse_model(R"(
      input "in/a:0": f32[2]
      input b: f32[n]
      output SUB("in/a:0", b)
      output b)");
    model.signatures = {{.key = "serving_default", .inputs = {{"minuend", 0}}}};
    return model_file(model);
  }
  InputFile floats(const std::string& name, const Dims& dims, const std::vector<float>& values,
                   const std::string& label = "") {
    return tensor_file(name, Tensor::of(dims, values), label);
  }
  InputFile tens(const std::string& label = "") { return floats("tens.npy", {2}, {10, 20}, label); }
  InputFile one(const std::string& label = "") { return floats("one.npy", {1}, {1}, label); }

  Tensor infer(const InputFile& model, const std::vector<InputFile>& inputs,
               const Options& options = {}, int output = 0) {
    const auto outputs = run("infer", {{"model", {model}}, {"input", inputs}}, options);
    return read_npy(map_file(outputs / concat("output_dir/output_", output, ".npy")));
  }
  auto inferring(const std::vector<InputFile>& inputs, const Options& options = {}) {
    return running("infer", {{"model", {difference()}}, {"input", inputs}}, options);
  }
};

TEST_F(InferStep, BindsInputsInOrderOrByAnyOfTheirNames) {
  for (const std::vector<InputFile>& inputs :
       std::vector<std::vector<InputFile>>{{tens(), one()},
                                           {one("b"), tens("in/a:0")},
                                           {one("b"), tens()},
                                           {one(), tens("in_a_0")},
                                           {one(), tens("minuend")}}) {
    EXPECT_THAT(numbers(infer(difference(), inputs)), ElementsAre(9, 19));
  }
  EXPECT_THAT(numbers(infer(difference(), {tens(), one()}, {}, 1)), ElementsAre(1));
}

TEST_F(InferStep, QuantizedValuesAreRaw) {
  const InputFile model = model_file(parse_model(R"(
    input x: i8[2] q(0.5, 1)
    y: u8[2] q(0.25, 100) = QUANTIZE(x)
    output y)"));
  const Tensor y = infer(model, {tensor_file("x.npy", Tensor::of<int8_t>({2}, {1, 4}))});
  EXPECT_EQ(y.type.dtype, DType::kUInt8);
  EXPECT_THAT(numbers(y), ElementsAre(100, 106));
  EXPECT_THAT(running("infer", {{"model", {model}}, {"input", {tens()}}}),
              FailsWith("raw integers"));
}

TEST_F(InferStep, EachStacksTheOutputs) {
  const Tensor y =
      infer(difference(),
            {floats("a.npy", {3, 2}, {1, 2, 3, 4, 5, 6}), floats("b.npy", {3, 1}, {1, 0, 9})},
            {{"each", ""}, {"threads", "2"}});
  EXPECT_EQ(concat(y.type), "f32[3, 2]");
  EXPECT_THAT(numbers(y), ElementsAre(0, 1, 3, 4, -4, -3));
}

TEST_F(InferStep, AWrongCountOrNameListsTheInputs) {
  EXPECT_THAT(inferring({tens()}), FailsWith("input 'b' (float32[n]) needs an --input"));
  EXPECT_THAT(inferring({tens(), one(), one()}),
              FailsWith("no input is left for /home/user/one.npy"));
  EXPECT_THAT(inferring({tens("a"), one()}),
              FailsWith("no input 'a'; it has 'in/a:0' (float32[2]), 'b' (float32[n])"));
  EXPECT_THAT(inferring({one("b"), one("b")}), FailsWith("input 'b' is given twice"));
}

TEST_F(InferStep, AWrongTensorNamesTheInputAndTheFile) {
  EXPECT_THAT(
      inferring({one(), one()}),
      FailsWith("input 'in/a:0' takes float32[2], but /home/user/one.npy holds float32[1]"));
  EXPECT_THAT(inferring({tens(), tensor_file("d.npy", Tensor::of<double>({1}, {1}))}),
              FailsWith("input 'b' takes float32[n], but /home/user/d.npy holds float64[1]"));
  EXPECT_THAT(inferring({floats("a.npy", {1, 2}, {1, 2}), one()}), FailsWith("--each"));
  EXPECT_THAT(inferring({file("a.txt", Bytes::of(std::string_view("1 2"))), one()}),
              FailsWith("it is read as raw: it has 3 bytes, but 8 are needed"));
  EXPECT_THAT(inferring({file("a.npy", Bytes::of(std::string_view("12345678"))), one()}),
              FailsWith("/home/user/a.npy: it is not a NumPy"));
}

TEST_F(InferStep, EachNeedsEquallyManySamples) {
  const Options each = {{"each", ""}};
  EXPECT_THAT(inferring({tens(), one()}, each), FailsWith("--each needs one more leading axis"));
  EXPECT_THAT(inferring({floats("a.npy", {0, 2}, {}), one()}, each), FailsWith("no samples"));
  EXPECT_THAT(inferring({floats("a.npy", {1, 2}, {1, 2}), floats("b.npy", {2, 1}, {1, 2})}, each),
              FailsWith("b.npy holds 2 samples, but /home/user/a.npy holds 1"));
}

TEST_F(InferStep, RefusesABackendThatIsNotThere) {
  EXPECT_THAT(inferring({tens(), one()}, {{"backend", "npu"}}), FailsWith("npu"));
}

TEST_F(InferStep, ASignatureChoosesTheSubgraphAndNamesItsInputs) {
  Model model =
      parse_model("graph a input x: f32[1] output x  graph b input x: f32[2] output NEG(x)");
  model.signatures = {{.key = "same"}, {.key = "negate", .graph = 1, .inputs = {{"values", 0}}}};
  const InputFile file = model_file(model);
  EXPECT_THAT(numbers(infer(file, {tens("values")}, {{"signature", "negate"}})),
              ElementsAre(-10, -20));
  EXPECT_THAT([&] { infer(file, {one()}, {{"signature", "other"}}); },
              FailsWith("no signature 'other'; it has 'same', 'negate'"));
}

TEST_F(InferStep, VariablesStartAnewAtEachIndexUnlessStateIsCarried) {
  const InputFile sums = model_file(parse_model(R"(
    input x: f32[1, 1] variable sum: f32[1, 1]
    output RNN(x, f32[1, 1] {1}, f32[1, 1] {1}, f32[1] {0}, sum))"));
  const InputFile x = floats("x.npy", {3, 1, 1}, {1, 2, 3});
  EXPECT_THAT(numbers(infer(sums, {x}, {{"each", ""}})), ElementsAre(1, 2, 3));
  EXPECT_THAT(numbers(infer(sums, {x}, {{"each", ""}, {"carry_state", ""}})), ElementsAre(1, 3, 6));
  EXPECT_THAT([&] { infer(sums, {x}, {{"carry_state", ""}}); },
              FailsWith("--carry_state needs --each"));
}

TEST_F(InferStep, OutputsAreFedBackFromZeroOrAGivenValue) {
  const InputFile sums =
      model_file(parse_model("input sum: f32[1] input x: f32[1]  next = ADD(sum, x) output next"));
  const InputFile x = floats("x.npy", {3, 1}, {1, 2, 3});
  const auto with = [](const char* pairs) {
    return Options{{"each", ""}, {"carry_state", ""}, {"feed_back", pairs}};
  };
  EXPECT_THAT(numbers(infer(sums, {x}, with("next=sum"))), ElementsAre(1, 3, 6));
  EXPECT_THAT(numbers(infer(sums, {x, one("sum")}, with(" 0 = 0"))), ElementsAre(2, 4, 7));
  for (const auto& [pairs, message] : {std::pair("next", "takes OUTPUT=INPUT"),
                                       {"sum=next", "no output 'sum'"},
                                       {"next=sum, next=sum", "fed twice"}}) {
    EXPECT_THAT(running("infer", {{"model", {sums}}, {"input", {x}}}, with(pairs)),
                FailsWith(message));
  }
}

TEST_F(InferStep, AFedBackOutputIsRequantized) {
  const InputFile sums = model_file(parse_model(R"(
    input sum: i8[1] q(1, 5) input x: i8[1] q(1, 0)
    next: i8 q(0.5, 0) = ADD(sum, x) output next)"));
  const InputFile x = tensor_file("x.npy", Tensor::of<int8_t>({3, 1}, {1, 2, 3}));
  EXPECT_THAT(
      numbers(infer(sums, {x}, {{"each", ""}, {"carry_state", ""}, {"feed_back", "next=sum"}})),
      ElementsAre(2, 6, 12));
}

}  // namespace
}  // namespace oned
