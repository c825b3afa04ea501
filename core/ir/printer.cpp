#include <algorithm>
#include <iomanip>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/lexer.h"
#include "core/ir/text_form.h"

namespace oned {
namespace {

struct SpellAttribute {
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(float value) const { return spell_number(value); }
  std::string operator()(const std::string& value) const { return spell_name(value); }
  template <class T>
  std::string operator()(const std::vector<T>& values) const {
    std::vector<std::string> words(values.size());
    std::ranges::transform(values, words.begin(), *this);
    return "[" + join(words) + "]";
  }
};

/// Those that differ from their defaults.
std::string spell_attributes(const Operator& op) {
  const Attributes defaults = op.def().create({}).attributes(Fields::Spelling::kNames);
  std::vector<std::string> entries;
  for (const Attribute& attribute : op.attributes(Fields::Spelling::kNames)) {
    if (std::ranges::find(defaults, attribute) != defaults.end()) continue;
    entries.push_back(attribute.name + ": " + std::visit(SpellAttribute(), attribute.value));
  }
  return entries.empty() ? "" : " {" + join(entries) + "}";
}

std::string spell_strings(const TensorView& tensor) {
  std::vector<std::string> words;
  for (const std::string_view text : tensor.as<std::string_view>()) {
    words.push_back(concat(std::quoted(text)));
  }
  return join(words);
}

std::string spell_elements(const Value& value, int64_t max_elements) {
  const DType type = value.dtype();
  const bool is_numeric = is_float(type) || is_integer(type) || type == DType::kBool;
  if (!value.is_constant() || value.type.elements() > max_elements) return "...";
  if (type == DType::kString) return spell_strings(value.view());
  if (!is_numeric) return "...";
  std::vector<std::string> words;
  words.reserve(value.type.elements());
  for (int64_t i = 0; i < value.type.elements(); ++i) {
    words.push_back(is_float(type) ? spell_number(static_cast<float>(number_at(value.view(), i)))
                                   : std::to_string(integer_at(value.view(), i)));
  }
  return join(words);
}

class GraphPrinter {
 public:
  GraphPrinter(std::ostream& out, int64_t max_elements) : out_(out), max_elements_(max_elements) {}

  void print(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      out_ << "input " << define(*input) << ": " << input->type << '\n';
    }
    for (const Node& node : graph.nodes()) print(node);
    for (const Value* output : graph.outputs()) {
      const std::string name = refer(output);
      out_ << "output " << name << '\n';
    }
  }

 private:
  void print(const Node& node) {
    std::vector<std::string> operands, results;
    for (const Value* input : node.inputs()) operands.push_back(refer(input));
    for (const Value* output : node.outputs()) {
      results.push_back(concat(define(*output), ": ", output->type));
    }
    out_ << join(results) << (results.empty() ? "" : " = ") << spell_name(node.op.name()) << '('
         << join(operands) << ')' << spell_attributes(node.op) << '\n';
  }

  /// Files may repeat a name, but the text must not.
  const std::string& define(const Value& value) {
    std::string name = value.name;
    while (!taken_.insert(name).second) name += concat('#', taken_.size());
    return names_[&value] = spell_name(name);
  }

  /// Writes out a constant or variable ahead of its first use.
  std::string refer(const Value* value) {
    if (value == nullptr) return "_";
    if (names_.contains(value)) return names_[value];
    if (value->is_variable) {
      out_ << "variable " << define(*value) << ": " << value->type << '\n';
    } else {
      out_ << define(*value) << " = " << value->type << " {"
           << spell_elements(*value, max_elements_) << "}\n";
    }
    return names_[value];
  }

  std::ostream& out_;
  int64_t max_elements_;
  std::unordered_map<const Value*, std::string> names_;
  std::unordered_set<std::string> taken_;
};

}  // namespace

std::string to_text(const Model& model, int64_t max_elements) {
  std::ostringstream out;
  for (const Graph& graph : model.graphs) {
    if (model.graphs.size() > 1) out << "graph " << spell_name(graph.name) << '\n';
    GraphPrinter(out, max_elements).print(graph);
  }
  return out.str();
}

}  // namespace oned
