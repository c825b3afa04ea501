#include <gmock/gmock.h>

#include "core/base/file.h"
#include "core/options/cfg_syntax.h"
#include "core/options/invocation.h"
#include "tests/core/options/agendas.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The value of `k` in section [s].
std::string value_of(const std::string& text) {
  Faults faults("x.cfg");
  const CfgFile file(text, faults);
  faults.throw_if_any();
  const CfgFile::Section& section = *file.find("s");
  return interpolate(section, *section.find("k"));
}

// The expected values are what Python 3.11's configparser gives, but for the byte-order mark.
TEST(CfgSyntax, ReadsValuesAsConfigparserDoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[s]\nk=v", "v"},
      {"\xEF\xBB\xBF[s]\r\n\r\nk = v \r\n", "v"},
      {"[s]\rk=v\r", "v"},
      {"[s] trailing\n  k : a=b:c\n  j=1", "a=b:c"},
      {"[s]\nk=\"a b\"", "\"a b\""},
      {"[s]\n# k=1\n ; k=2\nk=a;b#c\t; comment", "a;b#c"},
      {"[s]\nk=a\n  # skipped\n  j=b\n\n  [t]\n\n\nm=1", "a\nj=b\n\n[t]"},
      {"[DEFAULT]\nk=%(a)s\na=1\n[s]\na=%(b)s%%\nb=$HOME", "$HOME%"},
      {"[s]\nK=upper\nk=lower", "lower"},
      {"[s]\nk=v\nunread=100%", "v"},
  };
  for (const auto& [text, value] : cases) EXPECT_EQ(value_of(text), value) << text;
}

TEST(CfgSyntax, NamesEachFault) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[s]\n[t]\n[s]", "x.cfg:3: section [s] repeats that of line 1"},
      {"[s]\nk=1\nk=2", "x.cfg:3: key 'k' repeats that of line 2"},
      {"k=1", "x.cfg:1: 'k' comes before any [SECTION]"},
      {"[s]\nword", "x.cfg:2: 'word' is neither"},
      {join(std::vector<std::string>(100, "word"), "\n"), "\nx.cfg: and 60 more faults"},
      {"[s]\n=1", "x.cfg:2: '=1' has no key"},
      {"[s]\nk=100%", "%% for a plain %"},
      {"[s]\nk=%(j)s", "%(j)s names no key"},
      {"[s]\nk=%(k)s", "refers to itself"},
      {std::string("\xFF\xFE[\0s\0]\0", 8), "UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&text = text] { value_of(text); }, FailsWith(message));
  }
}

class Cfg : public testing::Test {
 protected:
  Agenda read(const std::string& text, std::vector<std::string> words = {}) {
    write_file(folder_ / "x.cfg", text);
    words.push_back("-C" + (folder_ / "x.cfg").string());
    const Command* command = &commands().front();
    const Arguments arguments = parse_flags(command, words);
    return make_agenda(*command, arguments);
  }

  Error fault_of(const std::string& text) {
    return error_of([&] { read(text); });
  }

  static std::string section(const std::string& name, const std::string& more = "") {
    return "[" + name + "]\ninput_path=a\noutput_path=b\n" + more;
  }

  TemporaryFolder folder_;
};

TEST_F(Cfg, RunsEnabledStepsInOnesOrder) {
  const Agenda agenda = read(
      "[onecc]\none-pack=yes\none-quantize=0\none-optimize=ON\none-codegen=False\n"
      "[one-build]\none-import-tflite=True\n[one-quantize]\nmode=unchecked\n" +
      section("one-pack") + section("one-optimize") + section("one-import-tflite"));
  std::vector<std::string_view> names;
  names.reserve(agenda.steps.size());
  for (const Invocation& step : agenda.steps) names.push_back(step.command->name);
  EXPECT_THAT(names, ElementsAre("import-tflite", "optimize", "pack"));
  EXPECT_THAT(agenda.warnings, IsEmpty());
}

TEST_F(Cfg, FalseWordsAreOff) {
  for (const char* word : {"False", "no", "OFF", "0", "n", ""}) {
    const std::string keys =
        concat("auto=", word, "\ngenerate_profile_data=", word, "\nfuse_instnorm=", word);
    EXPECT_FALSE(read(section("one-optimize", keys), {"optimize"}).steps[0].arguments.has("auto"));
  }
}

