#include "core/base/names.h"
#include "core/import/caffe/call.h"
#include "core/import/caffe/importer.h"

namespace oned::caffe {
namespace {

bool has_operators(const Message& file) {
  return file.has("op") && std::ranges::all_of(file.messages("op"), [](const Message& op) {
           return op.has("type") && op.has("output");
         });
}

Message read_file(const Bytes& bytes) {
  const Message file = Message::parse(bytes, Message::Schema::kCaffe2Net);
  require(file.has("op") && file.messages("op")[0].has("type"),
          "it has no operators, so it is not a Caffe2 net");
  return file;
}

std::vector<Layer> operators_in(const Message& file) {
  std::vector<Layer> operators;
  for (const Message& op : file.messages("op")) {
    const std::string type = op.text("type");
    const auto found = std::ranges::find(caffe2_lowerings(), type, &Lowering::type);
    Layer& layer = operators.emplace_back(
        Layer{type, op.text("name"), found != caffe2_lowerings().end() ? &*found : nullptr,
              op.texts("input"), op.texts("output"), op});
    if (layer.name.empty() && !layer.tops.empty()) layer.name = layer.tops[0];
  }
  return operators;
}

/// What the operators read and nothing has written, in the order of `declared`. If the init net
/// fills the input with a dummy, it is the first that is declared.
std::vector<NetInput> inputs_of(const std::vector<Layer>& layers,
                                std::vector<std::string> declared) {
  std::set<std::string> written, unwritten;
  for (const Layer& layer : layers) {
    for (const std::string& name : layer.bottoms) {
      if (!written.contains(name)) unwritten.insert(name);
      declared.push_back(name);
    }
    written.insert(layer.tops.begin(), layer.tops.end());
  }
  if (unwritten.empty() && !declared.empty()) return {{declared[0]}};
  std::vector<NetInput> inputs;
  for (const std::string& name : declared) {
    if (unwritten.erase(name) > 0) inputs.push_back({name});
  }
  return inputs;
}

/// Without what only the gradient needs.
std::vector<std::string> results_of(std::vector<Layer> layers) {
  for (Layer& layer : layers) {
    if (layer.type != "Split" && !layer.tops.empty()) layer.tops.resize(1);
  }
  return unread_blobs(layers);
}

}  // namespace

const std::vector<Lowering>& caffe2_lowerings() {
  static const std::vector<Lowering> kAll =
      sorted_lowerings({caffe2_layer_operators(), caffe2_tensor_operators()});
  return kAll;
}

bool looks_like_caffe2(const Bytes& file) {
  // A binary one starts with its name or an operator, and a FlatBuffer with an offset.
  const std::string_view text = file.text();
  if (!Message::is_text(file) && (text.size() < 4 || (text[0] != '\x0a' && text[0] != '\x12')))
    return false;
  try {
    return has_operators(Message::parse(file, Message::Schema::kCaffe2Net));
  } catch (const Error&) {
    return false;
  }
}

Model import_caffe2(const Files& files, const Cut& cut, Reporter& reporter) {
  const Message file = read_file(files.net);
  const std::vector<Layer> operators = operators_in(file);
  require(!std::ranges::all_of(operators, [](const Layer& op) { return op.bottoms.empty(); }),
          "it is an init net; give it as --weights, and the predict net as --input_path");
  Net net = {
      .name = file.text("name"), .outputs = file.texts("external_output"), .noun = "operators"};
  if (files.weights)
    net.layers =
        operators_in(with_context(files.weights_name, [&] { return read_file(*files.weights); }));
  for (const Layer& op : operators) net.layers.push_back(op);
  net.inputs = inputs_of(net.layers, file.texts("external_input"));
  if (net.outputs.empty()) net.outputs = results_of(operators);

  if (cut.inputs.empty()) {
    std::vector<std::string> names(net.inputs.size());
    std::ranges::transform(net.inputs, names.begin(), &NetInput::name);
    require(
        cut.shapes.size() == names.size(), "a Caffe2 net stores no shapes, and nothing gives ",
        first_names(names),
        "; run `onecc import caffe2` with --weights INIT_NET, --input_arrays and --input_shapes");
    reporter.info(concat("inputs: ", join(names)));
  } else {
    net.inputs.clear();
  }
  return lower_net(net, cut);
}

}  // namespace oned::caffe
