#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/truncate_to.h"
#include "core/ir/builder.h"
#include "core/ir/lexer.h"
#include "core/ir/text_form.h"
#include "core/ir/verifier.h"

namespace oned {
namespace {

class Parser {
 public:
  Parser(std::string_view text, std::span<const OpDef* const> operators)
      : in_(text), operators_(operators) {}

  Model parse() {
    if (!in_.at("graph")) model_.graphs.emplace_back();
    while (in_.kind() != Lexer::Kind::kEnd) {
      with_context(concat("line ", in_.line()), [&] { statement(); });
    }
    verify(model_);
    return std::move(model_);
  }

 private:
  Graph& graph() { return model_.graphs.back(); }

  /// Calls `item` for each entry of a comma-separated list, up to and including `close`.
  template <class Item>
  void list(std::string_view close, const Item& item) {
    if (in_.accept(close)) return;
    do item();
    while (in_.accept(","));
    in_.expect(close);
  }

  void statement() {
    if (in_.accept("graph")) {
      model_.graphs.emplace_back().name = in_.name();
      values_.clear();
    } else if (in_.accept("output")) {
      graph().add_output(expression());
    } else if (in_.at("input") || in_.at("variable")) {
      const bool is_variable = in_.take() == "variable";
      const std::string name = in_.name();
      in_.expect(":");
      Value* value = graph().add_value({.name = name, .type = type(), .is_variable = is_variable});
      if (!is_variable) graph().add_input(value);
      bind(name, value);
    } else {
      assignment();
    }
  }

  void assignment() {
    std::vector<std::string> names = {in_.name()};
    std::vector<TensorType> declared;
    if (in_.at("(")) {
      call(names[0], {});
      return;
    }
    if (in_.accept(":")) declared.push_back(type());
    while (in_.accept(",")) {
      names.push_back(in_.name());
      in_.expect(":");
      declared.push_back(type());
    }
    in_.expect("=");
    if (declared.empty()) return bind(names[0], expression());
    require(declared.size() == names.size(), "each of several results needs a type");
    Node* node = call(in_.name(), declared);
    for (size_t i = 0; i < names.size(); ++i) {
      require(node->output(i)->dtype() == declared[i].dtype, "'", names[i], "' is ",
              node->output(i)->dtype());
      node->output(i)->type.shape = unify(node->output(i)->shape(), declared[i].shape);
      bind(names[i], node->output(i));
    }
  }

  void bind(const std::string& name, Value* value) {
    require(values_.emplace(name, value).second, "'", name, "' is defined twice");
    value->name = name;
    graph().fresh_name(name);  // Reserves it.
  }

  Value* expression() {
    if (in_.accept("random")) return Builder(graph()).constant(random_constant());
    if (in_.kind() == Lexer::Kind::kWord && dtype_from_name(in_.text())) {
      return Builder(graph()).constant(literal());
    }
    const std::string name = in_.name();
    if (in_.at("(")) {
      const Node* node = call(name, {});
      require(!node->outputs().empty(), name, " gives no value here");
      return node->output();
    }
    require(values_.contains(name), "'", name, "' is not defined");
    return values_[name];
  }

  Node* call(const std::string& name, std::vector<TensorType> declared) {
    const auto def = std::ranges::find(operators_, name, &OpDef::name);
    require(def != operators_.end(), "there is no operator ", name);
    std::vector<Value*> inputs;
    in_.expect("(");
    list(")", [&] { inputs.push_back(in_.accept("_") ? nullptr : expression()); });

    const Attributes known = (*def)->create({}).attributes();
    Attributes attributes;
    if (in_.accept("{")) list("}", [&] { attributes.push_back(attribute(known)); });
    return Builder(graph()).add_node((*def)->create(attributes), inputs, std::move(declared));
  }

