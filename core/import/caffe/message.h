#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace google::protobuf {
class Message;
}

namespace oned::caffe {

/// A protobuf message, read by the names of its fields, so that only one source file needs
/// protobuf. An absent field has the schema's default. A single value is also a list of one, or an
/// empty list if it is absent.
class Message {
 public:
  enum class Schema { kCaffeNet, kCaffeWeights, kCaffe2Net };

  /// A field of a text file that the schema lacks.
  struct Unknown {
    std::string name;
    int line;
  };

  /// Reads the binary or the text form.
  static Message parse(const Bytes& file, Schema schema, std::vector<Unknown>* unknown = nullptr);
  static bool is_text(const Bytes& file);

  /// False too if the schema lacks the field.
  bool has(const std::string& field) const;

  Message operator[](const std::string& field) const;
  int64_t integer(const std::string& field) const;
  bool flag(const std::string& field) const { return integer(field) != 0; }
  float real(const std::string& field) const;
  /// An enumerator is its name.
  std::string text(const std::string& field) const;

  std::vector<Message> messages(const std::string& field) const;
  std::vector<int64_t> integers(const std::string& field) const;
  std::vector<float> reals(const std::string& field) const;
  std::vector<std::string> texts(const std::string& field) const;
  /// The floats of a blob or of an argument, where they lie.
  Bytes floats() const;

 private:
  explicit Message(std::shared_ptr<const google::protobuf::Message> message)
      : message_(std::move(message)) {}

  std::shared_ptr<const google::protobuf::Message> message_;
};

}  // namespace oned::caffe
