// The conformance suite checks the kernels. These tests check the rest of the backend.

#include <fstream>
#include <thread>

#include "backends/builtin.h"
#include "backends/opencl/opencl_backend.h"
#include "core/base/file.h"
#include "core/runtime/device.h"
#include "tests/backends/runs.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

constexpr char kNetwork[] = R"(
  input x: f32[1, 9, 9, 3]
  a = RELU(CONV_2D(x, random f32[32, 3, 3, 3], random f32[32]))
  b = DEPTHWISE_CONV_2D(a, random f32[1, 3, 3, 32], random f32[32])
  c = ADD(a, CONV_2D(b, random(-0.2, 0.2) f32[32, 1, 1, 32], random f32[32]))
  output TRANSPOSE(RESHAPE(MUL(c, random f32[32]), i32[2] {81, 32}), i32[2] {1, 0}))";
constexpr char kTranspose[] = "input x: f32[300, 70]  output TRANSPOSE(x, i32[2] {1, 0})";

/// Each call opens the device anew, as another job would.
Backends on_opencl(const BackendOptions& options = {}) {
  return with_reference("opencl", make_opencl_backend()->configured(options));
}

std::vector<fs::path> cached(const TemporaryFolder& folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const auto& file : fs::recursive_directory_iterator(folder.path())) {
    if (file.path().extension() == extension) files.push_back(file.path());
  }
  return files;
}

TEST(OpenCl, KeepsTensorsOnTheDeviceBetweenItsOperators) {
  const Model model = parse_model(kNetwork);
  const Backends backends = on_opencl();
  EXPECT_EQ(outline_of(model, backends), "up opencl opencl opencl opencl opencl opencl down");
  EXPECT_TRUE(matches_reference(model, backends));
}

TEST(OpenCl, SaysWhyItLeavesAnOperator) {
  const Backends backends = on_opencl();
  EXPECT_EQ(outline_of(parse_model("input x: i32[4]  output NEG(x)"), backends),
            "reference (it has no kernel for this operator in int32)");
  EXPECT_EQ(outline_of(parse_model("input x: f32[4]  output SIGN(x)"), backends),
            "reference (it has no kernel for this operator)");
  EXPECT_EQ(outline_of(parse_model(R"(input x: u8[1, 40000] q(1, 0)
                y: u8 q(1e7, 0) = FULLY_CONNECTED(x, random(255, 255) u8[1, 40000] q(1, 0))
                output y)"),
                       backends),
            "reference (its sums could overflow 32 bits)");
}

TEST(OpenCl, RunsTheFunctionsThatCpuLacks) {
  const Backends backends = on_opencl();
  for (const char* call :
       {"CEIL(x)", "FLOOR(x)", "ROUND(x)", "SIN(x)", "COS(x)", "LOG(x)", "Erf(x)", "POW(x, y)",
        "EQUAL(ROUND(x), ROUND(y))", "LESS(x, y)", "LESS_EQUAL(FLOOR(x), FLOOR(y))",
        "GREATER(x, y)", "GREATER_EQUAL(CEIL(x), CEIL(y))",
        "PADV2(x, i32[2, 2] {1, 0, 2, 3}, f32[] {7})"}) {
    const Model model = parse_model(concat("input x: f32[5, 21]  input y: f32[21]  output ", call));
    const std::vector<Tensor> inputs = random_inputs(model.main());
    EXPECT_THAT(outline_of(model, backends), Not(HasSubstr("reference"))) << call;
    EXPECT_TRUE(tensors_match(run_on_reference(model, inputs)[0],
                              run_model(model, inputs, backends)[0], {1e-5}))
        << call;
  }
}

TEST(OpenCl, KeepsEveryBitOfIntegers) {
  const Backends backends = on_opencl();
  for (const char* type : {"i32", "i64"}) {
    for (const char* call :
         {"ADD(x, y)", "SUB(y, x)", "MUL(MUL(x, y), y)", "MAXIMUM(x, y)", "MINIMUM(x, y)",
          "EQUAL(MAXIMUM(x, y), x)", "NOT_EQUAL(MAXIMUM(x, y), x)", "LESS_EQUAL(MAXIMUM(x, y), x)",
          "GREATER_EQUAL(MINIMUM(x, y), x)", "GREATER(x, y)", "SELECT_V2(LESS(x, y), y, x)"}) {
      const Model model =
          parse_model(concat("input x: ", type, "[5, 21]  input y: ", type, "[21]  output ", call));
      Random random(3);
      std::vector<Tensor> inputs;
      for (const Value* input : model.main().inputs())
        inputs.push_back(random_tensor(input->type, random, -2e9, 2e9));
      EXPECT_THAT(outline_of(model, backends), Not(HasSubstr("reference"))) << call;
      EXPECT_TRUE(run_on_reference(model, inputs)[0].data ==
                  run_model(model, inputs, backends)[0].data)
          << type << ' ' << call;
    }
  }
}

