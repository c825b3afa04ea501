#include "core/outline/external_files.h"

#include <climits>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/outline/protobuf_file.h"
#include "proto/models/onnx.pb.h"

namespace oned {
namespace {

using Paths = std::set<std::filesystem::path>;
namespace wire = onnx::wire;

void collect_from_tensor(const Bytes& bytes, Paths& paths) {
  // Parsing any other would copy its weights.
  bool is_external = false;
  visit_field(bytes, wire::Tensor::kExternalFieldNumber, [&](const Bytes&) { is_external = true; });
  wire::Tensor tensor;
  if (!is_external || !parse_protobuf(bytes, tensor) || tensor.location() != 1) return;
  for (const wire::Entry& entry : tensor.external()) {
    if (entry.key() == "location") paths.insert(external_path(entry.value()));
  }
}

void collect_from_graph(const Bytes& graph, int depth, Paths& paths);

void collect_from_node(const Bytes& node, int depth, Paths& paths) {
  visit_field(node, wire::Node::kAttributesFieldNumber, [&](const Bytes& attribute) {
    visit_field(attribute, wire::Attribute::kTensorFieldNumber,
                [&](const Bytes& tensor) { collect_from_tensor(tensor, paths); });
    visit_field(attribute, wire::Attribute::kGraphFieldNumber,
                [&](const Bytes& graph) { collect_from_graph(graph, depth + 1, paths); });
  });
}

void collect_from_graph(const Bytes& graph, int depth, Paths& paths) {
  if (depth > limits::nesting.definition.highest) return;  // Any daemon refuses it.
  visit_field(graph, wire::Graph::kInitializersFieldNumber,
              [&](const Bytes& tensor) { collect_from_tensor(tensor, paths); });
  visit_field(graph, wire::Graph::kNodesFieldNumber,
              [&](const Bytes& node) { collect_from_node(node, depth, paths); });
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
  if (!looks_like_onnx(model) || model.size() > INT_MAX) return {};
  Paths paths;
  visit_field(model, wire::Model::kGraphFieldNumber,
              [&](const Bytes& graph) { collect_from_graph(graph, 0, paths); });
  visit_field(model, wire::Model::kFunctionsFieldNumber, [&](const Bytes& function) {
    visit_field(function, wire::Function::kNodesFieldNumber,
                [&](const Bytes& node) { collect_from_node(node, 0, paths); });
  });
  return paths;
}

}  // namespace oned
