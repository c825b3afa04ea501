#include <cctype>
#include <map>

#include "core/import/caffe/call.h"
#include "core/import/caffe/importer.h"

namespace oned::caffe {
namespace {

/// Both forms, though a file has only one.
std::vector<Message> layers_in(const Message& net) {
  return net.messages(net.has("layer") ? "layer" : "layers");
}

/// Whether the rule holds for phase TEST, at level 0 and without stages.
bool holds(const Message& rule) {
  return (!rule.has("phase") || rule.text("phase") == "TEST") && rule.integer("min_level") <= 0 &&
         rule.integer("max_level") >= 0 && !rule.has("stage");
}

bool is_for_testing(const Message& layer) {
  return layer.has("include") ? std::ranges::any_of(layer.messages("include"), holds)
                              : std::ranges::none_of(layer.messages("exclude"), holds);
}

/// The old form spells InnerProduct as INNER_PRODUCT.
const Lowering* find_lowering(std::string type, bool is_old) {
  if (is_old) std::erase(type, '_');
  const auto same = [&](unsigned char ours, char theirs) {
    return (is_old ? std::toupper(ours) : ours) == theirs;
  };
  for (const Lowering& lowering : caffe_lowerings()) {
    if (std::ranges::equal(lowering.type, type, same)) return &lowering;
  }
  return nullptr;
}

Shape shape_of(std::span<const int64_t> sizes) {
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(size < 0 ? Dim::unknown() : Dim(size));
  return shape;
}

/// `shapes` has one for each name, one for all, or none.
void add_inputs(Net& net, const std::vector<std::string>& names, const std::vector<Shape>& shapes) {
  require(shapes.size() <= 1 || shapes.size() == names.size(), "it has ", shapes.size(),
          " shapes for ", names.size(), " inputs");
  for (size_t i = 0; i < names.size(); ++i) {
    require(std::ranges::count(net.inputs, names[i], &NetInput::name) == 0, "it declares input '",
            names[i], "' twice");
    net.inputs.push_back(
        {names[i], shapes.empty() ? Shape::unranked() : shapes[i % shapes.size()]});
  }
}

std::vector<Shape> shapes_in(const Message& message, const std::string& field) {
  std::vector<Shape> shapes;
  for (const Message& sizes : message.messages(field))
    shapes.push_back(shape_of(sizes.integers("dim")));
  return shapes;
}

std::vector<Shape> shapes_of_net(const Message& file) {
  const std::vector<int64_t> sizes = file.integers("input_dim");
  require(sizes.empty() || sizes.size() == 4 * file.texts("input").size(),
          "it needs four input_dim for each input, but has ", sizes.size());
  std::vector<Shape> shapes = shapes_in(file, "input_shape");
  for (size_t first = 0; first < sizes.size(); first += 4)
    shapes.push_back(shape_of(std::span(sizes).subspan(first, 4)));
  return shapes;
}

/// Each layer's blobs, by its name.
std::map<std::string, std::vector<Message>> read_weights(const Bytes& file) {
  std::map<std::string, std::vector<Message>> blobs;
  for (const Message& entry : layers_in(Message::parse(file, Message::Schema::kCaffeWeights))) {
    const Message layer = entry.has("layer") ? entry["layer"] : entry;
    if (layer.has("blobs")) blobs[layer.text("name")] = layer.messages("blobs");
  }
  return blobs;
}

void warn_of(const std::vector<Message::Unknown>& fields, Reporter& reporter) {
  std::set<std::string> seen = {"accuracy_param",
                                "blobs_lr",
                                "debug_info",
                                "dropout_param",
                                "engine",
                                "force_backward",
                                "force_nd_im2col",
                                "loss_param",
                                "loss_weight",
                                "moving_average_fraction",
                                "param",
                                "phase",
                                "propagate_down",
                                "save_output_param",
                                "stable_prod_grad",
                                "state",
                                "transform_param",
                                "weight_decay"};
  for (const auto& [name, line] : fields) {
    if (name.ends_with("filler") || name.ends_with("data_param") || !seen.insert(name).second)
      continue;
    reporter.warn(concat("line ", line, ": field '", name, "' is unknown, and is left out"));
  }
}

}  // namespace

const std::vector<Lowering>& caffe_lowerings() {
  static const std::vector<Lowering> kAll =
      sorted_lowerings({detection_layers(), elementwise_layers(), shape_layers(), weighted_layers(),
                        window_layers()});
  return kAll;
}

bool looks_like_prototxt(const Bytes& file) {
  return Message::is_text(file) && file.text().find("layer") != std::string_view::npos &&
         file.text().find("bottom") != std::string_view::npos;
}

Model import_caffe(const Files& files, const Cut& cut, Reporter& reporter) {
  std::vector<Message::Unknown> unknown;
  const Message file = Message::parse(files.net, Message::Schema::kCaffeNet, &unknown);
  const bool is_old = file.has("layers");
  require(is_old || file.has("layer"), "it has no layers, so it is not a Caffe network",
          std::ranges::count(unknown, "base_lr", &Message::Unknown::name) > 0
              ? ", but a solver; give the deploy .prototxt"
              : "");
  require(!is_old || !file.has("layer"), "it has both 'layer' and 'layers', which Caffe forbids");

  Net net = {
      .name = file.text("name"),
      .noun = "layers",
      .without_weights =
          files.weights
              ? files.weights_name +
                    " has no blobs under its name; give the whole .caffemodel of this network"
              : "it needs weights; run `onecc import caffe` with --weights NET.caffemodel"};
  std::map<std::string, std::vector<Message>> weights;
  if (files.weights)
    weights = with_context(files.weights_name, [&] { return read_weights(*files.weights); });
  add_inputs(net, file.texts("input"), shapes_of_net(file));
  for (const Message& layer : layers_in(file)) {
    if (!is_for_testing(layer)) continue;
    const std::string name = layer.text("name"), type = layer.text("type");
    require(layer.has("type"), "layer '", name, "' has no type",
            is_old ? "; convert the oldest form with Caffe's upgrade_net_proto_text" : "");
    if (type == "Input") {
      add_inputs(net, layer.texts("top"), shapes_in(layer["input_param"], "shape"));
    } else {
      net.layers.push_back({type, name, find_lowering(type, is_old), layer.texts("bottom"),
                            layer.texts("top"), layer,
                            weights.contains(name) ? weights[name] : layer.messages("blobs")});
    }
  }
  warn_of(unknown, reporter);
  net.outputs = unread_blobs(net.layers);
  return lower_net(net, cut);
}

}  // namespace oned::caffe
