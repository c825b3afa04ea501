#pragma once

#include <filesystem>
#include <set>

#include "core/base/bytes.h"

namespace oned {

/// Whether the file starts as ONNX's writers start it.
bool looks_like_onnx(const Bytes& file);

/// The path that a tensor's external data names. Fails if it leaves the model's folder.
std::filesystem::path external_path(const std::string& location);

/// The files that hold an ONNX model's external data, relative to its folder. None for any other
/// file. It parses no node, and so leaves the limits to the daemon.
std::set<std::filesystem::path> external_files(const Bytes& model);

}  // namespace oned
