#include "core/import/tensorflow/source.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <charconv>
#include <climits>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/base/limits.h"
#include "core/base/lines.h"
#include "core/import/tensorflow/wire.h"
#include "core/outline/protobuf_file.h"
#include "proto/models/tensorflow.pb.h"

namespace oned::tensorflow {
namespace {

namespace protobuf = google::protobuf;
using Owner = std::shared_ptr<const void>;

/// `Message` is an attribute or its list.
template <class Message>
void append_values(const Message& from, SourceAttribute& to) {
  to.integers.insert(to.integers.end(), from.i().begin(), from.i().end());
  to.integers.insert(to.integers.end(), from.b().begin(), from.b().end());
  to.integers.insert(to.integers.end(), from.type().begin(), from.type().end());
  to.reals.insert(to.reals.end(), from.f().begin(), from.f().end());
  to.texts.insert(to.texts.end(), from.s().begin(), from.s().end());
  for (const wire::Shape& shape : from.shape()) to.shapes.push_back(read_shape(shape));
  for (const wire::FunctionName& function : from.func()) to.texts.push_back(function.name());
  to.names_functions |= !from.func().empty();
}

/// Takes `:NUMBER` off the name. It is 0 if there is none.
int take_output_number(std::string_view& name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return 0;
  int number = -1;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + colon + 1, end, number).ptr != end || number < 0) return 0;
  name = name.substr(0, colon);
  return std::min(number, INT_MAX / 2);
}

/// Functions name an operator's outputs. Of those that we import, only these are not the first.
int place_of_output(std::string_view type, std::string_view name) {
  static const std::map<std::string_view, int> kPlaces = {
      {"batch_mean", 1},      {"batch_variance", 2},
      {"reserve_space_1", 3}, {"reserve_space_2", 4},
      {"reserve_space_3", 5}, {"idx", 1},
      {"backprop", 1},        {"selected_scores", 1},
      {"lengths", 1},         {"flow", 1},
      {"output_true", 1},     {"value_index", 1}};
  if (name == "valid_outputs") return type == "NonMaxSuppressionV5" ? 2 : 1;
  if (name == "indices") return type.starts_with("TopK") ? 1 : 0;
  if (name == "tensor") return type == "TensorListPopBack" ? 1 : 0;
  return kPlaces.contains(name) ? kPlaces.at(name) : 0;
}

/// Turns names into places.
class NodeReader {
 public:
  explicit NodeReader(Owner owner) : owner_(std::move(owner)) {}

  int add(const std::string& type, const std::string& name) {
    require(places_.emplace(name, nodes_.size()).second, "two nodes are named '", name, "'");
    nodes_.push_back({type, name});
    return static_cast<int>(nodes_.size()) - 1;
  }

  void add_all(const protobuf::RepeatedPtrField<wire::Node>& listed) {
    size_t place = nodes_.size();
    for (const wire::Node& node : listed) add(node.op(), node.name());
    for (const wire::Node& node : listed)
      with_context("node '" + node.name() + "'", [&] { read(node, nodes_[place++]); });
  }

  /// `node`, `node:k`, or in a function `node:output:k`.
  Edge edge(std::string_view name) const {
    int output = take_output_number(name);
    const size_t colon = places_.contains(name) ? name.size() : name.rfind(':');
    const auto found = places_.find(name.substr(0, colon));
    require(found != places_.end(), "it reads '", name, "', which the graph lacks");
    if (colon < name.size())
      output += place_of_output(nodes_[found->second].type, name.substr(colon + 1));
    return {found->second, output};
  }

  SourceNodes finish() && { return std::move(nodes_); }

 private:
  void read(const wire::Node& from, SourceNode& to) const {
    for (const std::string_view input : from.input()) {
      if (input.starts_with('^')) {
        to.controls.push_back(edge(input.substr(1)).node);
      } else {
        to.inputs.push_back(edge(input));
      }
    }
    for (const wire::Node::Entry& entry : from.attr()) {
      if (entry.key().starts_with('_')) continue;
      SourceAttribute& attribute = to.attributes[entry.key()];
      append_values(entry.value(), attribute);
      append_values(entry.value().list(), attribute);
      if (!entry.value().has_tensor()) continue;
      attribute.tensor = [&entry, owner = owner_] {
        return read_tensor(entry.value().tensor(), owner);
      };
    }
  }

