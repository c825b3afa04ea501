#include "client/inputs.h"

#include <set>
#include <utility>

#include "core/base/digest_of.h"
#include "core/base/limits.h"
#include "core/base/paths.h"
#include "core/options/connections.h"
#include "core/options/sample_list.h"
#include "core/outline/external_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

class InputCollector {
 public:
  InputCollector(const Invocation& invocation,
                 const std::function<v1::DaemonStatus()>& daemon_status,
                 std::span<const Invocation> earlier)
      : invocation_(invocation),
        daemon_status_(daemon_status),
        earlier_(earlier),
        settings_(invocation.arguments.settings(*invocation.command)) {
    *submission_.request.mutable_cache() = cache_use_of(invocation.arguments);
    v1::Step& step = *submission_.request.mutable_step();
    step.set_command(std::string(invocation.command->name));
    step.mutable_options()->insert(settings_.all().begin(), settings_.all().end());
    step.mutable_environment()->insert(invocation.environment.begin(),
                                       invocation.environment.end());
  }

  void add(const Option& option, const std::string& written) {
    const size_t equals =
        option.kind == OptionKind::kInputTensors ? written.find('=') : std::string::npos;
    const fs::path path = invocation_.input_path(written.substr(equals + 1));
    const std::optional<v1::EarlierOutput> source = maker_of(path);
    if (!source) return add_from_here(option, written);
    // A folder that the user keeps files in too may have it already.
    const bool may_be_here =
        source->option() == "work_path" && exists(path) && !Connections::are_in(path.native());
    may_be_here ? add_from_here(option, written) : void(add_input(option, path));
    v1::Input& input = *submission_.request.mutable_step()->mutable_inputs()->rbegin();
    *input.mutable_earlier() = *source;
    if (equals != std::string::npos) input.set_label(written.substr(0, equals));
  }

  Submission finish() && { return std::move(submission_); }

 private:
  /// The last earlier output that is that file, or else the last folder that may hold it.
  std::optional<v1::EarlierOutput> maker_of(const fs::path& path) const {
    std::optional<v1::EarlierOutput> found;
    for (int step = 0; step < std::ssize(earlier_); ++step) {
      for (const Option& option : earlier_[step].command->options) {
        const std::string written = option.is_output() && !option.is_for_debugging
                                        ? earlier_[step].output_path(option)
                                        : "";
        if (written.empty()) continue;
        const fs::path inside =
            weakly_canonical(path).lexically_relative(weakly_canonical(user_path(written)));
        const bool is_it = inside == ".";
        if (!is_it && (option.kind != OptionKind::kOutputFolder || *inside.begin() == ".." ||
                       (found && found->path().empty())))
          continue;
        // `pack` makes one folder, named after its input.
        const std::string stem = fs::path(earlier_[step].arguments.one("input_path")).stem();
        if (!is_it && earlier_[step].command->name == "pack" && *inside.begin() != stem &&
            inside.begin()->string() + ".conn" != stem)
          continue;
        found.emplace().set_step(step);
        found->set_option(std::string(option.name));
        if (!is_it) found->set_path(inside);
      }
    }
    return found;
  }

  void add_from_here(const Option& option, const std::string& written) {
    const fs::path path = invocation_.input_path(written);
    if (option.kind == OptionKind::kInputTensors) return add_tensor(option, written);
    if (option.kind == OptionKind::kInputSamples) return add_samples(option, path);
    if (option.kind == OptionKind::kInputPaths && is_folder(path)) return add_folder(option, path);
    if (option.kind == OptionKind::kInputModel) {
      const fs::path folder =
          path.stem() == "saved_model" && !is_folder(path) ? path.parent_path() : path;
      if (is_saved_model(folder)) return add_saved_model(option, folder);
      if (is_folder(path)) return add_package(option, path);
    }
    if (Connections::are_in(path.native())) return add_parts(option, path);
    add_model(option, path);
  }

  /// What cannot be examined is no folder, and reading it as a file reports why.
  static bool is_folder(const fs::path& path) {
    std::error_code error;
    return is_directory(path, error);
  }

  static bool is_saved_model(const fs::path& folder) {
    std::error_code error;
    return exists(folder / "saved_model.pb", error) || exists(folder / "saved_model.pbtxt", error);
  }

  /// Both NAME and FILE may hold '=', so FILE is the longest ending that exists.
  void add_tensor(const Option& option, const std::string& written) {
    size_t start = 0;
    for (std::error_code error; !exists(user_path(written.substr(start)), error);) {
      const size_t equals = written.find('=', start);
      if (equals == std::string::npos) break;
      start = equals + 1;
      if (start == written.size()) {
        fail_as(ErrorKind::kUsage, option.spelling(), " ", written, " names no file");
      }
    }
    add_file(option, user_path(written.substr(start)),
             written.substr(0, start > 0 ? start - 1 : 0));
  }

  void add_samples(const Option& option, const fs::path& path) {
    const std::string format =
        option.name == "data_list" ? "list" : settings_.text("input_data_format");
    if (format == "dir" || format == "directory") return add_sample_folder(option, path);
    require(!is_folder(path), path.string(), " is a folder",
            option.name == "data_list" ? "" : "; give --input_data_format dir");
    add_file(option, path);
    if (format != "list" && format != "filelist") return;
    with_context(path.string(), [&] {
      std::set<std::string> seen;
      for (const auto& sample : parse_sample_list(map_file(path).text())) {
        for (const std::string& written : sample) {
          if (seen.insert(written).second) add_listed_file(option, written);
        }
      }
    });
  }

  void add_listed_file(const Option& option, const std::string& written) {
    try {
      add_file(option, user_path(written), written);
    } catch (const Error& error) {
      fail(error.what(), " (a list holds only file names, separated by spaces, and relative ones ",
           "start at the current folder)");
    }
  }

