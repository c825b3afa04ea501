#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include "core/base/file.h"
#include "tests/client/nnapi_network.h"
#include "tests/support/files.h"

namespace oned {
namespace {

using testing::ElementsAre;

constexpr int kBadData = ANEURALNETWORKS_BAD_DATA, kBadState = ANEURALNETWORKS_BAD_STATE,
              kNull = ANEURALNETWORKS_UNEXPECTED_NULL,
              kTooSmall = ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE;
const TensorType kPair = {DType::kFloat32, {2}}, kAnyLength = {DType::kFloat32, Shape::unknown(1)};

TEST(Nnapi, RefusesWhatTheModelCannotHold) {
  NnapiNetwork net;
  const uint32_t two = 2;
  for (const ANeuralNetworksOperandType& wrong :
       {ANeuralNetworksOperandType{ANEURALNETWORKS_INT32, 1, &two},
        {99},
        {ANEURALNETWORKS_TENSOR_FLOAT32, 1, nullptr},
        {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, &two, 0, 0},
        {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, &two, 1, 256}}) {
    EXPECT_EQ(ANeuralNetworksModel_addOperand(net.model, &wrong), kBadData);
  }
  EXPECT_EQ(ANeuralNetworksModel_create(nullptr), kNull);
  EXPECT_EQ(ANeuralNetworksModel_addOperand(net.model, nullptr), kNull);
  EXPECT_EQ(ANeuralNetworksModel_finish(nullptr), kNull);
  const uint32_t x = net.operand(kPair), y = net.operand(kPair);
  EXPECT_EQ(ANeuralNetworksModel_setOperandValue(net.model, x, &two, 4), kBadData);
  EXPECT_EQ(ANeuralNetworksModel_setOperandValue(net.model, -1, &two, 4), kBadData);
  EXPECT_EQ(ANeuralNetworksModel_setOperandValue(net.model, x, nullptr, 8), kNull);
  for (const int32_t unknown : {95, -1, 50000, int32_t{ANEURALNETWORKS_SVDF}})
    EXPECT_EQ(net.add(unknown, {x}, {y}), kBadData);
  EXPECT_EQ(net.add(ANEURALNETWORKS_ABS, {9}, {y}), kBadData);
  EXPECT_EQ(net.add(ANEURALNETWORKS_ABS, {x}, {y}), 0);
  EXPECT_EQ(net.add(ANEURALNETWORKS_NEG, {x}, {y}), kBadData);
  EXPECT_EQ(ANeuralNetworksCompilation_create(net.model, &net.compilation), kBadState);
  ASSERT_EQ(net.compile({x}, {y}), 0);
  EXPECT_EQ(net.add(ANEURALNETWORKS_ABS, {x}, {y}), kBadState);
  EXPECT_EQ(ANeuralNetworksModel_relaxComputationFloat32toFloat16(net.model, true), kBadState);
  EXPECT_EQ(ANeuralNetworksCompilation_setPreference(net.compilation, 0), kBadState);
  EXPECT_EQ(ANeuralNetworksCompilation_finish(net.compilation), kBadState);
}

/// Whatever the operands, finishing gives a result code.
TEST(Nnapi, SurvivesEveryOperationWithSeededOperands) {
  Random random(1);
  testing::internal::CaptureStderr();
  int compiled = 0;
  for (int turn = 0; turn < 6000; ++turn) {
    NnapiNetwork net;
    const std::vector<uint32_t> ports = {net.operand({DType::kFloat32, {1, 2, 2, 4}}),
                                         net.operand(kAnyLength),
                                         net.operand({DType::kInt32, Shape::unknown(2)})};
    std::vector<uint32_t> inputs(random.integer(1, turn % 2 == 0 ? 3 : 11));
    for (uint32_t& input : inputs) {
      const auto number = static_cast<int32_t>(random.integer(-1, 3));
      const int64_t kind = &input == inputs.data() ? random.integer(0, 3) : random.integer(0, 9);
      input = kind < 3 ? ports[kind]
              : kind == 3
                  ? net.omitted()
                  : net.constant(Tensor::of<int32_t>(kind == 4 ? Dims{1} : Dims(), {number}));
    }
    const uint32_t y = net.operand({DType::kFloat32, Shape::unknown(random.integer(1, 4))});
    const auto code =
        static_cast<int32_t>(turn % 5 == 0 ? random.integer(50000, 50038) : random.integer(0, 90));
    const int result = net.add(code, inputs, {y}) != 0 ? kBadData : net.compile(ports, {y});
    EXPECT_THAT(result, testing::AnyOf(0, kBadData));
    compiled += result == 0 ? 1 : 0;
  }
  testing::internal::GetCapturedStderr();
  EXPECT_GT(compiled, 20);
}

TEST(Nnapi, OrdersOperationsAndRefusesACycle) {
  for (const bool is_cycle : {false, true}) {
    NnapiNetwork net;
    const uint32_t x = net.operand(kPair), y = net.operand(kPair), z = net.operand(kPair);
    net.add(ANEURALNETWORKS_NEG, {y}, {z});
    net.add(ANEURALNETWORKS_ABS, {is_cycle ? z : x}, {y});
    EXPECT_EQ(net.compile({x}, {z}), is_cycle ? kBadData : 0);
  }
}

TEST(Nnapi, RunsOnceOnShapesThatTheExecutionGives) {
  NnapiNetwork net;
  const uint32_t x = net.operand(kAnyLength), y = net.operand(kAnyLength);
  net.add(ANEURALNETWORKS_NEG, {x}, {y});
  ASSERT_EQ(net.compile({x}, {y}), 0);
  const ANeuralNetworksOperandType pair = net.type_of(kPair);
  const float in[2] = {1, 2};
  for (const size_t room : {4, 8}) {
    const auto owner = net.execution();
    ANeuralNetworksExecution* run = owner.get();
    float out[2] = {};
    uint32_t size = 0;
    EXPECT_EQ(ANeuralNetworksExecution_setInput(run, 0, nullptr, in, 8), kBadData);
    EXPECT_EQ(ANeuralNetworksExecution_setInput(run, 0, &pair, in, 4), kBadData);
    EXPECT_EQ(ANeuralNetworksExecution_setInput(run, 1, &pair, in, 8), kBadData);
    EXPECT_EQ(ANeuralNetworksExecution_setInput(run, 0, &pair, in, 8), 0);
    EXPECT_EQ(ANeuralNetworksExecution_compute(run), kBadData);
    EXPECT_EQ(ANeuralNetworksExecution_setOutput(run, 0, nullptr, out, room), 0);
    EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandRank(run, 0, &size), kBadState);
    ANeuralNetworksEvent* event = nullptr;
    ASSERT_EQ(ANeuralNetworksExecution_startCompute(run, &event), 0);
    const int result = room == 8 ? 0 : kTooSmall;
    EXPECT_EQ(ANeuralNetworksEvent_wait(event), result);
    ANeuralNetworksEvent_free(event);
    EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandDimensions(run, 0, &size), result);
    EXPECT_EQ(size, 2U);
    EXPECT_EQ(out[1], room == 8 ? -2 : 0);
    EXPECT_EQ(ANeuralNetworksExecution_compute(run), kBadState);
  }
}

