#include "server/drivers/driver_run.h"

#include <algorithm>
#include <set>

#include "core/base/child_process.h"
#include "core/base/error.h"
#include "core/options/driver_calls.h"
#include "proto/oned/v1/driver_words.h"
#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

class DriverRun {
 public:
  DriverRun(const v1::InstalledDriver& driver, const Step& step, Reporter& reporter)
      : driver_(driver), step_(step), reporter_(reporter) {}

  void run() {
    std::vector<std::string> words =
        v1::unpacked_words(step_.options.has("words") ? step_.options.text("words") : "");
    create_directories(folder_);
    for (const v1::FileArgument& file : v1::file_arguments(driver_.description(), words))
      prepare(words[file.word].substr(file.offset), file.role);

    reporter_.detail(concat("running ", name_, ' ', driver_.description().version()));
    words.insert(words.begin(), driver_.program());
    ChildProcess({.words = std::move(words),
                  .environment = environment(),
                  .folder = folder_,
                  .on_output = [&](std::string_view text) { reporter_.print(text); },
                  .on_error_line =
                      [&](std::string_view line) { reporter_.info(concat(name_, ": ", line)); }})
        .wait_for_success(name_);
    warn_of_other_files();
    for (const Output& output : outputs_) collect(output);
  }

 private:
  struct Output {
    fs::path place;
    std::string_view option;
    bool is_folder = false;
  };

  void prepare(std::string place, v1::Driver::Role role) {
    if (place.ends_with('/')) place.pop_back();
    if (!v1::is_tree_path(place))
      fail_as(ErrorKind::kUsage, "'", place, "' is not a path inside the job's folder");
    const fs::path path = folder_ / place;
    named_.insert(path);
    create_directories(path.parent_path());
    if (role == v1::Driver::ROLE_INPUT) return place_input(place);
    const bool is_folder = role == v1::Driver::ROLE_OUTPUT_FOLDER;
    const std::span<const std::string_view> options =
        is_folder ? std::span<const std::string_view>(kDriverFolders) : kDriverFiles;
    const size_t taken = std::ranges::count(outputs_, is_folder, &Output::is_folder);
    if (taken == options.size()) fail_as(ErrorKind::kUsage, "the words name too many outputs");
    outputs_.push_back({place, options[taken], is_folder});
    if (is_folder) create_directories(path);
  }

  /// A copy, since the driver may write to it, and the store's bytes are other jobs' too.
  void place_input(const std::string& place) {
    const auto inputs = step_.inputs.find("input");
    if (inputs == step_.inputs.end() || placed_inputs_ == inputs->second.size())
      fail_as(ErrorKind::kUsage, "the job lacks the input ", place);
    const fs::path& source = inputs->second[placed_inputs_++].path;
    constexpr auto kOptions = fs::copy_options::recursive | fs::copy_options::skip_existing;
    copy(source, folder_ / place, kOptions);
    // With the files that a model refers to.
    for (const fs::path& beside : fs::directory_iterator(source.parent_path())) {
      if (beside == source) continue;
      const fs::path target = (folder_ / place).parent_path() / beside.filename();
      named_.insert(target);
      copy(beside, target, kOptions);
    }
  }

  /// Nothing of the daemon's own, which may hold secrets.
  Environment environment() const {
    const fs::path home = folder_.parent_path();
    Environment variables = {{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                             {"LANG", "C.UTF-8"},
                             {"HOME", home},
                             {"TMPDIR", home}};
    for (const auto& [key, value] : driver_.environment()) variables[key] = value;
    for (const std::string& key : driver_.description().client_environment()) {
      if (step_.environment.contains(key)) variables[key] = step_.environment.at(key);
    }
    return variables;
  }

  void warn_of_other_files() {
    std::set<std::string> others;
    for (fs::recursive_directory_iterator entry(folder_), end; entry != end; ++entry) {
      if (named_.contains(*entry)) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory()) {
        others.insert(entry->path().lexically_relative(folder_));
      }
    }
    constexpr size_t kMaxNamed = 10;
    if (others.size() > kMaxNamed) others.erase(std::next(others.begin(), kMaxNamed), others.end());
    if (!others.empty()) {
      reporter_.warn(concat(name_, " has also written ", join(others),
                            "; only the outputs that its manifest declares come back"));
    }
  }

  /// A copy follows links while the sandbox still holds, and lets one output lie in another.
  void collect(const Output& output) {
    const fs::path made = folder_ / output.place;
    require(output.is_folder ? is_directory(made) : is_regular_file(made), name_,
            " has succeeded without writing ", output.place.string());
    copy(made, step_.outputs / output.option, fs::copy_options::recursive);
  }

  const v1::InstalledDriver& driver_;
  const Step& step_;
  Reporter& reporter_;
  const std::string name_ = driver_.description().name();
  const fs::path folder_ = fs::absolute("tmp/work");
  std::set<fs::path> named_;
  std::vector<Output> outputs_;
  size_t placed_inputs_ = 0;
};

}  // namespace

void run_driver(const v1::InstalledDriver& driver, const Step& step, Reporter& reporter) {
  DriverRun(driver, step, reporter).run();
}

}  // namespace oned
