#include <gmock/gmock.h>

#include "tests/core/options/agendas.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Workflows = AgendaTest;

/// It calls the driver `name`.
std::string workflow(const std::string& name, const std::string& after = "") {
  return concat(",\n\"", name, R"(": {"run-after": [)", after,
                R"(], "steps": ["s"], "s": {"one-cmd": "one-infer", "commands": {"driver": ")",
                name, "\"}}}");
}

TEST_F(Workflows, RunAfterThoseThatTheyNameAndElseInReverse) {
  write(R"({"workflows": ["a", "b", "c"])" + workflow("a") + workflow("b") + workflow("c") + "}");
  EXPECT_THAT(calls_of("-W FILE"), ElementsAre("c", "b", "a"));
  write(R"({"workflows": ["b", "d", "a", "c"])" + workflow("a") + workflow("b", R"("a")") +
        workflow("c", R"("b", "a")") + workflow("d", R"("c")") + "}");
  EXPECT_THAT(calls_of("-W FILE"), ElementsAre("a", "b", "c", "d"));
}

TEST_F(Workflows, TakeValuesAsTheyAreWrittenAndKeepPasses) {
  write(
      "\xEF\xBB\xBF{\"workflows\": [\"w\"],\r\n"
      R"("w": {"steps": ["o", "q"],
      "o": {"one-cmd": "one-optimize", "commands": {"input_path": " 100%(a)s ;b ", "output_path": "b",
            "fuse_instnorm": "True", "fold_cast": true, "fuse_gelu": "False"}},
      "q": {"one-cmd": "one-quantize", "commands": {"input_path": "b", "output_path": "c",
            "min_percentile": 0.50}}}})");
  const Agenda agenda = agenda_of("-W FILE -O1");
  const Arguments& optimize = agenda.steps.at(0).arguments;
  EXPECT_EQ(optimize.one("input_path"), "100%(a)s ;b");
  EXPECT_TRUE(optimize.has("fuse_instnorm") && optimize.has("fold_cast"));
  EXPECT_FALSE(optimize.has("fuse_gelu") || optimize.has("fuse_activation_function"));
  EXPECT_EQ(agenda.steps.at(1).arguments.one("min_percentile"), "0.50");
  EXPECT_THAT(agenda.warnings, ElementsAre("-O has no effect with -W"));
}

TEST_F(Workflows, ReportAllFaultsTogetherWithTheirLines) {
  write_file(folder_ / "x.cfg", "[onecc]\none-pack=1\n");
  write(R"({"workflows": ["gone", "both", "neither", "loop", "steps", "cfg"],
      "both": {"steps": [], "cfg-reference": {"path": "x"}},
      "neither": {"run-after": ["nobody"]},
      "loop": {"run-after": ["loop"], "steps": 1},
      "steps": {"steps": ["bare", "odd", "bad"], "bare": {},
        "odd": {"one-cmd": "one-pak", "commands": {}},
        "bad": {"one-cmd": "one-quantize", "commands": {"input_path": [],
          "mode": "x", "mode": "y"}}},
      "cfg": {"cfg-reference": {"path": ")" +
        (folder_ / "x.cfg").string() + "\"}}}");
  const Error error = fault_of("-W FILE");
  EXPECT_EQ(error.kind(), ErrorKind::kBadConfig);
  for (const char* text :
       {":1: \"workflows\" lists 'gone'", ":2: 'both' needs either", ":3: 'neither' needs either",
        ":3: \"run-after\" names 'nobody'", ":4: \"run-after\" forms a cycle: loop -> loop",
        ":4: \"steps\" must be a list", ":5: 'bare' needs a \"one-cmd\"",
        ":6: there is no step 'one-pak'; did you mean 'one-pack'?",
        ":7: 'input_path' must be a string", ":7: [one-quantize] needs output_path",
        ":8: the key 'mode' repeats", ":8: --mode takes",
        "x.cfg:2: there is no [one-pack] section"})
    EXPECT_THAT(error.what(), HasSubstr(text));
}

TEST_F(Workflows, RefuseWhatIsNoWorkflowFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "this is no JSON"},
      {"{\r\"workflows\": [],\r}", ":3: this is no JSON"},
      {"[]", "no list \"workflows\""},
      {std::string("\xFF\xFE{\0}\0", 6), "UTF-8"},
      {std::string(100'000, '['), "nests deeper"},
      {std::string(2 << 20, ' '), "the limit is"},
  };
  for (const auto& [text, message] : cases) {
    write(text);
    const Error error = fault_of("-W FILE");
    EXPECT_EQ(error.kind(), ErrorKind::kBadConfig);
    EXPECT_THAT(error.what(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace oned
