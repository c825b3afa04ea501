#include "tests/core/passes/pass_cases.h"

#include <set>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/options/pass_names.h"
#include "tests/support/files.h"

namespace oned {

static PassCase from_header(std::string_view header, std::string place) {
  std::istringstream words{std::string(header)};
  std::string passes, verb, rest;
  std::getline(words >> passes >> verb >> std::ws, rest);
  require(verb == "->" || verb == "declines:" || verb == "ignores", place, ": a bad header");
  return {std::move(place), find_passes(passes), verb == "->", rest};
}

std::vector<PassCase> pass_cases() {
  namespace fs = std::filesystem;
  const fs::directory_iterator folder(source_folder() / "tests/core/passes/cases");
  std::vector<PassCase> cases;
  for (const fs::path& path : std::set<fs::path>(begin(folder), end(folder))) {
    if (path.extension() != ".txt") continue;
    const Bytes file = map_file(path);
    std::string_view text = file.text();
    std::string* body = nullptr;
    for (int number = 1; !text.empty(); ++number) {
      const std::string_view line = take_line(text);
      if (line.starts_with("## ")) {
        cases.push_back(from_header(line.substr(3), concat(path.filename().string(), ":", number)));
        body = &cases.back().model;
      } else if (line == "==") {
        body = &cases.back().equivalent;
      } else if (body != nullptr && !line.starts_with("//")) {
        body->append(line).push_back('\n');
      }
    }
  }
  for (PassCase& entry : cases) {
    for (std::string* model : {&entry.model, &entry.equivalent}) {
      if (!model->empty() && !model->starts_with("input x:"))
        model->insert(0, "input x: f32[2, 4, 4, 4]\n");
    }
  }
  return cases;
}

}  // namespace oned