  Attribute attribute(const Attributes& known) {
    const std::string name = in_.name();
    require(std::ranges::count(known, name, &Attribute::name) == 1, "there is no attribute ", name);
    in_.expect(":");
    if (in_.kind() == Lexer::Kind::kNumber) {
      if (in_.text().find_first_of(".ein") == std::string::npos) return {name, in_.integer()};
      return {name, static_cast<float>(in_.number())};
    }
    if (!in_.at("[")) return {name, in_.name()};
    const std::vector<double> all = numbers();
    if (std::ranges::all_of(all,
                            [](double x) { return x == std::trunc(x) && std::abs(x) < 0x1p63; })) {
      return {name, std::vector<int64_t>(all.begin(), all.end())};
    }
    return {name, std::vector<float>(all.begin(), all.end())};
  }

  /// One number, or several in brackets.
  std::vector<double> numbers() {
    if (!in_.accept("[")) return {in_.number()};
    std::vector<double> all;
    list("]", [&] { all.push_back(in_.number()); });
    return all;
  }

  TensorType type() {
    const std::string name = in_.name();
    const std::optional<DType> dtype = dtype_from_name(name);
    require(dtype.has_value(), "there is no element type ", name);
    TensorType type{*dtype, in_.accept("[") ? shape() : Shape::unranked()};
    if (in_.accept("q")) type.quantization = quantization();
    verify(type);
    return type;
  }

  Shape shape() {
    Shape shape;
    list("]", [&] {
      if (in_.accept("*")) {
        shape = Shape::unranked();
      } else if (in_.kind() == Lexer::Kind::kNumber) {
        require(!in_.text().starts_with('-'), "a size cannot be ", in_.text());
        shape.push_back(in_.integer());
      } else {
        shape.push_back(in_.accept("?") ? Dim::unknown() : Dim::symbol(in_.name()));
      }
    });
    return shape;
  }

  Quantization quantization() {
    in_.expect("(");
    const std::vector<double> scales = numbers();
    in_.expect(",");
    std::vector<int64_t> zero_points;
    for (const double number : numbers()) zero_points.push_back(truncate_to<int64_t>(number));
    const int axis = in_.accept(",") ? static_cast<int>(in_.integer()) : 0;
    in_.expect(")");
    return {{scales.begin(), scales.end()}, zero_points, axis};
  }

  TensorType static_type() {
    TensorType result = type();
    require(result.shape.is_static(), "a constant cannot have shape ", result.shape);
    return result;
  }

  Tensor random_constant() {
    if (!in_.accept("(")) return random_tensor(static_type(), random_);
    const double low = in_.number();
    in_.expect(",");
    const double high = in_.number();
    in_.expect(")");
    constexpr double kWidest = 0x1p53;
    require(-kWidest <= low && low <= high && high <= kWidest, "random(", low, ", ", high,
            ") is no range within 2^53");
    return random_tensor(static_type(), random_, low, high);
  }

  Tensor string_literal(const TensorType& type) {
    std::vector<std::string> all;
    list("}", [&] { all.push_back(in_.name()); });
    require(std::ssize(all) == type.elements(), type, " cannot hold ", all.size(), " strings");
    const std::vector<std::string_view> views(all.begin(), all.end());
    return Tensor::of_strings(type.shape.dims(), views);
  }

  Tensor literal() {
    const TensorType type = static_type();
    in_.expect("{");
    if (type.dtype == DType::kString) return string_literal(type);
    std::vector<double> all;
    list("}", [&] { all.push_back(in_.number()); });
    require(std::ssize(all) == type.elements(), type, " cannot hold ", all.size(), " numbers");
    Buffer buffer(type.bytes());
    for (size_t i = 0; i < all.size(); ++i) set_number({type, buffer.as<std::byte>()}, i, all[i]);
    return {type, std::move(buffer).freeze()};
  }

  Lexer in_;
  std::span<const OpDef* const> operators_;
  Model model_;
  std::map<std::string, Value*> values_;
  Random random_{1};
};

}  // namespace

Model parse_model(std::string_view text, std::span<const OpDef* const> operators) {
  return Parser(text, operators).parse();
}

}  // namespace oned
