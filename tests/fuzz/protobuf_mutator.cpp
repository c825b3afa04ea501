// Works on the wire format, and so needs no schema.

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <bit>

#include "core/base/text.h"
#include "tests/fuzz/mutators.h"

namespace oned::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

bool is_text(const std::string& bytes) {
  return std::ranges::all_of(bytes, [](char c) { return c >= ' '; });
}

/// Larger fields have more to change in them, but a changed name seldom gets far.
int pick_field(const UnknownFieldSet& fields, Dice& dice) {
  const auto size_of = [&](int index) {
    const UnknownField& field = fields.field(index);
    if (field.type() != UnknownField::TYPE_LENGTH_DELIMITED) return size_t{1};
    return is_text(field.length_delimited()) ? 0 : field.length_delimited().size();
  };
  int best = dice.below(fields.field_count());
  for (size_t more = dice.below(fields.field_count() <= 5 ? 6 : 2); more > 0; --more) {
    const int other = dice.below(fields.field_count());
    if (size_of(other) > size_of(best)) best = other;
  }
  return best;
}

void mutate_payload(UnknownFieldSet& fields, int index, const std::string& place, Dice& dice) {
  static Pool pool;
  const int number = fields.field(index).number();
  std::string& payload = *fields.mutable_field(index)->mutable_length_delimited();
  const std::string other = pool.trade(place, payload, dice);
  if (is_text(payload)) {
    if (dice.one_in(6)) return payload.empty() ? void() : mutate_text(payload, place, dice);
  } else if (!dice.one_in(std::ranges::count(place, '.') < 4 ? 30 : 6)) {
    if (dice.one_in(100) || !mutate_protobuf(payload, place, dice)) mutate_bytes(payload, dice);
    return;
  }
  (dice.one_in(3) ? *fields.AddLengthDelimited(number) : payload) = other;
}

}  // namespace

bool mutate_protobuf(std::string& bytes, const std::string& place, Dice& dice) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || fields.empty()) return false;
  const int index = pick_field(fields, dice);
  UnknownField& field = *fields.mutable_field(index);
  if (dice.one_in(40)) {
    dice.one_in(3) ? fields.DeleteByNumber(field.number()) : fields.DeleteSubrange(index, 1);
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    mutate_payload(fields, index, concat(place, '.', field.number()), dice);
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    const int64_t value = dice.integer(static_cast<int64_t>(field.varint()));
    dice.one_in(6) ? fields.AddVarint(field.number(), value) : field.set_varint(value);
  } else if (field.type() == UnknownField::TYPE_FIXED32) {
    field.set_fixed32(std::bit_cast<uint32_t>(static_cast<float>(dice.real())));
  }
  return fields.SerializeToString(&bytes);
}

}  // namespace oned::fuzz
