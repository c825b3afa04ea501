#include "core/runtime/session.h"
#include "tests/client/nnapi_network.h"
#include "tests/support/models.h"

namespace oned {
namespace {

/// An operation, and the same in the text form, for `reference`. Its operands are values of the
/// text by name, `_` for an omitted one, or numbers.
struct Case {
  int32_t code;
  std::string operands;
  std::string text;
};

std::vector<Tensor> run_through_nnapi(const Case& test, const Graph& graph,
                                      const std::vector<Tensor>& inputs,
                                      const std::vector<Tensor>& expected) {
  NnapiNetwork network;
  std::map<std::string, uint32_t> named;
  std::vector<uint32_t> ports, operands, results;
  for (const Value* input : graph.inputs())
    ports.push_back(named[input->name] = network.operand(input->type));
  for (const Value& value : graph.values()) {
    if (value.data && value.data->size() > 1) named[value.name] = network.constant(value.tensor());
  }
  std::istringstream words(test.operands);
  for (std::string word; words >> word;) {
    const bool is_real = word.find('.') != std::string::npos;
    operands.push_back(named.contains(word) ? named[word]
                       : word == "_"        ? network.omitted()
                       : is_real ? network.constant(Tensor::of<float>({}, {std::stof(word)}))
                                 : network.constant(Tensor::of<int32_t>({}, {std::stoi(word)})));
  }
  std::vector<uint32_t> written;
  if (test.code == ANEURALNETWORKS_LSTM)
    written.push_back(network.operand({DType::kFloat32, Shape::unknown(2)}));
  for (const Tensor& output : expected)
    written.push_back(results.emplace_back(network.operand(output.type)));
  EXPECT_EQ(network.add(test.code, operands, written), 0);
  if (network.compile(ports, results) != 0) return {};

  const auto execution = network.execution();
  std::vector<Buffer> buffers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    ANeuralNetworksExecution_setInput(execution.get(), i, nullptr, inputs[i].data.data(),
                                      inputs[i].data.size());
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const Buffer& buffer = buffers.emplace_back(expected[i].data.size());
    ANeuralNetworksExecution_setOutput(execution.get(), i, nullptr, buffer.data(), buffer.size());
  }
  EXPECT_EQ(ANeuralNetworksExecution_compute(execution.get()), 0);
  std::vector<Tensor> outputs;
  outputs.reserve(expected.size());
  for (Buffer& buffer : buffers)
    outputs.push_back({expected[outputs.size()].type, std::move(buffer).freeze()});
  return outputs;
}

void check(const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.text);
    std::string text = test.text;
    std::ranges::replace(text, ';', '\n');
    const Model model = parse_model(text);
    const std::vector<Tensor> inputs = random_inputs(model.main()),
                              expected = run_on_reference(model, inputs);
    const std::vector<Tensor> actual = run_through_nnapi(test, model.main(), inputs, expected);
    EXPECT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(tensors_match(expected[i], actual[i], {.relative = 1e-5, .steps = 1}));
  }
}

#define CODE(NAME) ANEURALNETWORKS_##NAME
#define NAMED(NAME) {CODE(NAME), #NAME}
using Names = std::vector<std::pair<int32_t, std::string>>;

const std::string kX = "input x: f32[2, 4, 6, 4];", kXy = kX + "input y: f32[6, 4];",
                  kBytes = "input x: u8[1, 4, 6, 4] q(0.1, 120);",
                  kFlags = "input x: bool[3, 4]; input y: bool[3, 4];";

