#include "core/options/help.h"

#include <gmock/gmock.h>

#include <iomanip>

#include "core/base/text.h"
#include "core/options/examples.h"
#include "core/options/flags.h"

namespace oned {
namespace {

using testing::HasSubstr;
using testing::Not;

std::vector<const Command*> typed_commands() {
  std::vector<const Command*> all = {&daemon_command()};
  for (const Command& command : commands()) {
    if (!command.is_internal) all.push_back(&command);
  }
  return all;
}

void expect_to_reach(const Command& command, const Example& example) {
  SCOPED_TRACE(example.line);
  std::istringstream line{std::string(example.line)};
  std::string program;
  line >> program;
  std::vector<std::string> words;
  for (std::string word; line >> std::quoted(word);) words.push_back(word);
  const Command* reached = program == "oned" ? &daemon_command() : &commands().front();
  EXPECT_EQ(program, reached->typed);
  const Arguments arguments = parse_flags(reached, words);
  if (&command != &commands().front()) EXPECT_EQ(reached, &command);
  for (const Option& option : reached->options) {
    const bool may_lack = !option.required || arguments.has("help") || arguments.has("config") ||
                          !reached->driver_suffix.empty();
    EXPECT_TRUE(may_lack || arguments.has(option.name)) << option.name;
  }
}

TEST(Help, EachCommandShowsExamplesThatParse) {
  size_t shown = 0;
  for (const Command* command : typed_commands()) {
    const std::vector<Example> examples = examples_of(*command);
    EXPECT_FALSE(examples.empty()) << command->typed;
    for (const Example& example : examples) {
      EXPECT_THAT(help_text(*command), HasSubstr(concat(example.line)));
      expect_to_reach(*command, example);
    }
    shown += examples.size();
  }
  EXPECT_EQ(shown, all_examples().size()) << "an example names no command";
}

TEST(Help, ListsEachCommandOnceUnderAHeadingWithTheNewcomersFirst) {
  const Command& onecc = commands().front();
  std::vector<const Command*> listed;
  for (const auto& [title, members] : grouped_subcommands(onecc)) {
    EXPECT_NE(title, "other commands") << members.front()->typed;
    listed.insert(listed.end(), members.begin(), members.end());
  }
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(onecc.subcommands()));
  EXPECT_EQ(listed.front()->name, "compile");
}

TEST(Help, NeverNamesAnInternalCommand) {
  for (const Command* command : typed_commands()) {
    const std::string help = help_text(*command);
    for (const Command& other : commands()) {
      if (other.is_internal) EXPECT_THAT(help, Not(HasSubstr(concat(other.typed))));
    }
  }
}

}  // namespace
}  // namespace oned
