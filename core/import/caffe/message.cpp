#include "core/import/caffe/message.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "core/base/error.h"
#include "core/base/lines.h"
#include "core/outline/protobuf_file.h"
#include "proto/models/caffe.pb.h"
#include "proto/models/caffe2.pb.h"

namespace oned::caffe {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

struct Remarks : pb::io::ErrorCollector {
  void AddError(int line, int /*column*/, const std::string& text) override {
    if (error.empty()) error = concat("line ", line + 1, ": ", text);
  }
  void AddWarning(int line, int /*column*/, const std::string& text) override {
    // The parser only warns of unknown fields, whose name it quotes last.
    const std::string before = text.substr(0, text.rfind('"'));
    unknown.push_back({before.substr(before.rfind('"') + 1), line + 1});
  }

  std::string error;
  std::vector<Message::Unknown> unknown;
};

std::vector<Message::Unknown> parse_text(std::string_view text, pb::Message& message) {
  text = without_byte_order_mark(text);
  // Only LF ends the parser's comments.
  std::string lines;
  while (!text.empty()) lines.append(take_line(text)) += '\n';
  Remarks remarks;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&remarks);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(32);
  const bool is_parsed = parser.ParseFromString(lines, &message);
  require(is_parsed && remarks.error.empty(), remarks.error);
  return remarks.unknown;
}

const Field* field_of(const pb::Message& message, const std::string& name) {
  const Field* field = message.GetDescriptor()->FindFieldByName(name);
  assert(field != nullptr);
  return field;
}

int count_of(const pb::Message& message, const Field* field) {
  const pb::Reflection& access = *message.GetReflection();
  return field->is_repeated() ? access.FieldSize(message, field) : access.HasField(message, field);
}

int64_t integer_of(const pb::Message& message, const Field* field, int index) {
  const pb::Reflection& access = *message.GetReflection();
  const bool is_list = field->is_repeated();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return access.GetBool(message, field);
    case Field::CPPTYPE_INT32:
      return is_list ? access.GetRepeatedInt32(message, field, index)
                     : access.GetInt32(message, field);
    case Field::CPPTYPE_UINT32:
      return is_list ? access.GetRepeatedUInt32(message, field, index)
                     : access.GetUInt32(message, field);
    default:
      return is_list ? access.GetRepeatedInt64(message, field, index)
                     : access.GetInt64(message, field);
  }
}

/// `element(field, index)` for each element.
template <class T, class Element>
std::vector<T> list_of(const pb::Message& message, const std::string& name,
                       const Element& element) {
  const Field* field = field_of(message, name);
  const int count = count_of(message, field);
  std::vector<T> list;
  list.reserve(count);
  for (int i = 0; i < count; ++i) list.push_back(element(field, i));
  return list;
}

}  // namespace

bool Message::is_text(const Bytes& file) {
  constexpr size_t kSampled = 4096;
  return std::ranges::none_of(file.text().substr(0, kSampled),
                              [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); });
}

Message Message::parse(const Bytes& file, Schema schema, std::vector<Unknown>* unknown) {
  require(!file.empty(), "the file is empty");
  require_protobuf_size(file);
  require(!file.text().starts_with("\xFF\xFE") && !file.text().starts_with("\xFE\xFF"),
          "it is UTF-16 text; save it as UTF-8");
  std::shared_ptr<pb::Message> message;
  if (schema == Schema::kCaffeNet) message = std::make_shared<wire::Net>();
  if (schema == Schema::kCaffeWeights) message = std::make_shared<wire::Weights>();
  if (schema == Schema::kCaffe2Net) message = std::make_shared<caffe2::wire::Net>();
  const pb::LogSilencer silencer;  // Of names that are not UTF-8.
  if (is_text(file)) {
    std::vector<Unknown> skipped = parse_text(file.text(), *message);
    if (unknown != nullptr) *unknown = std::move(skipped);
  } else {
    static_assert(int{wire::Net::kLayersFieldNumber} == caffe2::wire::Net::kOpFieldNumber);
    for (const int field : {wire::Net::kLayerFieldNumber, wire::Net::kLayersFieldNumber})
      require_few_operators(file, {field});
    require(parse_protobuf(file, *message), "it is truncated, or not a ",
            schema == Schema::kCaffe2Net ? "Caffe2" : "Caffe", " file");
  }
  return Message(message);
}

bool Message::has(const std::string& field) const {
  const Field* found = message_->GetDescriptor()->FindFieldByName(field);
  return found != nullptr && count_of(*message_, found) > 0;
}

Message Message::operator[](const std::string& field) const {
  return Message(
      {message_, &message_->GetReflection()->GetMessage(*message_, field_of(*message_, field))});
}

int64_t Message::integer(const std::string& field) const {
  return integer_of(*message_, field_of(*message_, field), 0);
}

float Message::real(const std::string& field) const {
  return message_->GetReflection()->GetFloat(*message_, field_of(*message_, field));
}

std::string Message::text(const std::string& field) const {
  const pb::Reflection& access = *message_->GetReflection();
  const Field* found = field_of(*message_, field);
  return found->enum_type() ? access.GetEnum(*message_, found)->name()
                            : access.GetString(*message_, found);
}

std::vector<Message> Message::messages(const std::string& field) const {
  return list_of<Message>(*message_, field, [&](const Field* found, int i) {
    return Message({message_, &message_->GetReflection()->GetRepeatedMessage(*message_, found, i)});
  });
}

std::vector<int64_t> Message::integers(const std::string& field) const {
  return list_of<int64_t>(
      *message_, field, [&](const Field* found, int i) { return integer_of(*message_, found, i); });
}

std::vector<float> Message::reals(const std::string& field) const {
  const pb::Reflection& access = *message_->GetReflection();
  return list_of<float>(*message_, field, [&](const Field* found, int i) {
    if (found->cpp_type() == Field::CPPTYPE_DOUBLE)
      return static_cast<float>(access.GetRepeatedDouble(*message_, found, i));
    return found->is_repeated() ? access.GetRepeatedFloat(*message_, found, i) : real(field);
  });
}

std::vector<std::string> Message::texts(const std::string& field) const {
  return list_of<std::string>(*message_, field, [&](const Field* found, int i) {
    return message_->GetReflection()->GetRepeatedString(*message_, found, i);
  });
}

Bytes Message::floats() const {
  const auto* blob = dynamic_cast<const wire::Blob*>(message_.get());
  const auto* argument = dynamic_cast<const caffe2::wire::Argument*>(message_.get());
  assert(blob || argument);
  const pb::RepeatedField<float>& floats = blob ? blob->data() : argument->floats();
  return {message_, std::as_bytes(std::span(floats.data(), floats.size()))};
}

}  // namespace oned::caffe
