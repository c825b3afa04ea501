#include "core/outline/external_files.h"

#include <climits>
#include <cstring>

#include "core/base/error.h"
#include "core/outline/protobuf_file.h"
#include "proto/models/onnx.pb.h"

namespace oned {
namespace {

using Paths = std::set<std::filesystem::path>;
namespace wire = onnx::wire;

void collect(const wire::Tensor& tensor, Paths& paths) {
  for (const wire::Entry& entry : tensor.external()) {
    if (tensor.location() == 1 && entry.key() == "location")
      paths.insert(external_path(entry.value()));
  }
}

void collect(const wire::Graph& graph, Paths& paths);

void collect(const wire::Node& node, Paths& paths) {
  for (const wire::Attribute& attribute : node.attributes()) {
    collect(attribute.tensor(), paths);
    collect(attribute.graph(), paths);
  }
}

void collect(const wire::Graph& graph, Paths& paths) {
  for (const wire::Tensor& tensor : graph.initializers()) collect(tensor, paths);
  for (const wire::Node& node : graph.nodes()) collect(node, paths);
}

}  // namespace

bool looks_like_onnx(const Bytes& file) {
  // Field 1 as a number. A FlatBuffer may start so too, but then comes its identifier.
  const std::string_view text = file.text();
  return text.size() >= 8 && text[0] == '\x08' && text.substr(4, 4) != "TFL3" &&
         text.substr(4, 4) != "CIR0";
}

std::filesystem::path external_path(const std::string& location) {
  const std::filesystem::path path = std::filesystem::path(location).lexically_normal();
  require(path.is_relative() && path.has_filename() && *path.begin() != ".." && path != "." &&
              location.find('\0') == std::string::npos,
          "its external data '", location, "' is not a file in the model's folder");
  return path;
}

Paths external_files(const Bytes& model) {
  // Parsing copies the weights, so it is kept for the files that hold the key at all.
  constexpr std::string_view kKey = "\x08location";
  wire::Model parsed;
  if (!looks_like_onnx(model) || model.size() > INT_MAX ||
      memmem(model.data(), model.size(), kKey.data(), kKey.size()) == nullptr) {
    return {};
  }
  require_few_operators(model, {wire::Model::kGraphFieldNumber, wire::Graph::kNodesFieldNumber});
  if (!parse_protobuf(model, parsed)) return {};
  Paths paths;
  collect(parsed.graph(), paths);
  for (const wire::Function& function : parsed.functions()) {
    for (const wire::Node& node : function.nodes()) collect(node, paths);
  }
  return paths;
}

}  // namespace oned
