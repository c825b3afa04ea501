#include <gmock/gmock.h>

#include <cstring>

#include "client/nnfw/include/nnfw_experimental.h"
#include "client/nnfw/include/nnfw_internal.h"
#include "core/base/file.h"
#include "core/formats/circle.h"
#include "tests/support/files.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Floats = std::vector<float>;

constexpr NNFW_STATUS kOk = NNFW_STATUS_NO_ERROR, kError = NNFW_STATUS_ERROR,
                      kNull = NNFW_STATUS_UNEXPECTED_NULL, kState = NNFW_STATUS_INVALID_STATE;
constexpr NNFW_TYPE kFloat = NNFW_TYPE_TENSOR_FLOAT32;
constexpr char kDoubling[] = "input x: f32[1, 2]\ny = ADD(x, x)\noutput y";

static_assert(sizeof(nnfw_tensorinfo) == 32 && sizeof(nnfw_operand) == 40 &&
              sizeof(nnfw_custom_kernel_params) == 32);

class Nnfw : public testing::Test {
 protected:
  Nnfw() {
    nnfw_create_session(&s_);
    nnfw_set_workspace(s_, folder_.path().c_str());
  }
  ~Nnfw() override { nnfw_close_session(s_); }

  void load(const Model& model) {
    write_circle(model, folder_ / "m.circle");
    ASSERT_EQ(nnfw_load_model_from_file(s_, (folder_ / "m.circle").c_str()), kOk);
  }
  void load(std::string_view text) { load(parse_model(text)); }

  void set_buffers(Floats x, size_t outputs) {
    x_ = std::move(x);
    y_.assign(outputs, 0);
    EXPECT_EQ(nnfw_set_input(s_, 0, kFloat, x_.data(), x_.size() * 4), kOk);
    EXPECT_EQ(nnfw_set_output(s_, 0, kFloat, y_.data(), y_.size() * 4), kOk);
  }

  Floats run(Floats x, size_t outputs) {
    set_buffers(std::move(x), outputs);
    EXPECT_EQ(nnfw_run(s_), kOk);
    return y_;
  }

  std::vector<int32_t> output_dims() {
    nnfw_tensorinfo info{};
    EXPECT_EQ(nnfw_output_tensorinfo(s_, 0, &info), kOk);
    return {info.dims, info.dims + info.rank};
  }

  TemporaryFolder folder_;
  nnfw_session* s_ = nullptr;
  Floats x_, y_;
};

TEST_F(Nnfw, AllowsEachCallOnlyInItsStates) {
  uint32_t number = 0;
  nnfw_tensorinfo info = {kFloat, 2, {1, 2}};
  const void* elements = nullptr;
  char text[32];
  using Call = std::function<NNFW_STATUS(nnfw_session*)>;
  // None of these changes the state where it is allowed.
  const std::vector<std::pair<std::string, Call>> calls = {
      {"I", [&](auto* s) { return nnfw_set_workspace(s, "."); }},
      {"I", [&](auto* s) { return nnfw_load_model_from_file(s, "absent"); }},
      {"LPRF", [&](auto* s) { return nnfw_input_size(s, &number); }},
      {"LPRF", [&](auto* s) { return nnfw_output_size(s, &number); }},
      {"LPRF", [&](auto* s) { return nnfw_input_tensorinfo(s, 0, &info); }},
      {"LPRF", [&](auto* s) { return nnfw_output_tensorinfo(s, 0, &info); }},
      {"LPRF", [&](auto* s) { return nnfw_set_input_tensorinfo(s, 0, &info); }},
      {"LPRF", [&](auto* s) { return nnfw_input_tensorindex(s, "x", &number); }},
      {"LPRF", [&](auto* s) { return nnfw_set_quantized_model_path(s, "q"); }},
      {"IL", [&](auto* s) { return nnfw_register_custom_op_info(s, "op", nullptr); }},
      {"L", [&](auto* s) { return nnfw_set_available_backends(s, "cpu"); }},
      {"L", [&](auto* s) { return nnfw_set_backends_per_operation(s, "0=ruy"); }},
      {"L", [&](auto* s) { return nnfw_set_input_layout(s, 0, NNFW_LAYOUT_NONE); }},
      {"L", [&](auto* s) { return nnfw_set_output_type(s, 0, kFloat); }},
      {"L", [&](auto* s) { return nnfw_configure_signature(s, "absent"); }},
      {"L", [&](auto* s) { return nnfw_set_config(s, "NUM_THREADS", "1"); }},
      {"L", [&](auto* s) { return nnfw_get_config(s, "EXECUTOR", text, sizeof text); }},
      {"L", [&](auto* s) { return nnfw_reset_prepare_config(s); }},
      {"PF", [&](auto* s) { return nnfw_set_input(s, 9, kFloat, text, 8); }},
      {"PF", [&](auto* s) { return nnfw_set_output(s, 9, kFloat, text, 8); }},
      {"PF", [&](auto* s) { return nnfw_set_signature_run(s, "absent"); }},
      {"PF", [&](auto* s) { return nnfw_reset_execute_config(s); }},
      {"F", [&](auto* s) { return nnfw_get_output(s, 0, &info, &elements); }}};
  const auto check = [&](char state) {
    for (size_t i = 0; i < calls.size(); ++i) {
      const auto& [states, call] = calls[i];
      EXPECT_EQ(call(s_) == kState, states.find(state) == std::string::npos)
          << i << " in " << state;
      EXPECT_EQ(call(nullptr), kNull);
    }
    if (state != 'L') EXPECT_EQ(nnfw_prepare(s_), kState);
    if (state != 'R') EXPECT_EQ(nnfw_await(s_), kError);
    if (state != 'P' && state != 'F') EXPECT_EQ(nnfw_run(s_), kState);
  };
  check('I');
  load(kDoubling);
  check('L');
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  check('P');
  set_buffers({1, 2}, 2);
  ASSERT_EQ(nnfw_run_async(s_), kOk);
  check('R');
  ASSERT_EQ(nnfw_await(s_), kOk);
  check('F');
  EXPECT_THAT(y_, ElementsAre(2, 4));
  EXPECT_EQ(nnfw_run_async(s_), kOk);  // Closing waits for it.
  nnfw_close_session(std::exchange(s_, nullptr));
}

