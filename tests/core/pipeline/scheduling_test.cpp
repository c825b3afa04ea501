// Settings, profiling and auto, on backends whose times are known. Their operators sleep, and the
// slow ones so much longer than the fast ones that no noise can change a choice.

#include <nlohmann/json.hpp>

#include "backends/reference/reference_backend.h"
#include "core/base/file.h"
#include "core/pipeline/step_host.h"
#include "tests/core/pipeline/step_fixture.h"
#include "tests/core/runtime/fake_device.h"

namespace oned {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Scheduling : public StepTest, private StepHost {
 protected:
  Scheduling() {
    host_ = this;
    install({});
  }

  /// With a `cpu` that has no device.
  void install(const FakeTraits& opencl, FakeTraits cpu = {}) {
    cpu.has_device = false;
    cpu.identity = "host";
    backends_ = Backends({{"cpu", make_fake_backend(cpu)}, {"reference", make_reference_backend()}},
                         {{"opencl", make_fake_backend(opencl)}});
  }

  json profile(Options options = {}) {
    for (const char* name : {"json", "no_tune", "explain"}) options.set(name, "");
    options.set("runs", "1");
    if (!options.has("backend")) options.set("backend", "auto");
    run("profile", {{"model", {model_}}}, options);
    return json::parse(printed_);
  }
  /// The backends of NEG, SIN and ADD.
  std::string placement(const Options& options = {}) {
    std::map<int, std::string> backends;
    for (const json report = profile(options); const json& task : report["operators"]) {
      for (const json& index : task["indices"]) backends[index] = task["backend"];
    }
    return concat(backends[0], ' ', backends[1], ' ', backends[2]);
  }
  auto profiling(const Options& options = {}) {
    return [=, this] { profile(options); };
  }
  void import_times(std::string_view text) {
    run("exec_time-import", {{"file", {file("times.json", Bytes::of(text))}}});
  }

  InputFile model_ = model_file(parse_model("input x: f32[8]  output ADD(SIN(NEG(x)), x)"));
  TimeFiles files_;
  std::vector<TimeFiles> aside_;
  bool is_busy_ = false;

 private:
  bool wait_to_run_alone() override { return !is_busy_; }
  TimeFiles read_times() override { return files_; }
  std::optional<std::string> replace_times(const TimeFiles& files, OldTimes old) override {
    if (old == OldTimes::kKeepAside) aside_.push_back(files_);
    files_ = files;
    return "aside";
  }
};

TEST_F(Scheduling, TheMostSpecificSettingPlacesAnOperator) {
  EXPECT_EQ(placement(), "cpu cpu cpu");
  environment_ = {{"BACKENDS", "trix; acl_cl;ruy"}};
  EXPECT_EQ(placement(), "opencl opencl opencl");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("BACKENDS: there is no backend 'trix'")));
  environment_["OP_BACKEND_ALLOPS"] = "reference";
  environment_["OP_BACKEND_ElementwiseUnary"] = "XNNPACK";
  EXPECT_EQ(placement(), "cpu cpu reference");
  environment_["OP_BACKEND_MAP"] = "1 = gpu_cl;";
  EXPECT_EQ(placement(), "cpu opencl reference");
  EXPECT_EQ(profile()["operators"][2]["reason"], "OP_BACKEND_MAP in the environment");
  EXPECT_EQ(placement({{"backend", "acl_neon"}, {"op_backend", "neg=reference"}}),
            "reference opencl cpu");
}

TEST_F(Scheduling, FlagsBeatTheEnvironment) {
  environment_ = {{"EXECUTOR", "dataflow"}, {"NUM_THREADS", "3"}, {"USE_SCHEDULER", "true"}};
  EXPECT_EQ(profile()["executor"], "Dataflow");
  const json report = profile({{"executor", "Parallel"}, {"threads", "2"}, {"backend", "opencl"}});
  EXPECT_EQ(concat(report["executor"], report["threads"], report["operators"][1]["backend"]),
            R"("Parallel"2"opencl")");
}