  void add_sample_folder(const Option& option, const fs::path& folder) {
    std::error_code error;
    const fs::directory_iterator entries(folder, error);
    require(!error, "cannot read the folder ", folder.string(), ": ", error.message());
    v1::Tree& tree = *add_input(option, folder).mutable_folder();
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory()) add_to_tree(tree, folder, entry);
    }
  }

  void add_package(const Option& option, const fs::path& folder) {
    // Checked here, so that a slip of the hand does not upload a whole home folder.
    require(exists(folder / "metadata/MANIFEST"), folder.string(),
            " is a folder, but no nnpackage: it has no metadata/MANIFEST, nor a saved_model.pb");
    add_folder(option, folder);
  }

  void add_folder(const Option& option, const fs::path& folder) {
    v1::Tree& tree = *add_input(option, folder).mutable_folder();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      require(!entry.is_symlink() || lies_in(folder, entry), entry.path().string(),
              " links to a file outside its ",
              option.kind == OptionKind::kInputPaths ? "folder" : "package");
      if (!entry.is_directory()) add_to_tree(tree, folder, entry);
    }
  }

  void add_saved_model(const Option& option, const fs::path& folder) {
    v1::Tree& tree = *add_input(option, folder).mutable_folder();
    for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
      if (exists(folder / name)) add_to_tree(tree, folder, folder / name);
    }
    if (!is_folder(folder / "variables")) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / "variables")) {
      if (!entry.is_directory()) add_to_tree(tree, folder, entry);
    }
  }

  void add_parts(const Option& option, const fs::path& path) {
    checked_size(path);
    std::set<std::string> files;
    for (const auto& part : Connections::read(map_file(path).text(), path).parts)
      files.insert(part.file);
    v1::Input& input = add_input(option, path);
    input.set_file(hash(path));
    for (const std::string& file : files) {
      add_to_tree(*input.mutable_beside(), path.parent_path(), path.parent_path() / file);
    }
  }

  /// With the files that it refers to.
  void add_model(const Option& option, const fs::path& path) {
    checked_size(path);
    const Bytes model = map_file(path);
    if (submission_.request.step().command() == "inspect") submission_.outline = outline_of(model);
    v1::Input& input = add_input(option, path);
    input.set_file(hash(submission_.outline ? submission_.outline->path() : path));
    const fs::path weights = fs::path(path).replace_extension(".caffemodel");
    if (path.extension() == ".prototxt" && option.kind == OptionKind::kInputModel &&
        exists(weights))
      add_to_tree(*input.mutable_beside(), path.parent_path(), weights);
    with_context(path.string(), [&] {
      for (const fs::path& name : external_files(model)) {
        if (name == path.filename()) continue;
        const fs::path file = path.parent_path() / name;
        require(exists(file), "its external data ", file.string(), " is missing");
        // A download cache links the model and its data into one other folder.
        require(lies_in(path.parent_path(), file) || lies_in(canonical(path).parent_path(), file),
                "its external data ", file.string(), " links to a file outside the model's folder");
        add_to_tree(*input.mutable_beside(), path.parent_path(), file);
      }
    });
  }

  void add_file(const Option& option, const fs::path& path, const std::string& label = "") {
    v1::Input& input = add_input(option, path);
    input.set_label(label);
    input.set_file(hash(path));
  }

  void add_to_tree(v1::Tree& tree, const fs::path& folder, const fs::path& path) {
    v1::Tree::File& file = *tree.add_files();
    file.set_path(path.lexically_relative(folder));
    file.set_digest(hash(path));
  }

  v1::Input& add_input(const Option& option, const fs::path& path) {
    v1::Input& input = *submission_.request.mutable_step()->add_inputs();
    input.set_option(std::string(option.name));
    input.set_name(path);
    return input;
  }

  /// 0 for what is no readable file, which reading it reports. The daemon's limit becomes ours.
  uint64_t checked_size(const fs::path& path) {
    std::error_code error;
    const uint64_t size = file_size(path, error);
    if (error) return 0;
    constexpr uint64_t kLeastLimit = 1 << 20;
    if (size > kLeastLimit && !std::exchange(has_daemons_limit_, true)) {
      const int64_t megabytes = daemon_status_().max_file_megabytes();
      limits::file_bytes.set(megabytes > 0 ? megabytes : limits::file_bytes.definition.highest);
    }
    limits::file_bytes.check(path.string() + " has", size);
    return size;
  }

  std::string hash(const fs::path& path) {
    const uint64_t size = checked_size(path);
    std::string digest = digest_of_file(path);
    submission_.blobs.emplace(digest, LocalBlob{path, size});
    return digest;
  }

  const Invocation& invocation_;
  const std::function<v1::DaemonStatus()>& daemon_status_;
  bool has_daemons_limit_ = false;
  const std::span<const Invocation> earlier_;
  const Options settings_;
  Submission submission_;
};

}  // namespace

v1::CacheUse cache_use_of(const Arguments& arguments) {
  v1::CacheUse use;
  use.set_is_off(arguments.has("no_cache"));
  use.set_explains(arguments.has("explain_cache"));
  return use;
}

Submission make_submission(const Invocation& invocation,
                           const std::function<v1::DaemonStatus()>& daemon_status,
                           std::span<const Invocation> earlier) {
  InputCollector collector(invocation, daemon_status, earlier);
  for (const Option& option : invocation.command->options) {
    if (!option.is_input()) continue;
    for (const std::string& written : invocation.arguments.all(option.name)) {
      collector.add(option, written);
    }
  }
  return std::move(collector).finish();
}

}  // namespace oned
