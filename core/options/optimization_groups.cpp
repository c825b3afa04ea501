#include "core/options/optimization_groups.h"

#include "core/options/one_folders.h"
#include "core/options/pass_names.h"
#include "core/options/step_reader.h"

namespace oned {

namespace fs = std::filesystem;

static Arguments read_group(const fs::path& path, const Command& optimize) {
  Faults faults(path.string());
  const CfgFile file(read_cfg(path).text(), faults);
  Arguments members;
  for (const CfgFile::Section& section : file.sections()) {
    if (section.name == optimize.section()) {
      StepReader(faults, &file).read_options(optimize, section, members);
    } else {
      faults.add(ErrorKind::kBadConfig, section.line,
                 concat("a group has only [one-optimize], not [", section.name, "]"));
    }
  }
  if (file.sections().empty())
    faults.add(ErrorKind::kBadConfig, 0, "there is no [one-optimize] section");
  faults.throw_if_any();
  return members;
}

std::optional<fs::path> find_optimization_group(const std::string& name) {
  if (name.find_first_of(" \t/") != std::string::npos) {
    fail_as(ErrorKind::kUsage, "a group's name cannot hold a blank or a slash: 'O", name, "'");
  }
  std::vector<std::string> tried;
  for (const fs::path& folder : one_folders("optimization")) {
    fs::path file = folder / concat("O", name, ".cfg");
    if (std::error_code unreadable; exists(file, unreadable)) return file;
    tried.push_back(folder);
  }
  if (name == "1") return std::nullopt;
  fail_as(ErrorKind::kUsage, "there is no optimization group O", name, ": O1 is built in, and O",
          name, ".cfg is in none of ", join(tried));
}

void add_groups(const std::vector<std::string>& names, const std::set<std::string>& switched_off,
                Arguments& arguments) {
  const Command& optimize = *find_command("optimize");
  for (const std::string& name : names) {
    Arguments members;
    if (const auto file = find_optimization_group(name)) {
      members = read_group(*file, optimize);
    } else {
      for (const PassName& pass : pass_names()) {
        if ((pass.groups & kInO1) != 0) members.switch_on(*optimize.find_option(pass.name));
      }
    }
    for (const Option& option : optimize.options) {
      if (arguments.has(option.name) || switched_off.contains(std::string(option.name))) continue;
      for (const std::string& value : members.all(option.name)) arguments.set(option, value);
    }
  }
}

}  // namespace oned
