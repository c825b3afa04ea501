// inspect, check and profile.

#include <nlohmann/json.hpp>

#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class ReportSteps : public StepTest {
 protected:
  const Model model_ = parse_model(R"(
    input x: i8[batch, 3] q(0.5, -1)
    real = DEQUANTIZE(x)
    half = SOFTMAX(real)
    y = SOFTMAX(half)
    output y)");
};

TEST_F(ReportSteps, InspectPrintsPortsAndCountsAsJson) {
  run("inspect", {{"model", {model_file(model_)}}}, {{"json", ""}});
  EXPECT_EQ(json::parse(printed_), json::parse(R"({
    "inputs": [{"name": "x", "dtype": "int8", "shape": [-1, 3],
                "quantization": {"scale": [0.5], "zero_point": [-1], "axis": 0}}],
    "outputs": [{"name": "y", "dtype": "float32", "shape": [-1, 3]}],
    "operators": {"DEQUANTIZE": 1, "SOFTMAX": 2},
    "quantization": {}, "signatures": {}, "parameters": 0, "parameter_bytes": 0, "macs": 0,
    "assumed_batch": 1, "arena_bytes": 64, "peak_live_bytes": 64,
    "labels": [], "preprocessing": {}})"));
}

TEST_F(ReportSteps, InspectPrintsATableOtherwise) {
  run("inspect", {{"model", {model_file(model_)}}});
  EXPECT_EQ(printed_,
            "input 0   int8[batch, 3]     x  scale 0.5, zero point -1\n"
            "output 0  float32[batch, 3]  y\n"
            "\n"
            "1  DEQUANTIZE\n"
            "2  SOFTMAX\n"
            "\n"
            "parameters  0 in 0 bytes\n"
            "MACs        0 for a batch of 1\n"
            "arena       64 bytes for a batch of 1\n");
}

TEST_F(ReportSteps, InspectCountsParametersProductsAndTheArena) {
  const Model model = parse_model(R"(
    input x: f32[1, 8, 8, 3]
    y = CONV_2D(x, DEQUANTIZE(random f16[4, 3, 3, 3]), random f32[4])
    output FULLY_CONNECTED(RELU(y), random i8[16, 256] q(0.5, 0)))");
  run("inspect", {{"model", {model_file(model)}}}, {{"json", ""}});
  const json report = json::parse(printed_);
  EXPECT_EQ(report["parameters"], 108 + 4 + 4096);
  EXPECT_EQ(report["parameter_bytes"], 216 + 16 + 4096);
  EXPECT_EQ(report["macs"], 64 * 108 + 4096);
  EXPECT_EQ(report["arena_bytes"], (256 + 16) * 4);
  EXPECT_EQ(report["quantization"], json::parse(R"({"float32 activations, float16 weights": 1,
      "float32 activations, int8 weights per tensor": 1})"));
}

TEST_F(ReportSteps, InspectGuessesNoSizeButTheBatch) {
  const Model model =
      parse_model("input x: f32[1, h, 4, 1]  output CONV_2D(x, random f32[1, 1, 1, 1])");
  run("inspect", {{"model", {model_file(model)}}}, {{"json", ""}});
  const json report = json::parse(printed_);
  EXPECT_TRUE(report["macs"].is_null() && report["arena_bytes"].is_null());
}

TEST_F(ReportSteps, InspectDrawsTheGraph) {
  const Model model = parse_model("input x: f32[2]  y = ADD(x, f32[] {1})  output y");
  model.main().inputs()[0]->name = "\"]\\N&\n";
  run("inspect", {{"model", {model_file(model)}}}, {{"dot", ""}});
  EXPECT_THAT(printed_, HasSubstr(R"(v0 [shape=ellipse, label="\"]\\N&amp;?"])"));
  EXPECT_THAT(printed_, HasSubstr(R"(v1 [shape=box, label="ADD\ny\nf32[]"])"));
  EXPECT_THAT(printed_, HasSubstr(R"(v0 -> v1 [label="f32[2]"])"));
}

