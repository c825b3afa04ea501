#include "core/formats/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include <cstring>

namespace oned {
namespace {

void read_words(const Bytes& options, Attributes& attributes) {
  require(options.size() >= attributes.size() * sizeof(int32_t), "its options are truncated");
  for (size_t i = 0; i < attributes.size(); ++i) {
    int32_t word = 0;
    std::memcpy(&word, options.data() + i * sizeof word, sizeof word);
    attributes[i].value = int64_t{word};
  }
}

/// Reads an entry as the kind of value that the field has: writers store 10.0 as an integer too.
struct EntryReader {
  flexbuffers::Reference entry;

  void operator()(int64_t& value) const { value = entry.AsInt64(); }
  void operator()(float& value) const { value = entry.AsFloat(); }
  void operator()(std::string& value) const { value = entry.AsString().str(); }
  template <class T>
  void operator()(std::vector<T>& values) const {
    const auto read_all = [&](const auto& vector) {
      values.resize(vector.size());
      for (size_t i = 0; i < values.size(); ++i) EntryReader{vector[i]}(values[i]);
    };
    entry.IsTypedVector() ? read_all(entry.AsTypedVector()) : read_all(entry.AsVector());
  }
};

void read_map(const Bytes& options, Attributes& attributes) {
  if (options.empty() || attributes.empty()) return;
  const Bytes aligned = Bytes::copy_of(options.span());
  const uint8_t* data = aligned.as<uint8_t>().data();
  std::vector<uint8_t> visited;
  require(flexbuffers::VerifyBuffer(data, aligned.size(), &visited) &&
              flexbuffers::GetRoot(data, aligned.size()).IsMap(),
          "its options are not a FlexBuffers map");
  const flexbuffers::Map map = flexbuffers::GetRoot(data, aligned.size()).AsMap();
  for (Attribute& attribute : attributes) {
    const flexbuffers::Reference entry = map[attribute.name];
    if (!entry.IsNull()) std::visit(EntryReader{entry}, attribute.value);
  }
}

}  // namespace

Operator read_custom_operator(const OpDef& def, const Bytes& options) {
  Attributes attributes = def.create({}).attributes();
  (def.custom == Custom::kWords ? read_words : read_map)(options, attributes);
  return def.create(attributes);
}

Bytes write_custom_options(const Operator& op) {
  const Attributes attributes = op.attributes();
  if (op.def().custom == Custom::kWords) {
    std::vector<int32_t> words;
    for (const Attribute& attribute : attributes) {
      words.push_back(static_cast<int32_t>(std::get<int64_t>(attribute.value)));
    }
    return Bytes::of(words);
  }
  flexbuffers::Builder builder;
  builder.Map([&] {
    for (const Attribute& attribute : attributes) {
      std::visit([&](const auto& value) { builder.Add(attribute.name.c_str(), value); },
                 attribute.value);
    }
  });
  builder.Finish();
  return Bytes::of(builder.GetBuffer());
}

}  // namespace oned