TEST_F(Nnfw, GivesAStatusForEachMisuse) {
  uint32_t number = 0;
  uint8_t junk[16] = {};
  char text[4];
  EXPECT_EQ(nnfw_create_session(nullptr), kNull);
  EXPECT_EQ(nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, nullptr), kError);
  EXPECT_EQ(nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, &number), kOk);
  EXPECT_EQ(number, 0x01001e00U);
  EXPECT_EQ(nnfw_load_model_from_file(s_, nullptr), kNull);
  EXPECT_EQ(nnfw_load_model_from_file(s_, std::string(1024, 'a').c_str()), kError);
  EXPECT_EQ(nnfw_load_circle_from_buffer(s_, junk, 0), kError);
  EXPECT_EQ(nnfw_load_circle_from_buffer(s_, junk, sizeof junk), kError);
  EXPECT_EQ(nnfw_set_op_backend(s_, "Conv2D", "cpu"), NNFW_STATUS_DEPRECATED_API);
  load(kDoubling);
  EXPECT_EQ(nnfw_input_size(s_, nullptr), kNull);
  EXPECT_EQ(nnfw_input_tensorindex(s_, "y", &number), kError);
  EXPECT_EQ(nnfw_set_available_backends(s_, std::string(32, 'a').c_str()), kError);
  EXPECT_EQ(nnfw_set_backends_per_operation(s_, nullptr), kError);
  EXPECT_EQ(nnfw_set_config(s_, "COLOUR", "1"), kError);
  EXPECT_EQ(nnfw_get_config(s_, "EXECUTOR", text, sizeof text), kError);
  EXPECT_EQ(nnfw_set_input_type(s_, 0, NNFW_TYPE_TENSOR_INT32), kError);
  EXPECT_EQ(nnfw_quantize(s_), kError);
  for (const nnfw_tensorinfo& wrong :
       {nnfw_tensorinfo{kFloat, 7}, {kFloat, 1, {0}}, {kFloat, 3, {1 << 30, 1 << 30, 1 << 30}}}) {
    EXPECT_EQ(nnfw_set_input_tensorinfo(s_, 0, &wrong), kError);
  }
  nnfw_set_config(s_, "PROFILING_MODE", "1");
  EXPECT_EQ(nnfw_prepare(s_), kError);
  nnfw_set_config(s_, "PROFILING_MODE", "0");
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  EXPECT_EQ(nnfw_set_execute_config(s_, NNFW_RUN_CONFIG_PROFILE, nullptr), kError);
  EXPECT_EQ(nnfw_run(s_), kError);
  EXPECT_EQ(nnfw_set_input(s_, 0, kFloat, nullptr, 8), kError);
  set_buffers({1}, 2);
  EXPECT_EQ(nnfw_run(s_), kError);
  set_buffers({1, 2}, 1);
  EXPECT_EQ(nnfw_run(s_), NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE);
  EXPECT_EQ(nnfw_set_input(s_, 0, kFloat, nullptr, 0), kOk);
  EXPECT_EQ(nnfw_run(s_), kError);
  EXPECT_THAT(run({1, 2, 9}, 3), ElementsAre(2, 4, 0));
}

