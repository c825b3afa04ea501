#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// What an app must know of a model, and its file does not say.
struct Annotations {
  /// The names of the classes, from class 0 on, in UTF-8.
  std::vector<std::string> labels;
  /// The values of the image options, by name, such as "image_mean".
  std::map<std::string, std::string> preprocessing;

  bool empty() const { return labels.empty() && preprocessing.empty(); }
};

/// A package's metadata/annotations.json. Messages do not name the file.
Annotations parse_annotations(std::string_view text);
std::string annotations_text(const Annotations& annotations);

/// Reads a text file with a label on each line. Messages do not name it.
std::vector<std::string> parse_labels(std::string_view text);

}  // namespace oned
