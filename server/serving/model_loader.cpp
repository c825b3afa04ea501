#include "server/serving/model_loader.h"

#include "core/runtime/backends.h"
#include "server/log.h"
#include "server/sandbox.h"

namespace oned {
namespace {

/// A request that looked a version up just before a swap has long arrived by then.
constexpr std::chrono::milliseconds kSupersededRest{500};

bool wants_pin(const ServedVersion& version) {
  return version.lane->description().options.has("pin");
}

}  // namespace

ModelLoader::ModelLoader(Parts parts, Listing listing)
    : parts_(std::move(parts)),
      listing_(std::move(listing)),
      sweeper_(parts_.chores, [this] { return sweep(); }) {}

void ModelLoader::prepare(const VersionPtr& version) {
  const auto demand_host = [this, weak = std::weak_ptr(version)] {
    parts_.chores.post([this, wanted = weak.lock()] {
      try {
        if (wanted) load(wanted);
      } catch (const std::exception& error) {
        const std::string message = concat("cannot load ", wanted->name, ": ", error.what());
        log(Severity::kWarning, message);
        wanted->lane->fail_waiting({Code::kUnavailable, message});
      }
    });
  };
  version->lane = std::make_shared<Lane>(ServedDescription::read(version->path),
                                         Lane::Parts{parts_.pool, parts_.timers, demand_host});
}

void ModelLoader::load(const VersionPtr& version) {
  if (version->lane->host()) return;
  make_room(version->known_bytes);
  const ServedDescription& description = version->lane->description();
  const Caller user = {version->stored.user,
                       version->stored.is_trusted ? Role::kAdmin : Role::kCompile};
  const HostParts host_parts = {parts_.pool, cache_folder_of(user, parts_.cache_folder)};
  try {
    std::unique_ptr<ModelHost> host =
        version->is_apart() || parts_.backends == nullptr
            ? open_apart(version->path, description, parts_.workers, host_parts)
            : open_here(version->path, description, Backends(parts_.backends->entries()),
                        host_parts);
    version->known_bytes = host->bytes();
    require_fit(*version, version->known_bytes);
    make_room(version->known_bytes);
    version->set_problem("");
    version->lane->attach(std::move(host));
  } catch (const std::exception& error) {
    version->set_problem(error.what());
    throw;
  }
  log(Severity::kInfo, "loaded ", version->name, " into ",
      divide_up<size_t>(version->known_bytes, 1 << 20), " MiB");
  sweeper_.start();
}

void ModelLoader::require_fit(const ServedVersion& version, size_t bytes) const {
  size_t pinned = 0;
  for (const Resident& other : residents()) {
    if (other.is_pinned && other.version->name != version.name) pinned += other.bytes;
  }
  require(bytes + pinned <= parts_.budget_bytes, "it takes ", divide_up<size_t>(bytes, 1 << 20),
          " MiB and pinned models take ", divide_up<size_t>(pinned, 1 << 20),
          ", but the daemon's --model_megabytes is ", parts_.budget_bytes >> 20);
}

void ModelLoader::load_listed() {
  const std::shared_ptr models = listing_();
  size_t used = 0;
  for (const bool pinned : {true, false}) {
    for (const auto& [name, model] : *models) {
      const VersionPtr& version = model.versions.at(model.current);
      if (!version->lane || wants_pin(*version) != pinned) continue;
      if (!pinned && used >= parts_.budget_bytes) return;
      try {
        load(version);
        used += version->known_bytes;
      } catch (const std::exception& error) {
        log(Severity::kWarning, "cannot load ", name, ": ", error.what());
      }
    }
  }
}

std::vector<ModelLoader::Resident> ModelLoader::residents() const {
  std::vector<Resident> residents;
  const std::shared_ptr models = listing_();
  for (const auto& [name, model] : *models) {
    for (const auto& [number, version] : model.versions) {
      const std::shared_ptr host = version->lane ? version->lane->host() : nullptr;
      const bool is_served = number == model.current || model.is_from_repository;
      if (!host) continue;
      residents.push_back({version, host->bytes(), version->lane->last_use(),
                           is_served && wants_pin(*version), !is_served});
    }
  }
  std::ranges::sort(residents, {}, &Resident::last_use);
  return residents;
}

bool ModelLoader::make_room(size_t needed) {
  if (parts_.budget_bytes == SIZE_MAX) return true;
  const std::vector<Resident> all = residents();
  for (const Resident& resident : all) needed += resident.bytes;
  for (const Resident& resident : all) {
    if (needed <= parts_.budget_bytes) break;
    if (resident.is_pinned || !resident.version->lane->detach_if_idle()) continue;
    log(Severity::kInfo, "unloaded ", resident.version->name, " to stay within the budget");
    needed -= resident.bytes;
  }
  return needed <= parts_.budget_bytes;
}

bool ModelLoader::sweep() {
  bool has_more = false;
  for (const Resident& resident : residents()) {
    if (!resident.is_superseded) continue;
    const bool has_rested = resident.last_use + kSupersededRest < Request::Clock::now();
    has_more |= !has_rested || !resident.version->lane->detach_if_idle();
  }
  return !make_room(0) || has_more;
}

void ModelLoader::review() { sweeper_.start(); }

void ModelLoader::note_use() {
  if (parts_.budget_bytes != SIZE_MAX) sweeper_.start();
}

}  // namespace oned
