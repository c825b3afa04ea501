#include "core/import/tensorflow/bcq.h"

#include <cmath>
#include <set>

#include "core/ir/builder.h"
#include "core/ops/bcq.h"

namespace oned::tensorflow {
namespace {

constexpr std::string_view kInfix = "/bcqinfo_";
/// What follows the weights' name, in the order of BcqBundle::Item.
constexpr const char* kItems[] = {"/bcqinfo_do_w_x",
                                  "/bcqinfo_alpha",
                                  "/bcqinfo_packed_binary_code",
                                  "/bcqinfo_number_of_clusters",
                                  "/bcqinfo_size_of_clusters",
                                  "/bcqinfo_qbits_of_clusters",
                                  ""};

std::optional<Tensor> constant_named(const SourceNodes& nodes, const std::string& name) {
  const std::optional<Edge> edge = find_tensor(nodes, name);
  if (!edge) return std::nullopt;
  const SourceAttribute& value = nodes[edge->node].attribute("value");
  return value.tensor ? std::optional(value.tensor()) : std::nullopt;
}

/// The order of the bits is not published, so each import confirms it.
void require_decodes_to(const BcqBundle& bundle, const Tensor& floats) {
  require(
      floats.type.dtype == DType::kFloat32 && floats.type.shape.same_as(bundle.weights.type.shape),
      "dequant_weight is ", floats.type, ", but the weights are ", bundle.weights.type);
  const BcqMatrix matrix = bundle.matrix();
  for (int64_t y = 0; y < matrix.rows(); ++y) {
    const BcqMatrix::Row row = matrix.row(y);
    // Far more than rounding, and far less than a wrong bit.
    float slack = 0;
    for (int64_t i = row.first; i < row.end; ++i) slack += 1e-4F * std::abs(matrix.scale(i));
    for (int64_t x = 0; x < matrix.columns(); ++x) {
      const float stored =
          floats.data
              .as<float>()[bundle.is_as_stored ? y * matrix.columns() + x : x * matrix.rows() + y];
      require(std::abs(matrix.at(row, x) - stored) <= slack, "their codes give ", matrix.at(row, x),
              " in row ", y, " and column ", x, ", but the graph has ", stored,
              "; the codes are packed in another order or belong to other weights, and `onecc "
              "import tf` takes the floats instead");
    }
  }
}

}  // namespace

void add_bcq_outputs(const SourceNodes& nodes, Graph& graph, Reporter& reporter) {
  std::set<std::string> weights;
  for (const SourceNode& node : nodes) {
    const size_t end = node.name.find(kInfix);
    if (end != std::string::npos) weights.insert(node.name.substr(0, end));
  }
  if (weights.empty())
    return reporter.warn("it has no bcqinfo constants, so its weights stay floats");

  std::vector<std::pair<std::string, Tensor>> extra;
  for (const std::string& name : weights) {
    std::vector<Tensor> items;
    for (const char* item : kItems) {
      const std::optional<Tensor> tensor = constant_named(nodes, name + item);
      if (!tensor)
        return reporter.warn("it lacks the constant '" + name + item +
                             "', so its weights stay floats");
      items.push_back(*tensor);
      extra.emplace_back(name + item, *tensor);
    }
    with_context("weights '" + name + "'", [&] {
      const BcqBundle bundle(items);
      require_decodes_to(
          bundle, constant_named(nodes, name + "/bcqinfo_dequant_weight").value_or(bundle.weights));
    });
  }

  Builder builder(graph);
  const int64_t real = std::ssize(graph.outputs());
  const Dims header = {-BcqBundle::kMark, BcqBundle::kVersion, real, BcqBundle::kItems,
                       BcqBundle::kMark};
  std::vector<Value*> outputs = {
      builder.constant(Tensor::of_dims(header), "one_compiler/bcqinfo_one_metadata")};
  outputs.insert(outputs.end(), graph.outputs().begin(), graph.outputs().end());
  for (const auto& [name, tensor] : extra) outputs.push_back(builder.constant(tensor, name));
  for (int i = 0; i < std::ssize(outputs); ++i) graph.set_use({nullptr, i}, outputs[i]);
  reporter.info(
      concat("kept the codes of ", weights.size(), " weights as further outputs, for --fuse_bcq"));
}

}  // namespace oned::tensorflow
