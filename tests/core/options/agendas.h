#pragma once

#include <gtest/gtest.h>

#include "core/base/file.h"
#include "core/options/driver_calls.h"
#include "core/options/invocation.h"
#include "tests/support/files.h"

namespace oned {

template <class Body>
Error error_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorKind::kCheckFailed, "accepted"};
}

/// In its command lines, FILE stands for the file that write() makes.
class AgendaTest : public testing::Test {
 protected:
  void write(const std::string& text) { write_file(folder_ / "file", text); }

  Agenda agenda_of(const std::string& line) {
    std::vector<std::string> words = split_words(line);
    std::ranges::replace(words, std::string("FILE"), (folder_ / "file").string());
    const Command* command = &commands().front();
    const Arguments arguments = parse_flags(command, words);
    return make_agenda(*command, arguments);
  }

  /// Each driver with its words, and each other step's name.
  std::vector<std::string> calls_of(const std::string& line) {
    std::vector<std::string> calls;
    for (const Invocation& step : agenda_of(line).steps) {
      std::vector<std::string> words = step.arguments.driver_words;
      words.insert(words.begin(), step.calls_driver() ? step.arguments.one("driver")
                                                      : std::string(step.command->name));
      calls.push_back(join(words, " "));
    }
    return calls;
  }

  Error fault_of(const std::string& line) {
    return error_of([&] { agenda_of(line); });
  }

  TemporaryFolder folder_;
};

}  // namespace oned