  Owner owner_;
  SourceNodes nodes_;
  /// The names lie in the message.
  std::unordered_map<std::string_view, int> places_;
};

SourceFunction read_function(const wire::Function& function, const Owner& owner) {
  NodeReader reader(owner);
  Routine routine;
  for (const auto& argument : function.signature().input_arg())
    routine.arguments.push_back({reader.add("_Arg", argument.name())});
  reader.add_all(function.node_def());
  for (const auto& result : function.signature().output_arg()) {
    const auto found =
        std::find_if(function.ret().begin(), function.ret().end(),
                     [&](const auto& entry) { return entry.key() == result.name(); });
    require(found != function.ret().end(), "its result '", result.name(), "' has no value");
    routine.results.push_back(reader.edge(found->value()));
  }
  for (const auto& entry : function.control_ret())
    routine.effects.push_back(reader.edge(entry.value()).node);
  std::ranges::sort(routine.effects);
  return {std::move(reader).finish(), routine};
}

/// How many nodes each function has once its calls are inlined. Calls that double at each level
/// would take long to reach the limit.
class UnfoldedSizes {
 public:
  explicit UnfoldedSizes(const wire::Graph& graph) {
    for (const wire::Function& function : graph.library().function())
      entries_[function.signature().name()].function = &function;
  }

  uint64_t of(const std::string& name, int depth = 0) {
    const auto found = entries_.find(name);
    if (found == entries_.end() || !limits::nesting.allows(depth)) return 0;
    auto& [function, size] = found->second;
    if (function == nullptr) return size;
    for (const wire::Node& node : std::exchange(function, nullptr)->node_def()) {
      size += 1 + of(node.op(), depth + 1);
      for (const auto& entry : node.attr()) {
        for (const auto& callee : entry.value().func()) size += of(callee.name(), depth + 1);
      }
      if (!limits::operators.allows(size)) break;
    }
    return size;
  }

 private:
  struct Entry {
    /// Null once it is counted.
    const wire::Function* function = nullptr;
    uint64_t size = 0;
  };
  std::map<std::string, Entry> entries_;
};

Source read_graph(const wire::Graph& graph, const Owner& owner) {
  UnfoldedSizes sizes(graph);
  NodeReader reader(owner);
  reader.add_all(graph.node());
  Source source{std::move(reader).finish(), graph.versions().producer()};
  for (const wire::Function& function : graph.library().function()) {
    const std::string& name = function.signature().name();
    source.functions[name] = [&function, owner, size = sizes.of(name)] {
      limits::operators.check("it unfolds to at least", size);
      return read_function(function, owner);
    };
  }
  return source;
}

/// Whether the text, past comments and blanks, starts with one of these fields.
bool starts_with_field(const Bytes& file, std::initializer_list<std::string_view> fields) {
  std::string_view rest = without_byte_order_mark(file.text()), line;
  while (!rest.empty() && (line.empty() || line[0] == '#')) line = trim(take_line(rest));
  return std::ranges::count(fields, line.substr(0, line.find_first_of(" \t:{<"))) > 0;
}

bool is_text_graph(const Bytes& file) {
  return starts_with_field(file, {"node", "library", "versions"});
}

struct FirstError : protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string& what) override {
    if (message.empty()) message = concat("line ", line + 1, ", column ", column + 1, ": ", what);
  }
  std::string message;
};

void parse(const Bytes& file, bool is_text, protobuf::Message& message, std::string_view what) {
  require(!file.empty(), "the file is empty");
  require_protobuf_size(file);
  if (!is_text) return require(parse_protobuf(file, message), "it is truncated, or not a ", what);
  const std::string_view text = without_byte_order_mark(file.text());
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(100);
  if (!parser.Parse(&stream, &message)) fail(error.message);
}

