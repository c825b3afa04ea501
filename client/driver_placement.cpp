#include "client/driver_placement.h"

#include <algorithm>

#include "client/driver_search.h"
#include "client/local_programs.h"
#include "core/base/error.h"
#include "core/options/driver_calls.h"
#include "core/options/runtime_settings.h"
#include "proto/oned/v1/driver_words.h"
#include "proto/oned/v1/protocol.h"
#include "proto/oned/v1/queue.pb.h"

namespace oned {
namespace {

using enum PlacedStep::Place;

/// A path stays as it is written if it can lie in the job's folder, so the driver sees ONE's words.
std::string place_in_job(const std::string& written, int number) {
  std::string plain = written;
  while (plain.starts_with("./")) plain.erase(0, 2);
  const std::string_view inner(plain.data(), plain.size() - (plain.ends_with('/') ? 1 : 0));
  if (v1::is_tree_path(inner) && !plain.starts_with('~') && !plain.starts_with('-')) return plain;
  const std::string name = user_path(written).filename();
  return concat(".oned/", number, '/', v1::is_tree_path(name) ? name : "folder",
                written.ends_with('/') ? "/" : "");
}

Invocation driver_step(const Invocation& call, const Environment& environment,
                       const v1::Driver& driver, Reporter& reporter) {
  const Command& command = *find_command("driver");
  Invocation step = {&command};
  const auto set = [&](std::string_view name, const std::string& value) {
    step.arguments.set(*command.find_option(name), value);
  };
  std::vector<std::string> words = call.arguments.driver_words;
  std::span<const std::string_view> files = kDriverFiles, folders = kDriverFolders;
  std::map<std::string, std::string> places;
  for (const auto& [word, offset, role] : v1::file_arguments(driver, words)) {
    const std::string written = words[word].substr(offset);
    if (written.empty())
      fail_as(ErrorKind::kUsage, "one of ", driver.name(), "'s files has no name");
    auto& options = role == v1::Driver::ROLE_OUTPUT ? files : folders;
    if (role == v1::Driver::ROLE_INPUT) {
      set("input", written);
    } else if (options.empty()) {
      fail_as(ErrorKind::kUsage, "a driver on the daemon writes at most ", std::size(kDriverFiles),
              " files and ", std::size(kDriverFolders), " folders");
    } else {
      set(options.front(), written);
      options = options.subspan(1);
    }
    const int number = static_cast<int>(places.size()) + 1;
    words[word].replace(offset, written.size(),
                        places.emplace(written, place_in_job(written, number)).first->second);
  }
  set("name", driver.name());
  set("words", v1::packed_words(words));
  if (driver.is_cached()) set("is_cached", "true");

  for (const auto& [key, value] : environment) {
    if (std::ranges::count(driver.client_environment(), key) > 0) {
      step.environment[key] = value;
    } else if (call.environment.contains(key) && !is_runtime_setting(key)) {
      reporter.warn(concat(key, " in [Environment] does not reach ", driver.name(),
                           ": its manifest on the daemon does not list it"));
    }
  }
  return step;
}

class Placer {
 public:
  Placer(const DaemonLocator& locator, Reporter& reporter)
      : locator_(locator), reporter_(reporter) {}

  PlacedStep place(const Invocation& step) {
    PlacedStep placed = {step, kDaemon, {}, post_process_of(step), environment_for(step)};
    if (!step.calls_driver()) return placed;
    const std::string name = step.arguments.one("driver");
    for (const auto& [driver, place] : installed()) {
      if (driver.name() != name) continue;
      placed.step = driver_step(step, placed.environment, driver, reporter_);
      placed.place = place;
      return placed;
    }
    if (const auto program = find_driver_here(name, placed.environment)) {
      placed.place = kHere;
      placed.program = step.arguments.driver_words;
      placed.program.insert(placed.program.begin(), *program);
    } else if (is_backend(step.arguments.one("backend"))) {
      placed.step = own_step_of(step);
    } else {
      fail_as(ErrorKind::kBadConfig, missing(step, placed.environment));
    }
    return placed;
  }

 private:
  const std::vector<std::pair<v1::Driver, PlacedStep::Place>>& installed() {
    if (daemon_) return installed_;
    daemon_ = locator_.find_for_work();
    for (const v1::Driver& driver : daemon_->status.drivers())
      installed_.emplace_back(driver, kDaemon);
    if (!daemon_->status.is_in_farm() || daemon_->status.role() == "infer") return installed_;
    try {
      for (const auto list = daemon_->connection.call<v1::WorkerList>("Queue/ListWorkers",
                                                                      v1::ListWorkersRequest());
           const v1::WorkerList::Worker& worker : list.workers()) {
        for (const v1::Driver& driver : worker.drivers()) installed_.emplace_back(driver, kFarm);
      }
    } catch (const Error& error) {
      farm_trouble_ = error;  // It matters only if no other place has the driver.
    }
    return installed_;
  }

  bool is_backend(const std::string& name) const {
    const std::string_view ours = our_backend_name(name);
    return std::ranges::count(daemon_->status.backends(), ours) > 0 ||
           std::ranges::count(daemon_->status.devices(), ours, &v1::BackendStatus::name) > 0;
  }

  std::string missing(const Invocation& step, const Environment& environment) const {
    const std::string name = step.arguments.one("driver");
    if (name.find('/') != std::string::npos) return user_path(name).string() + " is no program";
    if (farm_trouble_)
      fail_as(farm_trouble_->kind(), "cannot ask the farm for ", name, ": ", farm_trouble_->what());
    const std::string backend = step.arguments.one("backend");
    return concat(backend.empty() ? ""
                                  : concat("there is no backend '", backend, "'; choose auto, ",
                                           join(daemon_->status.backends()), ". And "),
                  "there is no driver ", name, ". It was looked for\n  on the daemon at ",
                  daemon_->connection.address().text(),
                  daemon_->status.is_in_farm() ? " and in its farm" : "",
                  driver_places(environment));
  }

  const DaemonLocator& locator_;
  Reporter& reporter_;
  std::optional<DaemonLocator::Found> daemon_;
  std::vector<std::pair<v1::Driver, PlacedStep::Place>> installed_;
  std::optional<Error> farm_trouble_;
};

}  // namespace

std::vector<PlacedStep> place_steps(const std::vector<Invocation>& steps,
                                    const DaemonLocator& locator, Reporter& reporter) {
  Placer placer(locator, reporter);
  std::vector<PlacedStep> placed;
  std::vector<std::string> missing;
  for (const Invocation& step : steps) {
    try {
      placed.push_back(placer.place(step));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadConfig) throw;
      missing.push_back(step.arguments.one("origin") + error.what());
    }
  }
  if (!missing.empty()) fail_as(ErrorKind::kBadConfig, join(missing, "\n"));
  return placed;
}

}  // namespace oned
