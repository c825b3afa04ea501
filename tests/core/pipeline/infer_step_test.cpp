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
              FailsWith("/home/user/a.txt: it is not a NumPy"));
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

}  // namespace
}  // namespace oned
