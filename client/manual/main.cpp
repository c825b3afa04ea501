// make_manual FOLDER [ALIAS...] writes man pages and completion into FOLDER, laid out as
// /usr/share.

#include <filesystem>
#include <iostream>

#include "client/manual/manual.h"
#include "core/base/error.h"
#include "core/base/file.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& path, const std::string& text) {
  create_directories(path.parent_path());
  write_file(path, text);
}

void write_manual(const Manual& manual, const fs::path& share) {
  const auto write_page = [&](const Command& command, const std::string& name) {
    const int section = page_section(command);
    write(share / concat("man/man", section, '/', name, '.', section),
          man_page(manual, command, name));
  };
  for (const Command* command : manual.commands) write_page(*command, page_name(*command));
  write(share / "zsh/vendor-completions" / ('_' + manual.program()), zsh_completion(manual));
  const fs::path bash = share / "bash-completion/completions";
  write(bash / manual.program(), bash_completion(manual));
  for (const auto& [alias, command] : std::span(manual.names).subspan(1)) {
    write_page(*command, alias);
    fs::create_symlink(manual.program(), bash / alias);  // Bash loads a file by the typed name.
  }
}

Manual client_manual(std::span<const std::string> aliases) {
  Manual manual{.names = {{"onecc", &commands().front()}}};
  for (const Command& command : commands()) {
    if (!command.is_internal) manual.commands.push_back(&command);
  }
  for (const std::string& alias : aliases) {
    // As in the client: under a name that no command has, it is onecc itself.
    const Command* command = find_command(alias.substr(alias.find('-') + 1));
    manual.names.push_back({alias, command != nullptr ? command : manual.commands.front()});
  }
  return manual;
}

}  // namespace
}  // namespace oned

int main(int argc, char** argv) {
  using namespace oned;
  try {
    require(argc > 1, "usage: make_manual FOLDER [ALIAS...]");
    write_manual(client_manual(std::vector<std::string>(argv + 2, argv + argc)), argv[1]);
    write_manual({{&daemon_command()}, {{"oned", &daemon_command()}}}, argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
