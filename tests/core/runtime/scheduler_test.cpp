#include <set>

#include "core/runtime/exec_time_json.h"
#include "core/runtime/heft.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using enum ExecutorKind;
using testing::Each;
using testing::ElementsAre;

/// A copy between any two backends takes `time`.
void connect(HeftProblem& problem, int writer, std::vector<int> readers, double time) {
  std::vector times(problem.backends, std::vector<double>(problem.backends, time));
  for (int i = 0; i < problem.backends; ++i) times[i][i] = 0;
  const bool is_output = readers.empty();
  problem.tensors.push_back({writer, std::move(readers), times, is_output});
}

HeftProblem chain(std::vector<std::vector<double>> run_times, double copy_time) {
  HeftProblem problem = {2, std::move(run_times)};
  const int last = static_cast<int>(problem.run_times.size()) - 1;
  for (int job = HeftProblem::kInput; job < last; ++job)
    connect(problem, job, {job + 1}, copy_time);
  connect(problem, last, {}, copy_time);
  return problem;
}

std::vector<int> backends_of(const HeftProblem& problem, const HeftOptions& options = {}) {
  std::vector<int> backends;
  for (const auto& slot : schedule_heft(problem, options).slots) backends.push_back(slot.backend);
  return backends;
}

TEST(Heft, GivesThePapersExampleItsRankAndLength) {
  HeftProblem problem = {3,
                         {{14, 16, 9},
                          {13, 19, 18},
                          {11, 13, 19},
                          {13, 8, 17},
                          {12, 13, 10},
                          {13, 16, 9},
                          {7, 15, 11},
                          {5, 11, 14},
                          {18, 12, 20},
                          {21, 7, 16}}};
  const int edges[][3] = {{1, 2, 18}, {1, 3, 12}, {1, 4, 9},   {1, 5, 11},  {1, 6, 14},
                          {2, 8, 19}, {2, 9, 16}, {3, 7, 23},  {4, 8, 27},  {4, 9, 23},
                          {5, 9, 13}, {6, 8, 15}, {7, 10, 17}, {8, 10, 11}, {9, 10, 13}};
  for (const auto& [from, to, time] : edges) connect(problem, from - 1, {to - 1}, time);
  const HeftSchedule schedule =
      schedule_heft(problem, {kParallel, /*penalties=*/false, /*keeps_branches=*/false});
  EXPECT_NEAR(schedule.slots[0].rank, 108, 1e-9);
  EXPECT_EQ(schedule.length, 80);
}

TEST(Heft, MovesAnOperatorOnlyIfTheGainBeatsBothCopies) {
  EXPECT_THAT(backends_of(chain({{10, 90}, {100, 70}, {10, 90}}, 20)), ElementsAre(0, 0, 0));
  EXPECT_THAT(backends_of(chain({{10, 90}, {100, 50}, {10, 90}}, 20)), ElementsAre(0, 1, 0));
}

TEST(Heft, MovesAWholeBranchThatNoneOfItsOperatorsWouldPayFor) {
  const HeftProblem problem = chain({{30, 10}, {30, 10}, {10, 12}, {30, 10}}, 25);
  EXPECT_THAT(backends_of(problem), Each(1));
  EXPECT_THAT(backends_of(problem, {.keeps_branches = false}), Each(0));
}

TEST(Heft, PenalizesCopiesUnlessTheExecutorIsLinear) {
  const HeftProblem problem = chain({{10, 900}, {1000, 50}, {10, 900}}, 20);
  EXPECT_THAT(backends_of(problem, {kLinear}), ElementsAre(0, 1, 0));
  EXPECT_THAT(backends_of(problem, {kDataflow}), Each(0));
}

TEST(Heft, FillsAGapUnderParallel) {
  constexpr double kNo = HeftProblem::kRuledOut;
  HeftProblem problem = {2, {{kNo, 50}, {50, kNo}, {20, kNo}}};
  connect(problem, 0, {1}, 5);
  const HeftSchedule schedule = schedule_heft(problem, {kParallel, /*penalties=*/false});
  EXPECT_EQ(schedule.slots[1].start, 55);
  EXPECT_EQ(schedule.slots[2].start, 0);
  EXPECT_EQ(schedule.length, 105);
}

TEST(Heft, KeepsToDependencesAndNeverLosesToOneBackend) {
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    HeftProblem problem = {3};
    for (int job = 0; job < 12; ++job) {
      problem.run_times.push_back({random.real(0, 99), random.real(0, 99), random.real(0, 99)});
      std::set<int> readers;
      while (job < 11 && (readers.empty() || random.integer(0, 2) == 0)) {
        readers.insert(static_cast<int>(random.integer(job + 1, std::min(job + 3, 11))));
      }
      connect(problem, job, {readers.begin(), readers.end()}, random.real(0, 60));
    }
    const HeftOptions options = {static_cast<ExecutorKind>(round % 3), round % 2 == 0};
    const HeftSchedule schedule = schedule_heft(problem, options);
    for (const HeftProblem::Tensor& tensor : problem.tensors) {
      const auto& writer = schedule.slots[tensor.writer];
      for (const int job : tensor.readers) {
        const auto& reader = schedule.slots[job];
        ASSERT_GE(reader.start, writer.finish + tensor.copy_times[writer.backend][reader.backend]);
      }
    }
    for (const auto& a : schedule.slots) {
      for (const auto& b : schedule.slots) {
        if (&a == &b || (options.executor == kParallel && a.backend != b.backend)) continue;
        ASSERT_TRUE(a.finish <= b.start || b.finish <= a.start);
      }
    }
    for (int backend = 0; backend < 3; ++backend) {
      ASSERT_LE(schedule.length, schedule_heft(problem.preferring(backend), options).length);
    }
  }
}

