#include "backends/plugin/library.h"

#include <dlfcn.h>

#include "core/base/error.h"

namespace oned::plugin {

const oned_plugin* Library::load() const {
  void* handle = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(dlerror());
  const auto* plugin = static_cast<const oned_plugin*>(dlsym(handle, "oned_backend"));
  require(plugin != nullptr, "it has no symbol oned_backend, so it was not built for oned");
  require(plugin->version == ONED_PLUGIN_VERSION, "it was built for version ", plugin->version,
          " of the plug-in interface, and this oned has version ", ONED_PLUGIN_VERSION);
  require(plugin->prepare && plugin->run, "it lacks the function prepare or run");
  require(plugin->describe_member || !plugin->member_types || !*plugin->member_types,
          "it lists member types, but lacks the function describe_member");
  return plugin;
}

const oned_plugin* Library::loaded() const {
  std::call_once(load_tried_, [&] {
    try {
      plugin_ = load();
    } catch (const Error& error) {
      refusal_ = error.what();
    }
  });
  return plugin_;
}

const oned_plugin& Library::opened() const {
  if (loaded() == nullptr) fail(file_.filename().native(), " is refused: ", refusal_);
  std::call_once(open_tried_, [&] {
    const char* identity = nullptr;
    const oned_error error = plugin_->open ? plugin_->open(&identity) : nullptr;
    if (error != nullptr) {
      open_failure_ = concat(file_.filename().native(), " does not open: ", error);
    } else if (identity != nullptr) {
      identity_ = identity;
    }
  });
  require(open_failure_.empty(), open_failure_);
  return *plugin_;
}

const std::string& Library::identity() const {
  opened();
  return identity_;
}

void Library::check(oned_error error) const {
  if (error != nullptr) fail(file_.filename().native(), ": ", error);
}

}  // namespace oned::plugin
