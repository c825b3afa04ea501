#include "server/json_messages.h"

#include <google/protobuf/util/json_util.h>

#include "core/base/error.h"
#include "core/base/read_json.h"

namespace oned {
namespace {

namespace pb = google::protobuf;

/// `index` is -1 for a field that does not repeat.
Json value_of(const pb::Message& message, const pb::FieldDescriptor* field, int index) {
  const pb::Reflection& in = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) -> decltype(auto) {
    return index < 0 ? (in.*single)(message, field) : (in.*repeated)(message, field, index);
  };
  using R = pb::Reflection;
  using enum pb::FieldDescriptor::CppType;
  // clang-format off
  switch (field->cpp_type()) {
    case CPPTYPE_BOOL: return get(&R::GetBool, &R::GetRepeatedBool);
    case CPPTYPE_INT32: return get(&R::GetInt32, &R::GetRepeatedInt32);
    case CPPTYPE_INT64: return get(&R::GetInt64, &R::GetRepeatedInt64);
    case CPPTYPE_UINT32: return get(&R::GetUInt32, &R::GetRepeatedUInt32);
    case CPPTYPE_UINT64: return get(&R::GetUInt64, &R::GetRepeatedUInt64);
    case CPPTYPE_FLOAT: return get(&R::GetFloat, &R::GetRepeatedFloat);
    case CPPTYPE_DOUBLE: return get(&R::GetDouble, &R::GetRepeatedDouble);
    case CPPTYPE_STRING: return get(&R::GetString, &R::GetRepeatedString);
    case CPPTYPE_ENUM: return get(&R::GetEnum, &R::GetRepeatedEnum)->name();
    default: return to_json(index < 0 ? in.GetMessage(message, field)
                                      : in.GetRepeatedMessage(message, field, index));
  }
  // clang-format on
}

}  // namespace

Json parse_json(std::string_view text) {
  return read_json<Json>(
      text, "the body is not JSON: ", [](Json root) { return root; }, kMaxOrderedKeys);
}

std::string compact_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json to_json(const pb::Message& message) {
  Json object = Json::object();
  const pb::Reflection& in = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const pb::FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (!field->is_repeated()) {
      if (field->has_presence() && !in.HasField(message, field)) continue;
      object[field->name()] = value_of(message, field, -1);
      continue;
    }
    Json& all = object[field->name()] = field->is_map() ? Json::object() : Json::array();
    for (int index = 0; index < in.FieldSize(message, field); ++index) {
      Json item = value_of(message, field, index);
      if (field->is_map()) {
        all[item["key"].get<std::string>()] = std::move(item["value"]);
      } else {
        all.push_back(std::move(item));
      }
    }
  }
  return object;
}

void from_json(const Json& object, pb::Message& message) {
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status = pb::util::JsonStringToMessage(compact_text(object), &message, options);
  require(status.ok(), status.message());
}

}  // namespace oned
