#include "core/options/connections.h"

#include <map>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/read_json.h"
#include "core/options/plain_ini.h"

namespace oned {
namespace {

using Json = nlohmann::ordered_json;
using Member = Connections::Member;

Member from_json(const nlohmann::json& object) {
  return {object.at("file"), object.at("inputs"), object.at("outputs")};
}

Json to_json(const Member& member) {
  return {{"file", member.file}, {"inputs", member.inputs}, {"outputs", member.outputs}};
}

Connections from_json_text(std::string_view text, const std::string& name) {
  const auto read = [](const nlohmann::json& root) {
    Connections connections{from_json(root.at("source"))};
    for (const auto& part : root.at("parts")) connections.parts.push_back(from_json(part));
    return connections;
  };
  return with_context(name, [&] { return read_json<nlohmann::json>(text, "", read); });
}

Connections read_ini(std::string_view text, const std::string& name) {
  std::map<std::pair<std::string, std::string>, std::string> values;
  for (const IniLine& line : read_plain_ini(text, name))
    values[{line.section, line.key}] = line.value;
  const auto numbered = [&](const std::string& section, char letter) {
    std::vector<std::string> list;
    while (const auto entry = values.extract({section, concat(letter, list.size() + 1)})) {
      list.push_back(entry.mapped());
    }
    return list;
  };
  const auto member = [&](const std::string& section) {
    require(values.contains({section, "file"}), name, ": [", section, "] needs a file");
    return Member{values[{section, "file"}], numbered(section, 'i'), numbered(section, 'o')};
  };
  Connections connections{member("source")};
  for (const std::string& file : numbered("models", 'm')) connections.parts.push_back(member(file));
  return connections;
}

std::string ini_entries(char letter, const std::vector<std::string>& values) {
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    require(values[i].find_first_of("\r\n") == std::string::npos, "a name has a line break");
    text += concat(letter, i + 1, "=", values[i], "\n");
  }
  return text;
}

std::string ini_section(const std::string& title, const Member& member) {
  return concat("[", title, "]\nfile=", member.file, "\n", ini_entries('i', member.inputs),
                ini_entries('o', member.outputs));
}

}  // namespace

bool Connections::are_in(std::string_view file_name) {
  return file_name.ends_with(".conn.json") || file_name.ends_with(".conn.ini");
}

Connections Connections::read(std::string_view text, const std::string& name) {
  Connections connections =
      name.ends_with(".ini") ? read_ini(text, name) : from_json_text(text, name);
  require(!connections.parts.empty(), name, " lists no parts");
  for (const Member& part : connections.parts) {
    require(part.file.find_first_not_of('.') != std::string::npos &&
                part.file.find_first_of(std::string_view("/\0", 2)) == std::string::npos,
            name, ": the part '", part.file, "' must be a file beside it, named without a folder");
  }
  return connections;
}

std::string Connections::json() const {
  Json root = {{"source", to_json(source)}, {"parts", Json::array()}};
  for (const Member& part : parts) root["parts"].push_back(to_json(part));
  try {
    return root.dump(2) + '\n';
  } catch (const Json::exception&) {
    fail("a tensor's or a file's name is not UTF-8");
  }
}

std::string Connections::ini() const {
  std::vector<std::string> files;
  std::string sections;
  for (const Member& part : parts) {
    files.push_back(part.file);
    sections += "\n" + ini_section(part.file, part);
  }
  return concat(ini_section("source", source), "\n[models]\n", ini_entries('m', files), sections);
}

}  // namespace oned