TEST_F(Scheduling, BadSettingsAreNamed) {
  EXPECT_THAT(profiling({{"executor", "Fast"}}), FailsWith("--executor must be Linear, Dataflow"));
  EXPECT_THAT(profiling({{"op_backend", "Conv=cpu"}}), FailsWith("no such kind of operator"));
  EXPECT_THAT(profiling({{"op_backend", "cpu"}}), FailsWith("takes KIND=NAME, not 'cpu'"));
  EXPECT_THAT(profiling({{"op_backend_map", "3=cpu"}}), FailsWith("3 are numbered from 0"));
  EXPECT_THAT(profiling({{"backends", "cpu,npu"}}), FailsWith("no backend 'npu'"));
  EXPECT_THAT(profiling({{"backend", "cpu"}, {"use_scheduler", ""}}),
              FailsWith("the scheduler places"));
  environment_ = {{"PROFILING_MODE", "1"}};
  EXPECT_THAT(profiling(), FailsWith("needs USE_SCHEDULER=1 and EXECUTOR=Dataflow"));
  environment_ = {{"FP16_ENABLE", "maybe"}};
  EXPECT_THAT(profiling(), FailsWith("the environment's FP16_ENABLE must be 0 or 1"));
  environment_ = {{"CPU_MEMORY_PLANNER", "Bump"}, {"MINMAX_DUMP", "0"}};
  profile();
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("CPU_MEMORY_PLANNER=Bump is not applied")));
}

TEST_F(Scheduling, AFallbackIsToldOrWithStrictRefused) {
  install({.declines = {"SIN"}, .fails_to_build = {"ADD"}});
  EXPECT_EQ(placement({{"backend", "opencl"}}), "opencl cpu cpu");
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("1 x SIN on cpu, not on opencl: it does not care"),
                          HasSubstr("on cpu, not on opencl: the compiler choked on ADD")));
  EXPECT_THAT(profiling({{"backend", "opencl"}, {"strict", ""}}), FailsWith("1 x SIN on cpu"));
  EXPECT_EQ(placement({{"strict", ""}}), "cpu cpu cpu");
}

TEST_F(Scheduling, ABackendWithoutADeviceIsPassedOver) {
  install({.identity = ""});
  environment_ = {{"BACKENDS", "acl_cl;reference"}};
  EXPECT_EQ(placement(), "reference reference reference");
  EXPECT_EQ(placement({{"backends", "opencl,cpu"}}), "cpu cpu cpu");
  EXPECT_THAT(warnings_, ElementsAre("opencl cannot run here: no device was found"));
}

TEST_F(Scheduling, OppositeStrengthsGiveAMixedPlanThatIsKept) {
  install({.delays = {{"NEG", 25ms}}}, {.delays = {{"SIN", 25ms}}});
  EXPECT_THAT(placement({{"backends", "cpu,opencl"}}), testing::StartsWith("cpu opencl"));
  const json times = json::parse(*files_.times);
  EXPECT_EQ(times["cpu"]["Sin"]["0"][0][0], 64);
  EXPECT_GE(times["cpu"]["Sin"]["0"][0][1], 25'000);
  EXPECT_EQ(times["cpu"]["opencl"]["0"][0][0], 64);
  EXPECT_EQ(times["opencl"]["cpu"]["0"][0][0], 64);

  const TimeFiles recorded = files_;
  const json sin = profile()["operators"][2];
  EXPECT_EQ(sin["backend"], "opencl");
  EXPECT_GE(sin["predicted_ms"]["cpu"], 25);
  EXPECT_THAT(sin["reason"], HasSubstr("mixed plan"));
  EXPECT_EQ(files_, recorded);

  install({.identity = "another card"});
  EXPECT_EQ(placement(), "cpu cpu cpu");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("other hardware: fake 1.0, not another card")));
  EXPECT_THAT(aside_, ElementsAre(recorded));
  EXPECT_THAT(*files_.times, testing::AllOf(HasSubstr("Sin"), Not(HasSubstr("opencl"))));
}

constexpr std::string_view kPraiseOfSinOnTheGpu = R"(
  {"cpu": {"Neg": {"0": [[1, 10]]}, "Sin": {"0": [[1, 9000]]}, "Add": {"0": [[1, 10]]}},
   "acl_cl": {"Neg": {"0": [[1, 9000]]}, "Sin": {"0": [[1, 10]]}, "Add": {"0": [[1, 2147483647]]}}})";

TEST_F(Scheduling, TheSchedulerTrustsTheTimesButAutoMeasures) {
  install({.delays = {{"SIN", 25ms}}});
  EXPECT_EQ(placement({{"use_scheduler", ""}}), "cpu cpu cpu");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("no times to work from")));
  import_times(kPraiseOfSinOnTheGpu);
  EXPECT_EQ(placement({{"use_scheduler", ""}}), "cpu opencl cpu");
  EXPECT_EQ(placement(), "cpu cpu cpu");
}

