#include "server/jobs/step_cache.h"

#include <google/protobuf/text_format.h>
#include <unistd.h>

#include <iomanip>
#include <set>

#include "backends/plugin/plugin_folder.h"
#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/base/replace_all.h"
#include "core/base/version.h"
#include "server/log.h"

namespace oned {
namespace {

constexpr char kCompilerPart[] = "the compiler";

std::string tree_text(const v1::Tree& tree) {
  std::set<std::string> files;
  for (const v1::Tree::File& file : tree.files())
    files.insert(concat(file.digest(), file.path(), '\0'));
  return join(files, "");
}

/// Batches store digests of it. Protobuf promises nothing of a DebugString, and later ones vary it.
std::string one_line_text(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintToString(message, &text);
  return std::string(trim(text));
}

std::string entry_key(const Caller& caller, const v1::CacheKey& key) {
  std::string text;
  for (const auto& [name, value] : std::map(key.parts().begin(), key.parts().end())) {
    text += concat(name, '\0', value.size(), '\0', value);
  }
  return concat("cache.", caller.user, '.', digest_of(text));
}

std::string history_key(const Caller& caller, const v1::Step& step) {
  const std::string first_input = step.inputs().empty() ? "" : step.inputs(0).name();
  return concat("history.", caller.user, '.', digest_of(step.command() + first_input));
}

/// A plug-in's operators take part in calibration. One that cannot be read cannot run either.
std::string plugin_digests() {
  std::set<std::string> digests;
  std::error_code absent;
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(plugin_folder(), absent)) {
    if (file.extension() == ".so" && is_regular_file(file, absent) &&
        access(file.c_str(), R_OK) == 0)
      digests.insert(concat(file.filename(), digest_of(map_file(file).text())));
  }
  return join(digests, "");
}

template <class Body>
void unless_unavailable(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    log(Severity::kWarning, "the cache is passed over: ", error.what());
  }
}

}  // namespace

std::vector<std::string> input_digests(const v1::Step& step) {
  std::vector<std::string> digests;
  for (const v1::Input& input : step.inputs()) {
    if (input.has_file()) digests.push_back(input.file());
    for (const v1::Tree* tree : {&input.folder(), &input.beside()}) {
      for (const v1::Tree::File& file : tree->files()) digests.push_back(file.digest());
    }
  }
  return digests;
}

std::map<std::string, std::string> identity_of(const v1::Step& step) {
  std::map<std::string, std::string> parts = {{"the command", step.command()}};
  for (const auto& [name, value] : step.options()) parts["--" + name] = value;
  for (const auto& [name, value] : step.environment()) parts[name] = value;
  // These name their outputs after their input. Others look only at its extension.
  const bool uses_names = step.command() == "pack" || step.command() == "partition";
  std::map<std::string, Sha256> contents;
  for (const v1::Input& input : step.inputs()) {
    const std::filesystem::path name = input.name();
    contents[input.option()].update(
        concat(uses_names ? name.filename() : name.extension(), std::quoted(input.label()),
               input.file(), digest_of(tree_text(input.folder())),
               digest_of(tree_text(input.beside())), one_line_text(input.earlier())));
  }
  for (auto& [option, hash] : contents) parts["the content of --" + option] = hash.finish();
  return parts;
}

StepCache::StepCache(Ledger& ledger, BlobStore& store, const std::filesystem::path& program)
    : ledger_(ledger), store_(store), compiler_(std::async(std::launch::deferred, [program] {
        return concat(version(), ' ', digest_of(map_file(program).text()), plugin_digests());
      })) {}

std::string_view StepCache::obstacle(const v1::Step& step) {
  if (step.command() == "driver")
    return step.options().contains("is_cached") ? "" : "its manifest has no cache = True";
  constexpr std::string_view kCompiling[] = {"codegen",   "create-quant-dataset",
                                             "export",    "import",
                                             "optimize",  "pack",
                                             "partition", "quantize",
                                             "resize"};
  const auto is_it = [&](std::string_view name) { return step.command().starts_with(name); };
  if (std::ranges::none_of(kCompiling, is_it)) return "only steps that compile are cached";
  return step.options().contains("report_json") ? "its report has times" : "";
}

v1::CacheKey StepCache::key_of(const v1::Step& step) const {
  const std::map<std::string, std::string> parts = identity_of(step);
  v1::CacheKey key;
  key.mutable_parts()->insert(parts.begin(), parts.end());
  (*key.mutable_parts())[kCompilerPart] = compiler_.get();
  return key;
}

std::optional<v1::StepResult> StepCache::find(const Caller& caller, const v1::Step& step) {
  std::optional<v1::StepResult> found;
  unless_unavailable([&] {
    const std::optional<Ledger::Entry> entry = ledger_.get(entry_key(caller, key_of(step)));
    v1::StepResult result;
    const auto is_stored = [&](const v1::Artifact& it) { return store_.has(caller, it.digest()); };
    if (!entry || !store_.read(caller, entry->value, result) ||
        !std::ranges::all_of(result.artifacts(), is_stored))
      return;
    for (v1::LogLine& line : *result.mutable_log()) {
      for (int i = 0; i < std::min(step.inputs_size(), result.input_names_size()); ++i) {
        replace_all(*line.mutable_text(), result.input_names(i), step.inputs(i).name());
      }
    }
    result.set_is_from_cache(true);
    found = std::move(result);
  });
  ++(found ? hits_ : misses_);
  return found;
}

std::string StepCache::explain_miss(const Caller& caller, const v1::Step& step) {
  std::optional<Ledger::Entry> history;
  unless_unavailable([&] { history = ledger_.get(history_key(caller, step)); });
  v1::CacheKey last;
  if (!history || !last.ParseFromString(history->value))
    return "it has not run on this input before";
  const v1::CacheKey key = key_of(step);
  std::set<std::string> changes;
  for (const auto& [name, value] : key.parts()) {
    const auto old = last.parts().find(name);
    if (old == last.parts().end()) {
      changes.insert(name + " is new");
    } else if (old->second != value) {
      changes.insert(name.starts_with("the ") || step.command() == "driver"
                         ? name + " has changed"
                         : concat(name, " was ", old->second, " and is ", value));
    }
  }
  for (const auto& [name, value] : last.parts()) {
    if (!key.parts().contains(name)) changes.insert(name + " is gone");
  }
  return changes.empty() ? "its results have left the store" : join(changes, "; ");
}

void StepCache::add(const Caller& caller, const v1::Step& step, v1::StepResult result) {
  for (const v1::Input& input : step.inputs()) result.add_input_names(input.name());
  unless_unavailable([&] {
    const std::string digest = store_.add_message(caller, result);
    if (ledger_.is_shared()) {
      for (const v1::Artifact& artifact : result.artifacts())
        store_.keep(caller, artifact.digest());
      store_.keep(caller, digest);
    }
    const v1::CacheKey key = key_of(step);
    ledger_.put(entry_key(caller, key), digest, std::nullopt);
    ledger_.put(history_key(caller, step), key.SerializeAsString(), std::nullopt);
  });
}

int StepCache::drop_stale(const std::optional<std::string>& user) {
  if (ledger_.is_shared()) return 0;  // There they expire with their blobs.
  int dropped = 0;
  for (const std::string& key : ledger_.keys(user ? concat("cache.", *user, '.') : "cache.")) {
    const std::optional<Ledger::Entry> entry = ledger_.get(key);
    const std::string owner = key.substr(6, key.rfind('.') - 6);
    if (!entry || store_.holds({owner}, entry->value)) continue;
    ledger_.erase(key);
    ++dropped;
  }
  return dropped;
}

}  // namespace oned
