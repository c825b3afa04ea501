#include <gmock/gmock.h>

#include "tests/core/options/agendas.h"
#include "tests/support/errors.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Drivers = AgendaTest;

TEST_F(Drivers, GetTheWordsThatOneDoesNotKnow) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"codegen -b npu -- -o a -V -- -b", "npu-compile -o a -V -- -b"},
      {"codegen -o a --back=npu --verb in -verbose --no-cache",
       "npu-compile -o a in -verbose --no-cache"},
      {"codegen -bnpu --server unix:s x -- y", "npu-compile x y"},
      {"profile a.bin --runs x -T t -b npu", "npu-profile --target t a.bin --runs x"},
      {"infer -d run --post-process p.py -- -d 1", "run -d 1"},
      {"infer -b npu", "npu-infer"},
      {"codegen -b c -- net -o dir", "codegen"},
      {"profile net --back cpu", "profile"},
      {"infer --back npu --backends a", "npu-infer --backends a"},
  };
  for (const auto& [line, call] : cases) EXPECT_THAT(calls_of(line), ElementsAre(call)) << line;
}

TEST_F(Drivers, TakeACfgsCommandUnlessTheCommandLineHasWords) {
  write(
      "[one-codegen]\nbackend=a\ncommand=x\n y\n[one-profile]\nbackends=a,b\na=1\nb=2\n"
      "[one-infer]\ndriver=run\ncommand=late\n[backend]\ntarget=t\n");
  EXPECT_THAT(calls_of("codegen -C FILE"), ElementsAre("a-compile --target t x y"));
  EXPECT_THAT(calls_of("codegen -C FILE -b z -- w"), ElementsAre("z-compile --target t w"));
  EXPECT_THAT(calls_of("profile -C FILE -T u"),
              ElementsAre("a-profile --target u 1", "b-profile --target u 2"));
  EXPECT_THAT(calls_of("profile -C FILE -b b -- w"), ElementsAre("b-profile --target t w"));
  EXPECT_THAT(calls_of("infer -C FILE -- early"), ElementsAre("run early late"));
  EXPECT_THAT([&] { calls_of("codegen -C FILE -b z"); }, FailsWith("has only a"));
  EXPECT_THAT([&] { calls_of("profile -C FILE -b z"); }, FailsWith("has only a, b"));
}

TEST_F(Drivers, LeaveSectionsWithAModelToTheOwnStep) {
  write(
      "[onecc]\none-codegen=1\none-profile=1\none-infer=1\n[backend]\ntarget=t\n"
      "[one-codegen]\nbackend=c\ncommand=net -o dir\n[one-profile]\nmodel=m\nbackends=cpu,npu\n"
      "[one-infer]\nmodel=m\nbackend=npu\noutput_dir=o\n");
  EXPECT_THAT(calls_of("-C FILE"), ElementsAre("codegen", "profile", "infer"));
  EXPECT_EQ(agenda_of("-C FILE").steps[2].arguments.one("backend"), "npu");
  EXPECT_EQ(agenda_of("infer other -C FILE -b cpu").steps[0].arguments.one("model"), "other");
}

TEST_F(Drivers, FaultsAreBadUsageWithTheSectionsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"backend=a\nbackends=a\na=x", "either backend or backends"},
      {"backends=a,b\na=x", "needs a key b"},
      {"backend=a", "a-compile needs its arguments, in the key command"},
      {"command=x", "needs backend"},
  };
  for (const auto& [keys, message] : cases) {
    write("[onecc]\none-codegen=1\n[one-codegen]\n" + keys);
    const Error error = fault_of("-C FILE");
    EXPECT_EQ(error.kind(), ErrorKind::kUsage) << keys;
    EXPECT_THAT(error.what(), testing::AllOf(HasSubstr(":3: "), HasSubstr(message)));
  }
}

using OneBuild = AgendaTest;

TEST_F(OneBuild, ReadsOnlyItsOwnSectionAndOneImporter) {
  const std::string paths = "input_path=a\noutput_path=b\n";
  write("[onecc]\none-quantize=1\n[one-build]\none-pack=1\none-infer=1\n[one-pack]\n" + paths);
  EXPECT_THAT(calls_of("build -C FILE"), ElementsAre("pack"));
  EXPECT_THAT(agenda_of("build -C FILE").warnings, ElementsAre(HasSubstr("no step one-infer")));
  write("[onecc]\n");
  EXPECT_THAT(fault_of("build -C FILE").what(), HasSubstr("no [one-build] section"));
  write("[one-build]\none-import-tf=1\none-import-onnx=1\n");
  EXPECT_THAT(fault_of("build -C FILE").what(), HasSubstr(":1: one-build takes only one importer"));
}

}  // namespace
}  // namespace oned