TEST(NnapiOperations, Elementwise) {
  std::vector<Case> cases;
  for (const auto& [code, name] : Names{NAMED(ABS),
                                        NAMED(EXP),
                                        NAMED(FLOOR),
                                        NAMED(L2_NORMALIZATION),
                                        NAMED(LOG),
                                        NAMED(LOGISTIC),
                                        NAMED(NEG),
                                        NAMED(RELU),
                                        NAMED(RELU6),
                                        NAMED(RSQRT),
                                        NAMED(SIN),
                                        NAMED(SQRT),
                                        NAMED(TANH),
                                        {CODE(RELU1), "RELU_N1_TO_1"},
                                        {CODE(COS_EX), "COS"},
                                        {CODE(ROUND_EX), "ROUND"},
                                        {CODE(ZEROS_LIKE_EX), "ZEROS_LIKE"}}) {
    cases.push_back({code, "x", concat(kX, "output ", name, "(x)")});
  }
  for (const auto& [code, name] : Names{NAMED(EQUAL),
                                        NAMED(NOT_EQUAL),
                                        NAMED(GREATER),
                                        NAMED(GREATER_EQUAL),
                                        NAMED(LESS),
                                        NAMED(LESS_EQUAL),
                                        NAMED(MAXIMUM),
                                        NAMED(MINIMUM),
                                        NAMED(POW),
                                        NAMED(PRELU),
                                        {CODE(SQUARED_DIFFERENCE_EX), "SQUARED_DIFFERENCE"}}) {
    cases.push_back({code, "x y", concat(kXy, "output ", name, "(x, y)")});
  }
  for (const auto& [code, name] : Names{NAMED(ADD), NAMED(SUB), NAMED(MUL), NAMED(DIV)}) {
    cases.push_back(
        {code, "x y 2",
         concat(kXy, "output ", name, "(x, y) {fused_activation_function: RELU_N1_TO_1}")});
  }
  check(cases);
  check({{CODE(LOGICAL_AND), "x y", kFlags + "output LOGICAL_AND(x, y)"},
         {CODE(LOGICAL_OR), "x y", kFlags + "output LOGICAL_OR(x, y)"},
         {CODE(LOGICAL_NOT), "x", kFlags + "output LOGICAL_NOT(x)"},
         {CODE(SELECT), "x a b",
          kFlags + "input a: f32[3, 4]; input b: f32[3, 4]; output SELECT(x, a, b)"},
         {CODE(SELECT_V2_EX), "x a b",
          kFlags + "input a: f32[4]; input b: f32[3, 1]; output SELECT_V2(x, a, b)"},
         {CODE(DEQUANTIZE), "x", kBytes + "y: f32 = DEQUANTIZE(x); output y"},
         {CODE(CAST), "x", "input x: i32[5]; y: f32 = CAST(x); output y"},
         {CODE(SOFTMAX), "x 0.5", kX + "output SOFTMAX(x) {beta: 0.5}"},
         {CODE(LOCAL_RESPONSE_NORMALIZATION), "x 1 2.0 0.5 0.75",
          kX + "output LOCAL_RESPONSE_NORMALIZATION(x) {radius: 1, bias: 2.0, alpha: 0.5, beta: "
               "0.75}"}});
}

TEST(NnapiOperations, Layers) {
  const std::string filter = kX + "w = random f32[8, 3, 2, 4]; b = random f32[8];";
  const std::string padded = "p = i32[4, 2] {0, 0, 2, 0, 0, 1, 0, 0};";
  const std::string window =
      " {padding: VALID, stride_w: 2, stride_h: 1, filter_width: 2, filter_height: 3}; ";
  check(
      {{CODE(CONV_2D), "x w b 1 2 1 3",
        filter + "output CONV_2D(x, w, b) {padding: SAME, stride_w: 2, fused_activation_function: "
                 "RELU6}"},
       {CODE(CONV_2D), "x w b 0 1 1 1 1 1 0", filter + "output CONV_2D(x, w, b) {padding: SAME}"},
       {CODE(CONV_2D), "x w b 0 1 2 0 1 2 0",
        filter + padded + "output CONV_2D(PAD(x, p), w, b) {padding: VALID, stride_h: 2}"},
       {CODE(CONV_2D), "x w b 2 1 1 0",
        kBytes + "w = random u8[8, 1, 1, 4] q(0.01, 128); b = random i32[8] q(0.001, 0); y: u8 "
                 "q(0.2, 128) = CONV_2D(x, w, b) {padding: VALID}; output y"},
       {CODE(DEPTHWISE_CONV_2D), "x w b 2 1 2 2 1",
        kX + "w = random f32[1, 2, 3, 8]; b = random f32[8]; output DEPTHWISE_CONV_2D(x, w, b) "
             "{padding: VALID, stride_h: 2, depth_multiplier: 2, fused_activation_function: RELU}"},
       {CODE(TRANSPOSE_CONV_EX), "s w x 1 2 1",
        filter + "s = i32[4] {2, 4, 12, 8}; output TRANSPOSE_CONV(s, w, x) {padding: SAME, "
                 "stride_w: 2, stride_h: 1}"},
       {CODE(FULLY_CONNECTED), "x w b 1",
        kX + "w = random f32[5, 96]; b = random f32[5]; output FULLY_CONNECTED(x, w, b) "
             "{fused_activation_function: RELU}"},
       {CODE(L2_POOL_2D), "x 2 2 1 2 3 0", kX + "y = L2_POOL_2D(x)" + window + "output y"},
       {CODE(MAX_POOL_2D), "x 0 1 2 0 2 1 2 3 0",
        kX + padded + "y = MAX_POOL_2D(PADV2(x, p, f32[] {-9}))" + window + "output y"},
       {CODE(MAX_POOL_2D), "x 0 1 2 0 2 1 2 3 0",
        kBytes + padded + "y: u8 q(0.1, 120) = MAX_POOL_2D(PADV2(x, p, u8[] q(0.1, 120) {0}))" +
            window + "output y"},
       // SAME does not count padded cells either, and has only one more row after.
       {CODE(AVERAGE_POOL_2D), "x 0 0 1 0 1 1 1 3 0",
        kX + "output SLICE(AVERAGE_POOL_2D(x) {padding: SAME, filter_height: 3}, i32[4] {0, 0, 0, "
             "0}, i32[4] {2, 3, 6, 4})"},
       {CODE(AVERAGE_POOL_2D), "x 0 0 1 0 1 1 1 3 0",
        kBytes + "a: u8 q(0.1, 120) = AVERAGE_POOL_2D(x) {padding: SAME, filter_height: 3}; output "
                 "SLICE(a, i32[4] {0, 0, 0, 0}, i32[4] {1, 3, 6, 4})"},
       {CODE(RESIZE_BILINEAR), "x 9 5", kX + "output RESIZE_BILINEAR(x, i32[2] {5, 9})"}});
}

