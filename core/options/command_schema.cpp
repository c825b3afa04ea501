#include "core/options/command_schema.h"

#include <algorithm>

#include "core/base/lines.h"
#include "core/options/cfg_syntax.h"
#include "core/options/one_folders.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

using Kind = CommandSchema::Argument::Kind;

/// With its line ends, and without comments.
std::string code_of(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    code.append(line.substr(0, line.find('#'))).push_back('\n');
  }
  return code;
}

bool is_literal(std::string_view text) {
  return text.size() > 2 && (text[0] == '"' || text[0] == '\'') &&
         text.find(text[0], 1) == text.size() - 1;
}

void read_call(std::string parameters, CommandSchema& schema) {
  std::erase_if(parameters, [](unsigned char letter) { return std::isspace(letter) != 0; });
  CommandSchema::Argument argument;
  std::string action;
  for (const std::string& parameter : comma_list(parameters)) {
    if (is_literal(parameter)) {
      argument.names.push_back(parameter.substr(1, parameter.size() - 2));
    } else if (parameter.starts_with("action=")) {
      action = parameter.substr(parameter.find_last_of("=.") + 1);
    } else if (parameter == "dtype=bool") {
      argument.kind = Kind::kSwitch;
    } else {
      require(parameter.starts_with("dtype="), "'", parameter,
              "' would need Python; write the names out, or give the key command");
    }
  }
  require(!argument.names.empty(), "the argument has no name");
  if (action == "DriverName") {
    schema.driver = argument.names[0];
    return;
  }
  require(action == "NormalOption" || action == "TargetOption",
          "the action must be DriverName, TargetOption or NormalOption");
  if (action == "TargetOption") argument.kind = Kind::kTarget;
  schema.arguments.push_back(std::move(argument));
}

}  // namespace

std::optional<CommandSchema> CommandSchema::find(const std::string& backend,
                                                 std::string_view command) {
  for (const std::filesystem::path& folder : one_folders("backends/command")) {
    const std::filesystem::path file = folder / backend / concat(command, ".py");
    if (std::error_code unreadable; exists(file, unreadable))
      return read(read_cfg(file).text(), file);
  }
  return std::nullopt;
}

CommandSchema CommandSchema::read(std::string_view text, const std::string& name) {
  constexpr std::string_view kCall = ".add_argument(";
  const std::string code = code_of(text);
  CommandSchema schema;
  Faults faults(name);
  int line = 1;
  for (size_t seen = 0, at = 0; (at = code.find(kCall, seen)) != std::string::npos;) {
    at += kCall.size();
    const size_t end = std::min(code.find(')', at), code.size());
    line += static_cast<int>(std::count(&code[seen], &code[at], '\n'));
    try {
      read_call(code.substr(at, end - at), schema);
    } catch (const Error& error) {
      faults.add(ErrorKind::kBadConfig, line, error.what());
    }
    line += static_cast<int>(std::count(&code[at], &code[end], '\n'));
    seen = end;
  }
  if (schema.driver.empty())
    faults.add(ErrorKind::kBadConfig, 0, "no argument has the action DriverName");
  faults.throw_if_any();
  return schema;
}

std::vector<std::string> CommandSchema::words(
    const std::string& target,
    const std::function<std::string(const std::string& key)>& value_of) const {
  std::vector<std::string> words;
  for (const auto& [names, kind] : arguments) {
    for (const std::string& name : names) {
      const std::string key = name.substr(std::min(name.find_first_not_of('-'), name.size()));
      const std::string value = kind == Kind::kTarget ? target : value_of(key);
      if (value.empty() || (kind == Kind::kSwitch && !parse_boolean(value).value_or(true)))
        continue;
      if (name != key) words.push_back(name);
      if (kind != Kind::kSwitch) words.push_back(value);
      break;
    }
  }
  return words;
}

}  // namespace oned