/// The time of an operator of this name and size, or -1.
double look_up(const ExecTimes& times, const std::string& backend, const std::string& name,
               uint32_t size, bool is_quantized = false) {
  return times.microseconds(backend, {name, is_quantized, size}, "").value_or(-1);
}

constexpr std::string_view kInOnesLayout = R"(
  {"cpu": {"Conv2D": {"0": [[4096, 35], [65536, 410]], "1": [[1024, 12]]},
           "acl_cl": {"0": [[8192, 90]]}},
   "acl_cl": {"Conv2D": {"0": [[65536, 120]]}, "Gather": {"0": [[512, 2147483647]]}}})";

TEST(ExecTimes, ReadsOnesLayoutAndInterpolatesAsOneDoes) {
  const ExecTimes times = parse_exec_times(kInOnesLayout);
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 4096), 35);
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 32768), 35 + 28672 * 375 / 61440);
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 131072), 35 + 126976 * 375 / 61440);
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 0), 10);
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 99999, true), 12);
  EXPECT_EQ(times.microseconds("cpu", copy_key("acl_cl", 4096), ""), 90);
  EXPECT_EQ(look_up(times, "acl_cl", "Gather", 512), -1);
  EXPECT_EQ(look_up(times, "cpu", "Add", 512), -1);

  const ExecTimes steep = parse_exec_times(
      R"({"b": {"Falls": {"0": [[20, 5], [10, 50]]}, "Rises": {"0": [[10, 5], [20, 50]]}}})");
  EXPECT_EQ(look_up(steep, "b", "Falls", 100), 50);
  EXPECT_EQ(look_up(steep, "b", "Rises", 1), 1);
}

TEST(ExecTimes, KeepsMeansAndWhatOnesLayoutCannotHold) {
  ExecTimes times = parse_exec_times(kInOnesLayout);
  const OperatorKey wide = {"Conv2D", false, 4096, "wide"}, deep = {"Conv2D", false, 4096, "deep"};
  times.record({{{"cpu", wide, 40}, {"cpu", deep, 50}, {"acl_cl", {"Gather", false, 8}, 3}}}, "2");
  EXPECT_EQ(look_up(times, "cpu", "Conv2D", 4096), (35 + 45) / 2);
  EXPECT_EQ(look_up(times, "acl_cl", "Gather", 8), -1);
  times.host = "a CPU";
  times.verdicts["model"] = {"cpu", {{3, "acl_cl"}}, {{"cpu", 1.5}}};

  const std::string text = exec_times_text(times), notes = exec_time_notes_text(times, text);
  EXPECT_EQ(text, R"({"acl_cl":{"Conv2D":{"0":[[65536,120]]},"Gather":{"0":[[512,2147483647]]}},)"
                  R"("cpu":{"Conv2D":{"0":[[4096,40],[65536,410]],"1":[[1024,12]]},)"
                  R"("acl_cl":{"0":[[8192,90]]}}})"
                  "\n");
  ExecTimes again = parse_exec_times(text);
  parse_exec_time_notes(notes, text, again);
  EXPECT_EQ(again.microseconds("cpu", deep, "2"), 50);
  EXPECT_EQ(again.microseconds("cpu", deep, "4"), 40);
  EXPECT_EQ(again.verdicts["model"].operators[3], "acl_cl");
  again.record({{{"cpu", wide, 70}}}, "2");
  EXPECT_EQ(look_up(again, "cpu", "Conv2D", 4096), (35 + 45 + 70) / 3);

  // As after a kill between the two files, or a user's copying one.
  ExecTimes older = parse_exec_times(kInOnesLayout);
  parse_exec_time_notes(notes, kInOnesLayout, older);
  EXPECT_EQ(older.microseconds("cpu", deep, "2"), 35);
  EXPECT_EQ(older.host, "a CPU");
}

TEST(ExecTimes, NamesTheDamage) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "unexpected end of input"},
      {std::string(kInOnesLayout.substr(0, 60)), "line 2"},
      {std::string(100'000, '['), "nests deeper than 64"},
      {"[]", "an object of backends"},
      {R"({"cpu": {"Add": [[1, 2]]}})", R"(cpu: Add: expected an object of "0" and "1")"},
      {R"({"cpu": {"Add": {"true": []}}})", "quantized flag"},
      {R"({"cpu": {"Add": {"0": [1, 2]}}})", "must be a pair"},
      {R"({"cpu": {"Add": {"0": [[1, "2"]]}}})", "a time must be a number"},
      {R"({"cpu": {"Add": {"0": [[1, -2]]}}})", "the time -2 is outside"},
      {R"({"cpu": {"Add": {"0": [[4294967296, 2]]}}})", "the size 4294967296 is outside"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { parse_exec_times(one.first); }, FailsWith(one.second));
  }
  ExecTimes times;
  EXPECT_THAT([&] { parse_exec_time_notes(R"({"version": 2})", "", times); },
              FailsWith("version 1"));
}

TEST(OperatorKey, HasOnesNameFlagAndSize) {
  const Model model = parse_model(R"(
    input x: u8[1, 4, 4, 2] q(0.5, 3)
    y = DEQUANTIZE(x)
    output SUM(DEPTHWISE_CONV_2D(y, random f32[1, 1, 1, 2], random f32[2]), i32[1] {1}))");
  std::vector<std::string> keys;
  for (const Node& node : model.main().nodes()) {
    const OperatorKey key = key_of(node);
    keys.push_back(concat(key.name, ' ', key.is_quantized, ' ', key.size));
  }
  EXPECT_THAT(keys, ElementsAre("Dequantize 1 160", "DepthwiseConv2D 0 272", "ReduceSUM 0 164"));
}

}  // namespace
}  // namespace oned
