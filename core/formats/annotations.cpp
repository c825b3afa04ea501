#include "core/formats/annotations.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/lines.h"
#include "core/base/read_json.h"

namespace oned {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
/// A model's metadata then fits into a gRPC client's default limit for a message.
constexpr size_t kMaxLabelsBytes = 1 << 20;
/// Room for the largest labels file, quoted and indented.
constexpr size_t kMaxAnnotationsBytes = 8 << 20;

void require_at_most(size_t limit, std::string_view text) {
  require(text.size() <= limit, "it has ", text.size(), " bytes, and the limit is ", limit);
}

bool is_utf8_text(std::string_view line) {
  try {
    return !Json(line).dump().empty() && line.find('\0') == std::string_view::npos;
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

Annotations parse_annotations(std::string_view text) {
  require_at_most(kMaxAnnotationsBytes, text);
  return read_json<nlohmann::json>(text, "it is damaged: ", [](const nlohmann::json& root) {
    const int64_t version = json_integer(root.at("version"));
    require(version == kVersion, "it has version ", version, ", and this program reads ", kVersion);
    Annotations annotations;
    if (root.contains("labels")) root["labels"].get_to(annotations.labels);
    if (root.contains("preprocessing")) root["preprocessing"].get_to(annotations.preprocessing);
    return annotations;
  });
}

std::string annotations_text(const Annotations& annotations) {
  const Json root = {{"version", kVersion},
                     {"preprocessing", annotations.preprocessing},
                     {"labels", annotations.labels}};
  return root.dump(2) + '\n';
}

std::vector<std::string> parse_labels(std::string_view text) {
  require_at_most(kMaxLabelsBytes, text);
  text = without_byte_order_mark(text);
  std::vector<std::string> labels;
  while (!text.empty()) {
    labels.emplace_back(trim(take_line(text)));
    require(is_utf8_text(labels.back()), "line ", labels.size(),
            " is not UTF-8 text; save the file as UTF-8");
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  require(!labels.empty(), "it has no labels");
  // To keep it or to drop it could shift all later labels.
  const auto empty = std::ranges::find(labels, "");
  require(empty == labels.end(), "line ", empty - labels.begin() + 1,
          " is empty; remove it, or write a label such as ??? if it stands for a class");
  return labels;
}

}  // namespace oned