TEST_F(Nnfw, ChangesEvenFixedShapes) {
  load(kDoubling);
  nnfw_tensorinfo info = {NNFW_TYPE_TENSOR_BOOL, 2, {2, 2}};
  ASSERT_EQ(nnfw_set_input_tensorinfo(s_, 0, &info), kOk);
  EXPECT_THAT(output_dims(), ElementsAre(1, 2));
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  EXPECT_THAT(output_dims(), ElementsAre(2, 2));
  EXPECT_THAT(run({1, 2, 3, 4}, 4), ElementsAre(2, 4, 6, 8));
  info = {kFloat, 1, {3}};
  ASSERT_EQ(nnfw_set_input_tensorinfo(s_, 0, &info), kOk);
  EXPECT_THAT(run({1, 2, 3}, 3), ElementsAre(2, 4, 6));
  EXPECT_THAT(output_dims(), ElementsAre(3));
}

TEST_F(Nnfw, ConvertsLayoutsAndTypes) {
  load("input x: i8[1, 1, 3, 2] q(0.5, 1)\noutput REVERSE_V2(x, i32[1] {3})");
  nnfw_set_input_layout(s_, 0, NNFW_LAYOUT_CHANNELS_FIRST);
  nnfw_set_input_type(s_, 0, kFloat);
  nnfw_set_output_type(s_, 0, kFloat);
  nnfw_set_prepare_config(s_, NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, nullptr);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  nnfw_tensorinfo info{};
  nnfw_input_tensorinfo(s_, 0, &info);
  EXPECT_EQ(info.dtype, kFloat);
  EXPECT_THAT(std::vector(info.dims, info.dims + 4), ElementsAre(1, 2, 1, 3));
  EXPECT_THAT(run({1, 2, 3, 4, 5, 6.1}, 6), ElementsAre(4, 1, 5, 2, 6, 3));
  const void* kept = nullptr;
  ASSERT_EQ(nnfw_get_output(s_, 0, &info, &kept), kOk);
  EXPECT_TRUE(std::equal(y_.data(), y_.data() + 6, static_cast<const float*>(kept)));
}

TEST_F(Nnfw, OmitsAnOptionalInputOfAModelInMemory) {
  write_circle(
      parse_model(
          "input x: f32[1, 2]\ninput b: f32[1]\noutput FULLY_CONNECTED(x, f32[1, 2] {1, 10}, b)"),
      folder_ / "m");
  const std::string bytes = "." + std::string(map_file(folder_ / "m").text());
  ASSERT_EQ(nnfw_load_circle_from_buffer(
                s_, reinterpret_cast<uint8_t*>(const_cast<char*>(&bytes[1])), bytes.size() - 1),
            kOk);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  const float bias = 100;
  nnfw_set_input(s_, 1, kFloat, nullptr, 0);
  EXPECT_THAT(run({1, 2}, 1), ElementsAre(21));
  nnfw_set_input(s_, 1, kFloat, &bias, sizeof bias);
  EXPECT_THAT(run({1, 2}, 1), ElementsAre(121));
}

TEST_F(Nnfw, RunsACustomOperator) {
  Model model = parse_model("input x: f32[2]\noutput x");
  Graph& graph = model.main();
  Value* y = graph.add_value({"y", graph.inputs()[0]->type});
  graph.add_node(
      Opaque{.name = "Shift", .builtin_code = 32, .custom_options = Bytes::of(std::string("abc"))},
      graph.inputs(), std::array{y});
  graph.set_use({nullptr, 0}, y);
  load(model);
  EXPECT_EQ(nnfw_prepare(s_), kError);
  custom_kernel_registration_info shift = {
      [](nnfw_custom_kernel_params* io, char* options, size_t bytes) {
        for (int i = 0; i < io->inputs[0].type.dims[0]; ++i) {
          static_cast<float*>(io->outputs[0].allocation)[i] =
              static_cast<float*>(io->inputs[0].allocation)[i] + options[bytes - 1];
        }
      }};
  ASSERT_EQ(nnfw_register_custom_op_info(s_, "Shift", &shift), kOk);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  EXPECT_THAT(run({1, 2}, 2), ElementsAre('c' + 1, 'c' + 2));
}

