#include "core/ir/dot.h"

#include <unordered_map>

namespace oned {
namespace {

/// A label that Graphviz takes as text, whatever the lines hold.
std::string label(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    for (const char c : line) {
      if (c == '"' || c == '\\') text += '\\';
      text += std::iscntrl(c & 0xff) ? '?' : c;
      if (c == '&') text += "amp;";
    }
  }
  return "label=\"" + text + '"';
}

std::string type_of(const Value& value) { return concat(short_name(value.dtype()), value.shape()); }

class DotPrinter {
 public:
  DotPrinter(std::ostream& out, const DotMarker& marker) : out_(out), marker_(marker) {}

  void print(const Graph& graph) {
    for (const Value* input : graph.inputs())
      sources_[input] = add_vertex("ellipse", {input->name});
    for (const Node& node : graph.nodes()) {
      std::vector<std::string> lines = {std::string(node.op.name()), std::string(node.name())};
      for (const Value* input : node.inputs()) {
        if (input && !sources_.contains(input)) lines.push_back(type_of(*input));
      }
      const DotMark mark = marker_ ? marker_(node) : DotMark();
      if (!mark.line.empty()) lines.push_back(mark.line);
      const int vertex = add_vertex(
          mark.colour.empty() ? "box" : concat("box, style=filled, fillcolor=", mark.colour),
          lines);
      for (const Value* input : node.inputs()) add_edge(input, vertex);
      for (const Value* output : node.outputs()) sources_[output] = vertex;
    }
    for (const Value* output : graph.outputs())
      add_edge(output, add_vertex("ellipse", {output->name}));
  }

 private:
  int add_vertex(std::string_view shape, const std::vector<std::string>& lines) {
    out_ << "    v" << vertices_ << " [shape=" << shape << ", " << label(lines) << "]\n";
    return vertices_++;
  }

  void add_edge(const Value* value, int to) {
    if (!sources_.contains(value)) return;
    out_ << "    v" << sources_[value] << " -> v" << to << " [" << label({type_of(*value)})
         << "]\n";
  }

  std::ostream& out_;
  const DotMarker& marker_;
  int vertices_ = 0;
  std::unordered_map<const Value*, int> sources_;
};

}  // namespace

std::string to_dot(const Model& model, const DotMarker& marker) {
  std::ostringstream out;
  DotPrinter printer(out, marker);
  out << "digraph model {\n";
  for (size_t i = 0; i < model.graphs.size(); ++i) {
    out << "  subgraph cluster_" << i << " {\n    " << label({concat(i, ' ', model.graphs[i].name)})
        << '\n';
    printer.print(model.graphs[i]);
    out << "  }\n";
  }
  out << "}\n";
  return out.str();
}

}  // namespace oned