TEST(NnapiOperations, Recurrent) {
  std::string lstm =
      "input x: f32[2, 3]; input h: f32[2, 5]; input c: f32[2, 4];"
      "variable hv: f32[2, 5]; variable cv: f32[2, 4]; wp = random f32[5, 4]; bp = random f32[5];";
  for (const char gate : {'i', 'f', 'c', 'o'}) {
    lstm += concat('w', gate, " = random f32[4, 3]; r", gate, " = random f32[4, 5]; p", gate,
                   " = random f32[4]; b", gate, " = random f32[4];");
  }
  // Variables that are inputs too give `reference` the state that NNAPI's operation is handed.
  for (const std::string gates : {"wi wf wc wo ri rf rc ro pi pf po bi bf bc bo wp bp",
                                  "_ wf wc wo _ rf rc ro _ _ _ _ bf bc bo wp _"}) {
    std::string listed;
    for (const char letter : gates) listed += letter == ' ' ? ", " : std::string(1, letter);
    std::string text = concat(lstm, "y = LSTM(x, ", listed,
                              ", hv, cv) {fused_activation_function: TANH, cell_clip: 0.5, "
                              "proj_clip: 0.75}; output y; output cv; output y");
    std::ranges::replace(text, ';', '\n');
    Model model = parse_model(text);
    Graph& graph = model.main();
    for (Value* value : graph.value_list()) {
      if (value->is_variable) graph.set_input(value->name == "hv" ? 1 : 2, value);
    }
    const std::vector<Tensor> inputs = random_inputs(graph),
                              expected = run_on_reference(model, inputs);
    const std::vector<Tensor> actual = run_through_nnapi(
        {CODE(LSTM), "x " + gates + " hv cv 4 0.5 0.75"}, graph, inputs, expected);
    ASSERT_EQ(actual.size(), 3U);
    for (size_t i = 0; i < 3; ++i)
      EXPECT_TRUE(tensors_match(expected[i], actual[i], {.relative = 1e-5})) << i;
  }
  check({{CODE(RNN), "x w r b h 4",
          "input x: f32[2, 3]; h = f32[2, 1] {0, 0}; variable v: f32[2, 1]; w = random f32[1, 3]; "
          "r = random f32[1, 1]; b = random f32[1]; y = RNN(x, w, r, b, v) "
          "{fused_activation_function: TANH}; output y; output y"}});
}

