#include <nlohmann/json.hpp>

#include "tests/fuzz/mutators.h"

namespace oned::fuzz {
namespace {

using Json = nlohmann::ordered_json;

struct Place {
  Json* parent;
  Json* value;
  /// The nearest one, for an element of a list.
  std::string key;
};

void collect(Json& parent, const std::string& key, int depth, std::vector<Place>& places) {
  constexpr int kMaxDepth = 40;
  if (!parent.is_structured() || depth > kMaxDepth) return;
  for (auto item = parent.begin(); item != parent.end(); ++item) {
    const std::string own = parent.is_object() ? item.key() : key + "[]";
    places.push_back({&parent, &*item, own});
    collect(*item, own, depth + 1, places);
  }
}

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

bool mutate_json(std::string& text, Dice& dice) {
  static Pool pool;
  Json root = Json::parse(text, nullptr, false);
  std::vector<Place> places;
  collect(root, "", 0, places);
  if (places.empty()) return false;
  const auto& [parent, value, key] = dice.pick(places);
  const Json other = Json::parse(pool.trade(key, text_of(*value), dice));
  if (dice.one_in(10)) {
    auto item = parent->begin();
    while (&*item != value) ++item;
    parent->erase(item);
  } else if (dice.one_in(10)) {
    const Json strangers = {nullptr, true,          false,          "",      -1,
                            0.5,     Json::array(), Json::object(), {*value}};
    *value = dice.pick(strangers);
  } else if (parent->is_array() && dice.one_in(4)) {
    parent->push_back(other);
  } else if (value->is_object() && other.is_object() && dice.one_in(2)) {
    value->update(other);
  } else if (value->is_number() && !dice.one_in(5)) {
    *value = value->is_number_float() || dice.one_in(10) ? Json(dice.real())
                                                         : Json(dice.integer(*value));
  } else if (value->is_boolean()) {
    *value = !*value;
  } else if (value->is_string() && !value->get_ref<std::string&>().empty() && dice.one_in(4)) {
    std::string& content = value->get_ref<std::string&>();
    dice.one_in(2) ? mutate_bytes(content, dice) : mutate_text(content, key, dice);
  } else {
    *value = other;
  }
  text = text_of(root);
  return true;
}

}  // namespace oned::fuzz
