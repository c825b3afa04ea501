#pragma once

#include <filesystem>

#include "core/runtime/backends.h"

namespace oned {

/// Loads the file at its first use. If that fails, identity() and device() give the reason.
std::shared_ptr<const Backend> make_plugin_backend(std::filesystem::path file);

/// A backend for each libbackend_<name>.so in `folder`, by name. It loads none of them.
std::vector<Backends::Entry> find_plugins(const std::filesystem::path& folder);

}  // namespace oned