TEST_F(Cfg, TheCommandLineWinsAndEmptyValuesAreNotGiven) {
  const Invocation step = read(section("one-quantize", "mode=bad\ngranularity=\n"),
                               {"quantize", "-o", "mine", "--mode", "moving_average"})
                              .steps[0];
  EXPECT_EQ(step.arguments.one("input_path"), "a");
  EXPECT_EQ(step.arguments.one("output_path"), "mine");
  EXPECT_EQ(step.arguments.settings(*step.command).text("mode"), "moving_average");
  EXPECT_FALSE(step.arguments.settings(*step.command).has("granularity"));
}

TEST_F(Cfg, TheTensorsToEditAddToTheCommandLines) {
  const Agenda agenda = read(section("one-quantize", "tensor_name=b\nscale=2\n"),
                             {"quantize", "--tensor_name=a", "--scale=1"});
  EXPECT_THAT(agenda.steps[0].arguments.all("tensor_name"), ElementsAre("a", "b"));
}

TEST_F(Cfg, ReadsTheSectionThatIsAskedFor) {
  EXPECT_EQ(read(section("mine"), {"pack", "-S", "mine"}).steps[0].arguments.one("input_path"),
            "a");
}

TEST_F(Cfg, AnOptionThatRepeatsTakesAValuePerLine) {
  const Agenda agenda =
      read("[onecc]\none-infer=1\n[one-infer]\nmodel=m\noutput_dir=o\ninput=\n  a b\n\n  x=c\n");
  EXPECT_THAT(agenda.steps[0].arguments.all("input"), ElementsAre("a b", "x=c"));
}

TEST_F(Cfg, WarnsOfWhatItDoesNotUse) {
  const Agenda agenda =
      read("[one-build]\none-quantize=1\none-pak=1\n[Environment]\nA=1\n" +
           section("one-quantize", "mdoe=x\nsave_min_max=Flase\nstem=s\ninput_data=%(stem)s.h5"));
  EXPECT_THAT(agenda.warnings,
              ElementsAre(HasSubstr(":1: [one-build] is the old name"),
                          HasSubstr(":3: unknown option 'one-pak' in [one-build]; did you mean"),
                          HasSubstr(":9: unknown option 'mdoe' in [one-quantize]"),
                          HasSubstr(":10: save_min_max=Flase is read as True"),
                          HasSubstr(":5: A in [Environment] has no effect")));
}

TEST_F(Cfg, ReportsAllFaultsTogether) {
  const Error error = fault_of("[onecc]\none-optimize=1\none-quantize=1\none-pack=1\n" +
                               section("one-optimize", "fuse_nothing=1\nauto=1\nauto=0\n") +
                               "[one-quantize]\nmode=x\n");
  EXPECT_EQ(error.kind(), ErrorKind::kBadConfig);
  for (const char* text :
       {"x.cfg:4: there is no [one-pack] section",
        "x.cfg:8: unknown option 'fuse_nothing' in [one-optimize]", "x.cfg:10: key 'auto' repeats",
        "x.cfg:11: [one-quantize] needs input_path", "x.cfg:12: --mode takes one of"}) {
    EXPECT_THAT(error.what(), HasSubstr(text));
  }
}

TEST_F(Cfg, FaultsHaveOnesExitStatuses) {
  const std::string optimize = "[onecc]\none-optimize=1\n" + section("one-optimize");
  const std::vector<std::tuple<std::string, ErrorKind, std::string>> cases = {
      {"", ErrorKind::kBadConfig, "no [onecc] section"},
      {"[ONECC]\n", ErrorKind::kBadConfig, "[ONECC] is another"},
      {"[onecc]\none-pack=\n", ErrorKind::kBadConfig, "must be True or False"},
      {optimize + "fuse_instance_norm=True", ErrorKind::kUsage, "'fuse_instance_norm'"},
      {optimize + "  auto=True", ErrorKind::kUsage, "indented deeper"},
      {"[onecc]\ninclude=O1 Onone\n", ErrorKind::kBadConfig, ":2: there is no optimization group"},
      {"[onecc]\ninclude=1\n", ErrorKind::kBadConfig, "groups such as O1"},
      {"[onecc]\none-infer=1\n[one-infer]\ncommand=--each", ErrorKind::kUsage, "needs model"},
      {"[onecc]\none-import-pytorch=1\n[one-import-pytorch]", ErrorKind::kUsage,
       "torch.onnx.export"},
  };
  for (const auto& [text, kind, message] : cases) {
    const Error error = fault_of(text);
    EXPECT_EQ(error.kind(), kind) << text;
    EXPECT_THAT(error.what(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace oned