TEST_F(Nnfw, SwitchesBetweenSignatures) {
  Model model = parse_model(kDoubling);
  model.graphs.push_back(parse_model("input x: f32[3]\noutput NEG(x)").main().clone());
  model.signatures = {{"double", 0, {{"x", 0}}, {{"y", 0}}}, {"negate", 1, {{"x", 0}}, {{"y", 0}}}};
  load(model);
  ASSERT_EQ(nnfw_configure_signature(s_, "negate"), kOk);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  EXPECT_THAT(run({1, 2, 3}, 3), ElementsAre(-1, -2, -3));
  ASSERT_EQ(nnfw_set_signature_run(s_, "double"), kOk);
  EXPECT_THAT(run({1, 2}, 2), ElementsAre(2, 4));
}

TEST_F(Nnfw, FollowsItsSettingsAndLeavesItsFiles) {
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder_.path());
  setenv("OP_BACKEND_BinaryArithmetic", "reference", 1);
  setenv("EXECUTOR", "Parallel", 1);
  load(kDoubling);
  nnfw_set_available_backends(s_, "xnnpack");
  nnfw_set_config(s_, "GRAPH_DOT_DUMP", "1");
  nnfw_set_prepare_config(s_, NNFW_PREPARE_CONFIG_PROFILE, nullptr);
  char text[16];
  nnfw_get_config(s_, "EXECUTOR", text, sizeof text);
  EXPECT_STREQ(text, "Parallel");
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  nnfw_set_execute_config(s_, NNFW_RUN_CONFIG_TRACE, nullptr);
  nnfw_set_execute_config(s_, NNFW_RUN_CONFIG_PROFILE, nullptr);
  EXPECT_THAT(run({1, 2}, 2), ElementsAre(2, 4));
  unsetenv("OP_BACKEND_BinaryArithmetic");
  unsetenv("EXECUTOR");
  std::filesystem::current_path(before);
  EXPECT_THAT(std::string(map_file(folder_ / "graph.dot").text()), HasSubstr("reference"));
  EXPECT_THAT(std::string(map_file(folder_ / "trace.chrome.json").text()),
              HasSubstr("\"reference\""));
  EXPECT_THAT(std::string(map_file(folder_ / "exec_time.json").text()), HasSubstr("\"Add\""));
}

class NnfwQuantizes : public Nnfw,
                      public testing::WithParamInterface<std::pair<NNFW_QUANTIZE_TYPE, DType>> {};

TEST_P(NnfwQuantizes, FromTheRangesOfItsRuns) {
  const auto [type, weights] = GetParam();
  load("input x: f32[1, 64]\noutput FULLY_CONNECTED(x, random f32[32, 64], random f32[32])");
  nnfw_set_quantization_type(s_, type);
  nnfw_set_quantized_model_path(s_, (folder_ / "q.circle").c_str());
  if (type < NNFW_QUANTIZE_TYPE_WO_I8_SYM) EXPECT_EQ(nnfw_quantize(s_), kError);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  nnfw_set_execute_config(s_, NNFW_RUN_CONFIG_DUMP_MINMAX, nullptr);
  const Floats x(64, 0.25F), expected = run(x, 32);
  ASSERT_EQ(nnfw_quantize(s_), kOk);
  ASSERT_EQ(nnfw_prepare(s_), kOk);
  // Half a step of an 8-bit weight in [-1, 1], for each of the 64 products.
  EXPECT_THAT(run(x, 32), Pointwise(FloatNear(64 * 0.25 / 255), expected));
  const Model saved = read_model(map_file(folder_ / "q.circle"));
  EXPECT_TRUE(std::ranges::any_of(
      saved.main().values(), [&](const Value& it) { return it.data && it.dtype() == weights; }));
}

INSTANTIATE_TEST_SUITE_P(, NnfwQuantizes,
                         testing::Values(std::pair(NNFW_QUANTIZE_TYPE_U8_ASYM, DType::kUInt8),
                                         std::pair(NNFW_QUANTIZE_TYPE_I16_SYM, DType::kInt16),
                                         std::pair(NNFW_QUANTIZE_TYPE_WO_I8_SYM, DType::kInt8),
                                         std::pair(NNFW_QUANTIZE_TYPE_WO_I16_SYM, DType::kInt16)));

}  // namespace
}  // namespace oned