TEST(Nnapi, TakesOperandsFromMemoryThatWasFreedMeanwhile) {
  const TemporaryFolder folder;
  write_file(folder / "m", Bytes::of(std::vector<float>{9, 1, 2, 10, 20, 0, 0}).span());
  const Descriptor file(open((folder / "m").c_str(), O_RDWR));
  ANeuralNetworksMemory* memory = nullptr;
  EXPECT_EQ(ANeuralNetworksMemory_createFromFd(28, PROT_READ, file.get(), 4, &memory), kBadData);
  ASSERT_EQ(ANeuralNetworksMemory_createFromFd(24, PROT_READ | PROT_WRITE, file.get(), 4, &memory),
            0);
  NnapiNetwork net;
  const uint32_t x = net.operand(kPair), c = net.operand(kPair), y = net.operand(kPair);
  EXPECT_EQ(ANeuralNetworksModel_setOperandValueFromMemory(net.model, c, memory, 20, 8), kBadData);
  EXPECT_EQ(ANeuralNetworksModel_setOperandValueFromMemory(net.model, c, memory, 8, 8), 0);
  net.add(ANEURALNETWORKS_ADD, {x, c, net.constant(Tensor::of<int32_t>({}, {0}))}, {y});
  ASSERT_EQ(net.compile({x}, {y}), 0);
  const auto run = net.execution();
  EXPECT_EQ(ANeuralNetworksExecution_setInputFromMemory(run.get(), 0, nullptr, memory, 0, 8), 0);
  EXPECT_EQ(ANeuralNetworksExecution_setOutputFromMemory(run.get(), 0, nullptr, memory, 16, 8), 0);
  ANeuralNetworksMemory_free(memory);
  ANeuralNetworksCompilation_free(std::exchange(net.compilation, nullptr));
  EXPECT_EQ(ANeuralNetworksExecution_compute(run.get()), 0);
  const Bytes written = map_file(folder / "m");
  EXPECT_THAT(std::vector(written.as<float>().begin() + 5, written.as<float>().end()),
              ElementsAre(11, 22));
}

}  // namespace
}  // namespace oned