TEST_F(ReportSteps, CheckListsAllThatBlocksOrSlowsInOneRun) {
  const InputFile model = model_file(parse_model(R"(
    input wide: u32[2] input x: f32[4000] input open: f32[n]
    a = RELU(wide)  b = SOFTMAX(wide)  c = SIN(x)  d = WHERE(LESS(c, x))  e = TANH(open)
    output a output b output d output e)"));
  EXPECT_THAT(running("check", {{"model", {model}}}, {{"json", ""}, {"backend", "cpu"}}),
              testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::kCheckFailed)));
  const json report = json::parse(printed_);
  const auto causes = [&](const char* effect) {
    std::vector<std::string> all;
    for (const json& finding : report.at(effect)) all.push_back(finding.at("cause"));
    return all;
  };
  EXPECT_THAT(causes("blocks"),
              ElementsAre(HasSubstr("RELU: uint32"), HasSubstr("SOFTMAX: uint32")));
  EXPECT_THAT(
      causes("slows"),
      ElementsAre(HasSubstr("LESS: cpu has no kernel"), HasSubstr("SIN: cpu has no kernel"),
                  HasSubstr("WHERE: its shape depends"), HasSubstr("input of unknown size")));
}

TEST_F(ReportSteps, CheckNamesMissedFusionsAndPassesACleanModel) {
  const std::string layer = "input x: f32[2, 4]  y = FULLY_CONNECTED(x, random f32[4, 4])  output ";
  run("check", {{"model", {model_file(parse_model(layer + "MUL(y, random f32[4])"))}}});
  EXPECT_THAT(printed_, HasSubstr("fuse_mul_with_fullyconnected"));
  run("check", {{"model", {model_file(parse_model(layer + "y"))}}}, {{"backend", "cpu"}});
  EXPECT_EQ(printed_, "nothing blocks or slows this model\n");
}

TEST_F(ReportSteps, AnyNameStaysText) {
  const Model model = parse_model("input x: f32[]");
  model.main().inputs()[0]->name = "a\"\n\x1b\xff";
  run("inspect", {{"model", {model_file(model)}}}, {{"json", ""}});
  EXPECT_EQ(json::parse(printed_)["inputs"][0]["name"], "a\"\n\x1b\xef\xbf\xbd");
  EXPECT_EQ(json::parse(printed_)["inputs"][0]["shape"], json::array());
  EXPECT_EQ(json::parse(printed_)["operators"], json::object());
  run("inspect", {{"model", {model_file(model)}}});
  EXPECT_THAT(printed_, HasSubstr("a\"??"));
}

TEST_F(ReportSteps, ProfilePrintsLatencyAndEachOperatorAsJson) {
  run("profile", {{"model", {model_file(model_)}}},
      {{"json", ""}, {"runs", "7"}, {"threads", "2"}});
  const json report = json::parse(printed_);
  const json& latency = report.at("latency_ms");
  EXPECT_GT(latency.at("min"), 0);
  EXPECT_LE(latency.at("min"), latency.at("median"));
  EXPECT_LE(latency.at("median"), latency.at("p99"));
  EXPECT_EQ(report.at("runs"), 7);
  EXPECT_EQ(report.at("threads"), 2);
  std::vector<std::string> operators;
  for (const json& entry : report.at("operators")) {
    operators.push_back(concat(entry.at("name"), entry.at("type"), entry.at("backend")));
    EXPECT_TRUE(entry.at("kernel").is_string() && entry.at("ms").is_number());
  }
  EXPECT_THAT(operators,
              ElementsAre(R"("real""DEQUANTIZE""reference")", R"("half""SOFTMAX""reference")",
                          R"("y""SOFTMAX""reference")"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("input 'x' [batch, 3] are taken as 1")));
}

TEST_F(ReportSteps, ProfileRunsOnTheGivenInputs) {
  const InputFile model = model_file(model_);
  const InputFile x = tensor_file("x.npy", Tensor::of<int8_t>({2, 3}, {1, 2, 3, 4, 5, 6}));
  run("profile", {{"model", {model}}, {"input", {x}}}, {{"runs", "1"}, {"no_tune", ""}});
  EXPECT_THAT(printed_, HasSubstr("DEQUANTIZE  reference"));
  EXPECT_THAT(printed_, HasSubstr("(runs: 1, threads: 1)"));
  EXPECT_THAT(warnings_, ElementsAre());
  EXPECT_THAT(running("profile", {{"model", {model}}, {"input", {x, x}}}),
              FailsWith("no input is left"));
}

}  // namespace
}  // namespace oned
