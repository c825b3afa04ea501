#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// How the parts of a partitioned model connect: by their tensors' names. ONE keeps the same facts
/// in a `.conn.json` and a `.conn.ini` file, beside the parts.
struct Connections {
  struct Member {
    /// A bare name.
    std::string file;
    /// In the file's order.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };
  Member source;
  std::vector<Member> parts;

  /// Whether the name is that of either file.
  static bool are_in(std::string_view file_name);
  /// In the form that `name` tells. Messages start with it.
  static Connections read(std::string_view text, const std::string& name);
  std::string json() const;
  std::string ini() const;
};

}  // namespace oned