TEST_F(Scheduling, ProfilingModeRecordsAndKeepsTheTimesOfAbsentBackends) {
  import_times(R"({"trix": {"Bulk": {"0": [[8, 9]]}}})");
  environment_ = {{"PROFILING_MODE", "1"}, {"USE_SCHEDULER", "1"}, {"EXECUTOR", "Dataflow"}};
  profile();
  const json times = json::parse(*files_.times);
  EXPECT_TRUE(times["cpu"].contains("Neg") && times["opencl"].contains("Neg"));
  EXPECT_EQ(times["trix"]["Bulk"]["0"], json::parse("[[8, 9]]"));
}

TEST_F(Scheduling, NothingIsRecordedWhileOtherJobsRun) {
  is_busy_ = true;
  EXPECT_THAT(profiling({{"backends", "cpu"}}), FailsWith("runs nothing else"));
  profile();
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("disturb these times")));
  EXPECT_EQ(files_, TimeFiles());
}

TEST_F(Scheduling, TimesThatAreDamagedOrForeignAreSetAside) {
  import_times(kPraiseOfSinOnTheGpu);
  json foreign = json::parse(*files_.notes);
  foreign["host"] = "another CPU";
  const std::pair<TimeFiles, std::string> cases[] = {
      {{files_.times->substr(0, 40), files_.notes}, "exec_time.json is damaged"},
      {{files_.times, "{}"}, "exec_time.meta.json is damaged"},
      {{files_.times, foreign.dump()}, "comes from other hardware: another CPU"}};
  for (const auto& [files, message] : cases) {
    files_ = files;
    EXPECT_EQ(placement({{"use_scheduler", ""}}), "cpu cpu cpu");
    EXPECT_THAT(warnings_, testing::Contains(HasSubstr(message)));
    EXPECT_EQ(aside_.back(), files);
    EXPECT_EQ(files_, TimeFiles());
  }
}

TEST_F(Scheduling, TraceAndGraphShowEachBackend) {
  const std::filesystem::path outputs = run("profile", {{"model", {model_}}},
                                            {{"backend", "cpu"},
                                             {"op_backend", "Sin=opencl"},
                                             {"runs", "1"},
                                             {"trace", ""},
                                             {"dot", ""}});
  std::vector<std::string> spans;
  double end = 0;
  for (const json trace = json::parse(map_file(outputs / "trace").text());
       const json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    spans.push_back(concat(event["name"].get<std::string>(), '@', event["tid"]));
    EXPECT_GE(event["ts"].get<double>() + 1e-3, end);
    end = event["ts"].get<double>() + event["dur"].get<double>();
  }
  EXPECT_THAT(spans, ElementsAre("NEG@1", "UPLOAD@2", "SIN@2", "DOWNLOAD@2", "ADD@1"));
  EXPECT_THAT(std::string(map_file(outputs / "dot").text()),
              testing::ContainsRegex("lightblue, label=.NEG.*cpu.*orange, label=.SIN.*opencl"));
}

TEST_F(Scheduling, BenchListsEachBackendThatRunsALayerAndKeepsNamesText) {
  install({.declines = {"SIN"}});
  Model model = parse_model("input x: f32[8]  output SIN(NEG(x))");
  model.main().outputs()[0]->name = R"(=a,"<b>)";
  const InputFile named = model_file(model);
  run("bench", {{"model", {named}}}, {{"format", "csv"}, {"runs", "1"}});
  EXPECT_THAT(printed_,
              testing::MatchesRegex("index,type,backend,variant,kernel,ms,vs_best,name\n"
                                    "0,NEG,cpu,0,fake,[^\n]*\n0,NEG,opencl,0,fake,[^\n]*\n"
                                    "0,NEG,reference,[^\n]*\n1,SIN,cpu,[^\n]*\n"
                                    "1,SIN,reference,[^\n]*,\"'=a,\"\"<b>\"\n"));
  run("bench", {{"model", {named}}}, {{"format", "html"}, {"runs", "1"}, {"backends", "cpu"}});
  EXPECT_THAT(printed_, testing::AllOf(HasSubstr("&#60;b&#62;"), Not(HasSubstr("opencl"))));
}

}  // namespace
}  // namespace oned