std::map<std::string, std::string> read_ports(
    const protobuf::RepeatedPtrField<wire::Signature::Entry>& entries) {
  std::map<std::string, std::string> ports;
  for (const auto& entry : entries) ports[entry.key()] = entry.value().name();
  return ports;
}

}  // namespace

const SourceAttribute& SourceNode::attribute(std::string_view key) const {
  static const SourceAttribute kNone;
  const auto found = attributes.find(key);
  return found == attributes.end() ? kNone : found->second;
}

bool looks_like_graph_def(const Bytes& file) {
  if (is_text_graph(file)) return true;
  // Field 1 holds a node, which starts with its name and its operator. Caffe's holds a name.
  protobuf::io::CodedInputStream in(file.as<uint8_t>().data(), std::min<size_t>(file.size(), 4096));
  int length = 0;
  return in.ExpectTag(0x0a) && in.ReadVarintSizeAsInt(&length) && in.ExpectTag(0x0a) &&
         in.ReadVarintSizeAsInt(&length) && in.Skip(length) && in.ExpectTag(0x12);
}

Source read_graph_def(const Bytes& file) {
  require_few_operators(file, {wire::Graph::kNodeFieldNumber});
  const auto graph = std::make_shared<wire::Graph>();
  if (wire::SavedModel saved; !looks_like_graph_def(file) && parse_protobuf(file, saved)) {
    require(saved.meta_graphs().empty() || saved.meta_graphs(0).graph_def().node().empty(),
            "it is the graph of a SavedModel: name it saved_model.pb, and give its folder");
  }
  parse(file, is_text_graph(file), *graph, "GraphDef");
  require(!graph->node().empty() && !graph->node(0).op().empty(), "it is not a GraphDef");
  return read_graph(*graph, graph);
}

Source read_saved_model(const Bytes& file, const std::vector<std::string>& tags) {
  require_few_operators(
      file, {wire::SavedModel::kMetaGraphsFieldNumber, wire::MetaGraph::kGraphDefFieldNumber,
             wire::Graph::kNodeFieldNumber});
  const auto model = std::make_shared<wire::SavedModel>();
  parse(file, starts_with_field(file, {"saved_model_schema_version", "meta_graphs"}), *model,
        "SavedModel");
  require(!model->meta_graphs().empty(), "it is not a SavedModel: it has no meta graph");
  const std::set<std::string> wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(tags.begin(), tags.end());
  std::vector<std::string> offered;
  for (const wire::MetaGraph& meta : model->meta_graphs()) {
    const auto& own = meta.meta_info_def().tags();
    offered.push_back(concat('\'', join(own, ","), '\''));
    const bool is_the_only = tags.empty() && model->meta_graphs_size() == 1;
    if (!is_the_only && std::set(own.begin(), own.end()) != wanted) continue;
    Source source = read_graph(meta.graph_def(), model);
    for (const auto& entry : meta.signature_def()) {
      source.signatures[entry.key()] = {read_ports(entry.value().inputs()),
                                        read_ports(entry.value().outputs())};
    }
    source.restore_node = meta.saver_def().restore_op_name();
    return source;
  }
  fail("no meta graph has the tags '", join(wanted, ","), "'; --tags can choose ", join(offered));
}

std::optional<Edge> find_tensor(const SourceNodes& nodes, std::string_view name) {
  const int output = take_output_number(name);
  const auto found = std::ranges::find(nodes, name, &SourceNode::name);
  if (found == nodes.end()) return std::nullopt;
  return Edge{static_cast<int>(found - nodes.begin()), output};
}

std::vector<int> nodes_before(const SourceNodes& nodes, std::vector<int> roots) {
  std::set<int> reached;
  while (!roots.empty()) {
    const int place = roots.back();
    roots.pop_back();
    if (!reached.insert(place).second) continue;
    const SourceNode& node = nodes[place];
    for (const Edge input : node.inputs) roots.push_back(input.node);
    roots.insert(roots.end(), node.controls.begin(), node.controls.end());
  }
  return {reached.begin(), reached.end()};
}

}  // namespace oned::tensorflow
