#include "core/import/keras/item.h"

#include <nlohmann/json.hpp>

namespace oned::keras {
namespace {

constexpr size_t kMaxJsonBytes = 64 << 20;
constexpr int kMaxDepth = 200;

/// Python writes these words for numbers that JSON lacks. As dicts, they pass the parser.
constexpr std::pair<std::string_view, double> kWords[] = {
    {"-Infinity", -INFINITY}, {"Infinity", INFINITY}, {"NaN", NAN}};

std::string without_words(std::string_view text) {
  std::string strict;
  for (bool is_in_string = false; !text.empty();) {
    const auto* word = std::ranges::find_if(
        kWords, [&](const auto& entry) { return !is_in_string && text.starts_with(entry.first); });
    const bool is_word = word != std::end(kWords);
    const std::string_view next = text.substr(0, is_word           ? word->first.size()
                                                 : text[0] == '\\' ? 2
                                                                   : 1);
    is_in_string ^= next == "\"";
    if (is_word) strict += concat("{\"__number__\":", word - kWords, "}");
    if (!is_word) strict += next;
    text.remove_prefix(next.size());
  }
  return strict;
}

/// What a dict stands for.
Item unwrapped(Item dict) {
  if (const Item& word = dict["__number__"])
    return {.kind = Item::kReal,
            .number = kWords[std::clamp<int64_t>(word.integer(), 0, 2)].second,
            .key = dict.key};
  const std::string& type = dict["class_name"].text;
  Item inner;
  if (type == "__tuple__" || type == "TensorShape" || type == "__numpy__" || type == "__tensor__") {
    inner = dict["items"] ? dict["items"] : dict["config"]["value"];
  } else if (dict["type"].text == "ndarray") {
    inner = dict["value"];
  } else if (type == "__slice__") {
    inner = dict["config"];
  } else if (type == "__keras_tensor__") {
    const Item& history = dict["config"]["keras_history"];
    inner = {.kind = Item::kReference,
             .text = history.at(0).word(),
             .items = {history.at(1), history.at(2)}};
  } else {
    return dict;
  }
  inner.key = dict.key;
  return inner;
}

Item item_of(const nlohmann::json& json, const std::string& key, int depth) {
  require(depth <= kMaxDepth, "its architecture is nested past the limit of ", kMaxDepth);
  Item item{.key = key};
  if (json.is_boolean()) {
    item.kind = Item::kBool;
    item.number = json.get<bool>();
  } else if (json.is_number()) {
    item.kind = json.is_number_float() ? Item::kReal : Item::kInteger;
    item.number = json.get<double>();
  } else if (json.is_string()) {
    item.kind = Item::kText;
    item.text = json.get_ref<const std::string&>();
  } else if (json.is_structured()) {
    item.kind = json.is_array() ? Item::kList : Item::kDict;
    for (auto entry = json.begin(); entry != json.end(); ++entry)
      item.items.push_back(item_of(*entry, json.is_array() ? key : entry.key(), depth + 1));
  }
  return item.kind == Item::kDict ? unwrapped(std::move(item)) : item;
}

}  // namespace

const Item* Item::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Item::key);
  return kind == kDict && found != items.end() ? &*found : nullptr;
}

const Item& Item::operator[](std::string_view name) const {
  static const Item kAbsent;
  const Item* found = find(name);
  return found != nullptr ? *found : kAbsent;
}

const Item& Item::at(size_t index) const {
  if (kind != kList || index >= items.size()) refuse();
  return items[index];
}

void Item::set(const std::string& name, Item item) {
  kind = kDict;
  std::erase_if(items, [&](const Item& old) { return old.key == name; });
  item.key = name;
  items.push_back(std::move(item));
}

bool Item::flag(bool otherwise) const { return *this ? real() != 0 : otherwise; }

int64_t Item::integer() const {
  if (real() != std::trunc(real())) refuse();
  return static_cast<int64_t>(std::clamp<double>(number, -INT32_MAX, INT32_MAX));
}

double Item::real() const {
  if (!is_number()) refuse();
  return number;
}

std::string Item::word(std::string_view otherwise) const {
  if (*this && kind != kText) refuse();
  return *this ? text : std::string(otherwise);
}

Dims Item::integers() const {
  if (kind != kList) return {integer()};
  Dims all;
  for (const Item& item : items) all.push_back(item.integer());
  return all;
}

Dims Item::integers(int count, int64_t otherwise) const {
  if (kind != kList) return Dims::filled(count, integer(otherwise));
  if (std::ssize(items) != count) refuse();
  return integers();
}

Shape Item::shape() const {
  if (!*this) return Shape::unranked();
  if (kind != kList) refuse();
  Shape sizes;
  for (const Item& size : items)
    sizes.push_back(size.integer(-1) < 0 ? Dim::unknown() : size.integer());
  return sizes;
}

std::vector<const Item*> Item::leaves() const {
  if (kind != kList && kind != kDict) return {this};
  std::vector<const Item*> all;
  for (const Item& item : items) {
    for (const Item* leaf : item.leaves()) all.push_back(leaf);
  }
  return all;
}

void Item::refuse() const {
  const std::string what = key.empty() ? "a value" : "attribute " + key;
  require(kind != kNone, what, " is missing");
  fail(what, " = ", *this, " is not supported");
}

std::ostream& operator<<(std::ostream& out, const Item& item) {
  constexpr size_t kShown = 6;
  switch (item.kind) {
    case Item::kNone:
      return out << "None";
    case Item::kBool:
      return out << (item.number != 0 ? "True" : "False");
    case Item::kText:
      return out << '\'' << item.text.substr(0, 40) << '\'';
    case Item::kList:
      return out << '[' << join(std::span(item.items).first(std::min(item.items.size(), kShown)))
                 << (item.items.size() > kShown ? ", ...]" : "]");
    case Item::kDict:
      return out << (item["class_name"] ? item["class_name"].text : "a dict");
    default:
      return item.is_number() ? out << item.number : out << "a tensor";
  }
}

Item parse_json(std::string_view text) {
  require(text.size() <= kMaxJsonBytes, "its architecture has ", text.size(),
          " bytes, past the limit of ", kMaxJsonBytes);
  const auto json = nlohmann::json::parse(without_words(text), nullptr, false);
  require(!json.is_discarded(), "its architecture is not valid JSON");
  return item_of(json, "", 0);
}

}  // namespace oned::keras