TEST(NnapiOperations, ReductionsAndMovement) {
  std::vector<Case> cases;
  for (const auto& [code, name] : Names{NAMED(MEAN),
                                        NAMED(REDUCE_MAX),
                                        NAMED(REDUCE_MIN),
                                        NAMED(REDUCE_PROD),
                                        {CODE(REDUCE_SUM), "SUM"},
                                        NAMED(REDUCE_ALL),
                                        NAMED(REDUCE_ANY)}) {
    const bool is_logical = code == CODE(REDUCE_ALL) || code == CODE(REDUCE_ANY);
    cases.push_back({code, "x a 1",
                     concat(is_logical ? kFlags : kX, "a = i32[1] {1}; output ", name,
                            "(x, a) {keep_dims: 1}")});
  }
  check(cases);
  const std::string blocks =
      "input x: f32[4, 4, 6, 1]; b = i32[2] {2, 2}; p = i32[2, 2] {1, 1, 0, 2};";
  const std::string ends =
      kX + "a = i32[4] {1, 0, 1, 0}; b = i32[4] {1, 3, 4, 2}; s = i32[4] {1, 2, 1, 1};";
  check({{CODE(ARGMAX), "x 2", kX + "output ARG_MAX(x, i32[] {2})"},
         {CODE(TOPK_V2), "x 2", kX + "v: f32, i: i32 = TOPK_V2(x, i32[] {2}); output v; output i"},
         {CODE(CONCATENATION), "x x 2", kX + "output CONCATENATION(x, x) {axis: 2}"},
         {CODE(DEPTH_TO_SPACE), "x 2", kX + "output DEPTH_TO_SPACE(x) {block_size: 2}"},
         {CODE(SPACE_TO_DEPTH), "x 2", kX + "output SPACE_TO_DEPTH(x) {block_size: 2}"},
         {CODE(BATCH_TO_SPACE_ND), "x b",
          blocks + "output BATCH_TO_SPACE_ND(x, b, i32[2, 2] {0, 0, 0, 0})"},
         {CODE(SPACE_TO_BATCH_ND), "x b p", blocks + "output SPACE_TO_BATCH_ND(x, b, p)"},
         {CODE(SQUEEZE), "x _", blocks + "output SQUEEZE(x)"},
         {CODE(EMBEDDING_LOOKUP), "i y", kXy + "i = i32[2] {5, 0}; output EMBEDDING_LOOKUP(i, y)"},
         {CODE(HASHTABLE_LOOKUP), "i k y",
          "input y: f32[2, 3]; i = i32[2] {7, 8}; k = i32[2] {3, 7}; v: f32, h: u8 = "
          "HASHTABLE_LOOKUP(i, k, y); output v; output h"},
         {CODE(GATHER), "x 2 i", kX + "i = i32[2] {5, 0}; output GATHER(x, i) {axis: 2}"},
         {CODE(EXPAND_DIMS), "y 1", kXy + "output EXPAND_DIMS(y, i32[] {1})"},
         {CODE(PAD), "y p", kXy + "p = i32[2, 2] {1, 2, 0, 1}; output PAD(y, p)"},
         {CODE(RESHAPE), "x s", kX + "s = i32[2] {-1, 8}; output RESHAPE(x, s)"},
         {CODE(TILE), "y s", kXy + "s = i32[2] {2, 3}; output TILE(y, s)"},
         {CODE(SLICE), "x a b", ends + "output SLICE(x, a, b)"},
         {CODE(STRIDED_SLICE), "x a b s 4 8 1",
          ends +
              "output STRIDED_SLICE(x, a, b, s) {begin_mask: 4, end_mask: 8, shrink_axis_mask: 1}"},
         {CODE(SPLIT), "x 2 2",
          kX + "a: f32, b: f32 = SPLIT(i32[] {2}, x) {num_splits: 2}; output a; output b"},
         {CODE(TRANSPOSE), "x", kX + "output TRANSPOSE(x, i32[4] {3, 2, 1, 0})"},
         {CODE(PACK_EX), "y y 2 1", kXy + "output PACK(y, y) {values_count: 2, axis: 1}"},
         {CODE(UNPACK_EX), "x 2 0",
          kX + "a: f32, b: f32 = UNPACK(x) {num: 2, axis: 0}; output a; output b"},
         {CODE(SHAPE_EX), "x", kX + "y: i32 = SHAPE(x) {out_type: 2}; output y"},
         {CODE(REVERSE_EX), "x a", kX + "a = i32[1] {2}; output REVERSE_V2(x, a)"},
         {CODE(BROADCAST_TO_EX), "y s", kXy + "s = i32[3] {2, 6, 4}; output BROADCAST_TO(y, s)"},
         {CODE(FILL_EX), "s v", "input v: f32[]; s = i32[1] {3}; y: f32 = FILL(s, v); output y"},
         {CODE(RANGE_EX), "1 8 3", kX + "output RANGE(i32[] {1}, i32[] {8}, i32[] {3})"},
         {CODE(ONE_HOT_EX), "i 101 1.0 0.5",
          "input i: i32[3]; y: f32 = ONE_HOT(i, i32[] {101}, f32[] {1}, f32[] {0.5}) {axis: -1}; "
          "output y"}});
}

}  // namespace
}  // namespace oned