TEST(OpenCl, HalfPrecisionIsOptIn) {
  const Model model = parse_model(kNetwork);
  const Backends halves = on_opencl({.float16 = true});
  EXPECT_EQ(halves.entries()[0].backend->device()->bytes_for({DType::kFloat32, {10}}), 20);
  EXPECT_THAT(outline_of(model, halves), Not(HasSubstr("reference")));
  // Six roundings to 11 bits.
  EXPECT_TRUE(matches_reference(model, halves, 6 * 0x1p-11));
  EXPECT_FALSE(matches_reference(model, halves));
}

TEST(OpenCl, HalvesAreSummedInFloats) {
  // A sum in half precision would stop growing at 2048.
  const Model model =
      parse_model("input x: f32[4, 6000]  output FULLY_CONNECTED(x, random(1, 1) f32[32, 6000])");
  const std::vector<Tensor> ones = {Tensor::of({4, 6000}, std::vector<float>(4 * 6000, 1))};
  EXPECT_THAT(numbers(run_model(model, ones, on_opencl({.float16 = true}))[0]),
              testing::Each(6000));
}

TEST(OpenCl, AnIndexOutOfRangeFailsTheRun) {
  const Model model =
      parse_model("input i: i64[2]  rows = GATHER(f32[3, 2] {1, 2, 3, 4, 5, 6}, i)  output rows");
  const Backends backends = on_opencl();
  const auto rows = [&](int64_t second) {
    return numbers(
        run_model(model, std::vector{Tensor::of<int64_t>({2}, {2, second})}, backends)[0]);
  };
  EXPECT_EQ(outline_of(model, backends), "up opencl down");
  EXPECT_THAT(rows(0), testing::ElementsAre(5, 6, 1, 2));
  for (const int64_t index : {int64_t{3}, int64_t{-1}, int64_t{1} << 32})
    EXPECT_THAT([&] { rows(index); }, FailsWith(concat("index ", index, " is outside [0, 3)")));
}

TEST(OpenCl, SessionsOnTwoThreadsShareKernels) {
  const Model model = parse_model(kNetwork);
  const auto program = std::make_shared<const Program>(model, on_opencl());
  const auto work = [&](uint64_t seed) {
    const std::vector<Tensor> inputs = random_inputs(model.main(), seed);
    const Tensor expected = run_on_reference(model, inputs)[0];
    Session session(program);
    for (int round = 0; round < 50; ++round)
      ASSERT_TRUE(
          tensors_match(expected, Tensor::copy_of(session.run(views_of(inputs))[0]), {1e-5}));
  };
  const std::jthread first(work, 1), second(work, 2);
}

TEST(OpenCl, CachesBinariesAndReplacesDamagedOnes) {
  const TemporaryFolder folder;
  const Model model = parse_model(kTranspose);
  const auto runs = [&] {
    return matches_reference(model, on_opencl({.cache_folder = folder.path()}), 0);
  };
  ASSERT_TRUE(runs());
  ASSERT_EQ(cached(folder, ".program").size(), 1);
  const fs::path binary = cached(folder, ".program")[0];
  const fs::file_time_type long_ago = fs::last_write_time(binary) - std::chrono::hours(1);
  fs::last_write_time(binary, long_ago);
  EXPECT_TRUE(runs());
  EXPECT_EQ(fs::last_write_time(binary), long_ago) << "it was built again";

  const auto size = fs::file_size(binary);
  for (const auto cut : {size / 2, uintmax_t{0}}) {
    fs::resize_file(binary, cut);
    EXPECT_TRUE(runs());
    EXPECT_GT(fs::file_size(binary), size / 2);
  }
}

TEST(OpenCl, StartsWithTheVariantThatLastWon) {
  const TemporaryFolder folder;
  const Model model = parse_model(kTranspose);
  const auto first_then_crown_the_last = [&] {
    const Program program(model, on_opencl({.cache_folder = folder.path()}));
    const auto plan = program.plan_for(views_of(random_inputs(model.main())));
    const Variants& variants = plan->tasks()[1].variants;
    variants.back()->won();
    return std::pair(variants.front()->name(), variants.back()->name());
  };
  const auto [guess, winner] = first_then_crown_the_last();
  EXPECT_NE(guess, winner);
  EXPECT_EQ(first_then_crown_the_last().first, winner);
}

TEST(OpenCl, NamesTheLimitOfABuffer) {
  EXPECT_THAT([] { make_opencl_backend()->device()->allocate(int64_t{1} << 50); },
              FailsWith("limit for a buffer is"));
}

TEST(OpenCl, AMissingDeviceGivesAFallback) {
  const Backends backends = with_reference("opencl", make_opencl_backend({.device = "Abacus"}));
  EXPECT_THAT(outline_of(parse_model(kTranspose), backends),
              testing::StartsWith("reference (there is no OpenCL device named 'Abacus', only "));
}

TEST(OpenCl, IsNotOpenedByJobsThatDoNotUseIt) {
  const auto has_driver = [] {
    return concat(std::ifstream("/proc/self/maps").rdbuf()).find("libpocl") != std::string::npos;
  };
  if (has_driver()) GTEST_SKIP() << "it needs a process of its own";
  const Backends backends = builtin_backends().configured({});
  EXPECT_TRUE(matches_reference(parse_model(kNetwork), backends));
  EXPECT_FALSE(has_driver());
  backends.find("opencl")->backend->identity();
  EXPECT_TRUE(has_driver());
}

}  // namespace
}  // namespace oned
