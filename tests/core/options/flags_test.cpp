#include "core/options/flags.h"

#include <gmock/gmock.h>

#include <set>

#include "core/options/help.h"
#include "core/options/invocation.h"
#include "core/options/pass_names.h"
#include "core/options/spelling.h"
#include "core/options/validation.h"
#include "tests/support/errors.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Invocation parse(const Words& words) {
  const Command* command = &commands().front();
  Arguments arguments = parse_flags(command, words);
  return {command, std::move(arguments)};
}

TEST(Flags, AcceptEverySpellingThatArgparseDoes) {
  for (const Words& words : std::vector<Words>{{"pack", "--input_path", "a=b"},
                                               {"pack", "--input_path=a=b"},
                                               {"pack", "--input-path", "a=b"},
                                               {"pack", "--inp", "a=b"},
                                               {"pack", "-i", "a=b"},
                                               {"pack", "-ia=b"},
                                               {"pack", "-i=a=b"},
                                               {"pack", "-Via=b"},
                                               {"pack", "-i", "first", "-i", "a=b"}}) {
    EXPECT_EQ(parse(words).arguments.one("input_path"), "a=b") << join(words, " ");
  }
}

TEST(Flags, MayComeBeforeTheCommand) {
  const auto [command, arguments, environment] =
      parse({"--server", "unix:s", "import", "-V", "tflite"});
  EXPECT_EQ(command->name, "import-tflite");
  EXPECT_EQ(arguments.one("server"), "unix:s");
  EXPECT_TRUE(arguments.has("verbose"));
}

TEST(Flags, InputsRepeatAndTheModelIsABareWord) {
  const Arguments arguments =
      parse({"infer", "--input", "a", "--input=x=b", "--", "-model"}).arguments;
  EXPECT_THAT(arguments.all("input"), ElementsAre("a", "x=b"));
  EXPECT_EQ(arguments.one("model"), "-model");
}

TEST(Flags, WordsAfterTheDashesAreForInitsDriverOnlyWithABackend) {
  EXPECT_THAT(parse({"init", "net", "-b", "npu", "--", "-o"}).arguments.driver_words,
              ElementsAre("-o"));
  EXPECT_EQ(parse({"init", "--", "-net"}).arguments.one("model"), "-net");
  EXPECT_EQ(parse({"check", "-b", "cpu", "--", "-net"}).arguments.one("model"), "-net");
}

TEST(Flags, SettingsHoldDefaultsAndNoPaths) {
  const auto [command, arguments, environment] =
      parse({"quantize", "-i", "a", "--granularity", "channel", "--TF_style-maxpool"});
  const Options settings = arguments.settings(*command);
  EXPECT_EQ(settings.text("granularity"), "channel");
  EXPECT_EQ(settings.text("mode"), "percentile");
  EXPECT_EQ(settings.real("max_percentile"), 99.0);
  EXPECT_TRUE(settings.has("TF-style_maxpool"));
  for (const char* absent : {"input_path", "input_type", "save_min_max"}) {
    EXPECT_FALSE(settings.has(absent)) << absent;
  }
}

TEST(Flags, MistakesAreBadUsageAndNameTheirCause) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"quantise"}, "unknown command 'quantise'; did you mean 'quantize'?"},
      {{"import", "tflit"}, "did you mean 'tflite'?"},
      {{"quantize", "--granulraity", "x"}, "did you mean '--granularity'?"},
      {{"optimize", "--fuse_activaton_function"}, "did you mean '--fuse_activation_function'?"},
      {{"quantize", "--input_d", "x"}, "ambiguous: it could be --input_dtype, --input_data, "},
      {{"quantize", "--mode", "median"}, "one of percentile, moving_average, not 'median'"},
      {{"quantize", "--min_percentile", "-1"}, "between 0 and 100, not -1"},
      {{"quantize", "--min_percentile", "nan"}, "between 0 and 100"},
      {{"quantize", "--min_percentile", "1,5"}, "takes a number"},
      {{"profile", "--runs", "2.5"}, "takes an integer"},
      {{"profile", "--threads", "0"}, "between 1 and 1024"},
      {{"pack", "-i", "-o", "x"}, "--input_path needs a value"},
      {{"pack", "-x"}, "unknown option -x"},
      {{"optimize", "--auto=False"}, "takes no value"},
      {{"inspect", "a", "b"}, "unexpected argument 'b'"},
      {{"pack", "-i", ""}, "required: --input_path, --output_path"},
      {{"inspect"}, "required: MODEL"},
      {{}, "give a command"},
      {{"codegen", "-b", "npu"}, "npu-compile needs its arguments, after --"},
      {{"codegen", "-b", "../npu", "--", "x"}, "cannot hold a slash"},
      {{"infer", "-b", "npu", "-d", "npu-infer"}, "either a driver or a backend"},
      {{"profile", "net", "-b", "cpu", "-T", "board"}, "--target is for a vendor's driver"},
      {{"import", "pytorch", "-i", "net.pth", "-s", "1,3"}, "torch.onnx.export"},
      {{"-W", "flow.json", "-b", "npu"}, "--backend does not go with --workflow"},
      {{"-C", "x.cfg", "-T", "board", "-b", "npu"}, "--backend does not go with --target"},
      {{"build"}, "give a cfg file"},
  };
  for (const auto& [words, message] : cases) {
    try {
      const auto [command, arguments, environment] = parse(words);
      make_agenda(*command, arguments);
      ADD_FAILURE() << "accepted: " << join(words, " ");
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr(message));
      EXPECT_EQ(error.kind(), ErrorKind::kUsage) << message;
    }
  }
}

TEST(Flags, AFarFetchedNameGetsNoSuggestion) {
  EXPECT_EQ(did_you_mean("banana", {"backend", "threads"}), "");
}

TEST(Validation, RefusesPathsAndUnknownKeysAmongSettings) {
  const Command& pack = *find_command("pack");
  EXPECT_THAT([&] { complete_options(pack, {{"input_path", "a"}}); }, FailsWith("input_path"));
  EXPECT_THAT([&] { complete_options(pack, {{"auto", "true"}}); }, FailsWith("no setting 'auto'"));
}

TEST(CommandTable, HasNoClashesAndHelpShowsEachOption) {
  std::vector<Command> all(commands().begin(), commands().end());
  all.push_back(daemon_command());
  for (Command& command : all) {
    SCOPED_TRACE(command.typed);
    const std::string help = help_text(command);
    EXPECT_NO_THROW(complete_options(command, complete_options(command, {})));
    command.options.insert(command.options.end(), command.controls.begin(), command.controls.end());
    std::set<std::string> names;
    std::set<char> letters;
    for (const Option& option : command.options) {
      EXPECT_TRUE(names.insert(with_underscores(option.name)).second) << option.name;
      EXPECT_TRUE(option.letter == '\0' || letters.insert(option.letter).second) << option.name;
      EXPECT_FALSE(option.help.empty()) << option.name;
      EXPECT_TRUE(help.find(option.spelling()) != std::string::npos);
    }
  }
}

TEST(CommandTable, HasASwitchForEveryPass) {
  for (const PassName& pass : pass_names()) {
    const auto [command, arguments, environment] = parse({"optimize", concat("--", pass.name)});
    EXPECT_TRUE(arguments.settings(*command).has(pass.name)) << pass.name;
  }
}

}  // namespace
}  // namespace oned
