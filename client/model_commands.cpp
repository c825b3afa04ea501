#include "client/model_commands.h"

#include "core/base/table.h"
#include "core/base/text.h"

namespace oned {
namespace {

v1::ModelVersion named_model(const Arguments& arguments) {
  v1::ModelVersion model;
  model.set_name(as_utf8(arguments.one("name")));
  if (arguments.has("to")) model.set_version(Options{{"to", arguments.one("to")}}.integer("to"));
  return model;
}

/// Those that are not at their default.
std::string settings_text(const v1::ModelList::Model& model) {
  std::vector<std::string> words;
  for (const Option& option : find_command("model-load")->options) {
    const auto setting = model.settings().find(std::string(option.name));
    if (setting == model.settings().end() || setting->second == option.default_value) continue;
    words.push_back(option.spelling());
    if (option.kind != OptionKind::kSwitch) words.push_back(setting->second);
  }
  return join(words, " ");
}

}  // namespace

void list_models(const Query& query) {
  const v1::ModelList list =
      query.daemon().call<v1::ModelList>("Models/List", v1::ListModelsRequest());
  if (query.arguments.has("json")) return query.reporter.print(json_line(list));
  if (list.models().empty()) return query.reporter.info("no model is served");
  std::vector<std::vector<std::string>> rows = {
      {"name", "version", "stored", "state", "MiB", "owner", "settings"}};
  for (const v1::ModelList::Model& model : list.models()) {
    rows.push_back({model.name(), concat(model.version()), join(model.versions(), ","),
                    model.state(), with_decimals(model.memory_megabytes(), 1), model.owner(),
                    settings_text(model)});
    if (!model.problem().empty()) query.reporter.warn(model.name() + ": " + model.problem());
  }
  query.reporter.print(table_text(rows, "lrllrll"));
}

void unload_model(const Query& query) {
  const v1::ModelVersion gone =
      query.daemon().call<v1::ModelVersion>("Models/Unload", named_model(query.arguments));
  query.reporter.print(concat("no longer serving ", gone.name(), '\n'));
}

void roll_model_back(const Query& query) {
  const v1::ModelVersion current =
      query.daemon().call<v1::ModelVersion>("Models/Rollback", named_model(query.arguments));
  query.reporter.print(concat("serving ", current.name(), " version ", current.version(), '\n'));
}

}  // namespace oned
