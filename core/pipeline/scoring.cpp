#include "core/pipeline/scoring.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/lines.h"
#include "core/base/read_json.h"
#include "core/evaluate/accuracy.h"
#include "core/evaluate/detection_precision.h"
#include "core/formats/npy.h"
#include "core/options/numbers.h"
#include "core/options/spelling.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

void refuse(const Options& options, std::initializer_list<std::string_view> names,
            std::string_view why) {
  for (const std::string_view name : names) {
    if (options.has(name)) fail_as(ErrorKind::kUsage, "--", name, ' ', why);
  }
}

/// Those that --scored_outputs names, or else the first `most`.
std::vector<size_t> scored_outputs(const Options& options, const EntryPoint& entry, size_t most) {
  const std::span<Value* const> outputs = entry.graph->outputs();
  std::vector<size_t> places;
  if (!options.has("scored_outputs")) {
    while (places.size() < std::min(most, outputs.size())) places.push_back(places.size());
    return places;
  }
  for (const std::string& word : comma_list(options.text("scored_outputs"))) {
    std::optional<size_t> place = entry.find_output(word);
    for (size_t i = 0; !place && i < outputs.size(); ++i) {
      if (word == std::to_string(i)) place = i;
    }
    require(place.has_value(), "--scored_outputs: the model has no output '", word, "'; it has ",
            describe(outputs));
    places.push_back(*place);
  }
  return places;
}

std::vector<int64_t> classes_in_text(std::string_view text) {
  require(text.find('\0') == std::string_view::npos,
          "labels must be a .npy or .npz file, or UTF-8 text");
  std::vector<int64_t> classes;
  for (int number = 1; !text.empty(); ++number) {
    std::istringstream words{std::string(take_line(text))};
    for (std::string word; words >> word;) {
      const std::optional label = parse_number<int64_t>(word);
      require(label.has_value(), "line ", number, ": '", word.substr(0, 40),
              "' is not the number of a class");
      classes.push_back(*label);
    }
  }
  return classes;
}

std::vector<int64_t> classes_in_array(const Bytes& file) {
  const auto in_archive = [&] {
    const NpzFile archive(file);
    const std::vector<std::string> keys = archive.keys();
    require(keys.size() == 1 || std::ranges::count(keys, "labels") > 0, "it has no array 'labels'");
    return archive.read(keys.size() == 1 ? keys[0] : "labels");
  };
  const Tensor array = is_zip(file) ? in_archive() : read_npy(file);
  require(is_integer(array.type.dtype), "it holds ", array.type.dtype,
          ", but classes are integers");
  return to_int64(array.view());
}

std::vector<LabelledImage> coco_images(const nlohmann::json& file, bool is_normalized) {
  std::vector<LabelledImage> images;
  std::map<int64_t, size_t> places;
  for (const auto& entry : file.at("images")) {
    LabelledImage& image = images.emplace_back(LabelledImage{json_integer(entry.at("id"))});
    require(places.emplace(image.id, places.size()).second, "image ", image.id, " is listed twice");
    if (!is_normalized) continue;
    image.x_scale = entry.at("width");
    image.y_scale = entry.at("height");
  }
  std::set<int64_t> categories;
  for (const auto& entry : file.at("categories")) categories.insert(json_integer(entry.at("id")));
  for (const auto& entry : file.at("annotations")) {
    // Like pycocotools, so that a subset needs only a shorter list of images or categories.
    const auto place = places.find(json_integer(entry.at("image_id")));
    const int64_t category = json_integer(entry.at("category_id"));
    if (place == places.end() || !categories.contains(category)) continue;
    const auto& numbers = entry.at("bbox");
    const PixelBox box{numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3)};
    const nlohmann::json crowd = entry.value("iscrowd", nlohmann::json(0));
    images[place->second].objects.push_back(
        {category, box, entry.value("area", box.width * box.height), crowd == 1 || crowd == true});
  }
  return images;
}

std::unique_ptr<Scorer> accuracy_scorer(const Options& options, const EntryPoint& entry,
                                        std::vector<int64_t> classes, int64_t samples) {
  refuse(options, {"box_format", "box_units"}, "is for detections, whose --labels are COCO's JSON");
  const std::vector<size_t> outputs = scored_outputs(options, entry, SIZE_MAX);
  require(outputs.size() == 1,
          "name the one output that has the classes' scores with --scored_outputs; the model has ",
          describe(entry.graph->outputs()));
  const int64_t per_sample = std::ssize(classes) / samples;
  require(per_sample > 0 && per_sample * samples == std::ssize(classes), "there are ",
          classes.size(), " labels for ", samples, " samples");
  return make_accuracy_scorer({std::move(classes), per_sample, outputs[0],
                               integer_or(options, "class_offset", 0),
                               integer_or(options, "top_k", 1)});
}

std::unique_ptr<Scorer> detection_scorer(const Options& options, const EntryPoint& entry,
                                         std::string_view text, int64_t samples) {
  refuse(options, {"top_k"}, "is for classes, but --labels has detections");
  const auto is = [&](std::string_view name, std::string_view word) {
    return options.has(name) && options.text(name) == word;
  };
  DetectionLabels labels;
  labels.images = read_json<nlohmann::json>(
      text, "it is not COCO's JSON of images, annotations and categories: ",
      [&](const nlohmann::json& root) { return coco_images(root, !is("box_units", "pixels")); });
  require(std::ssize(labels.images) == samples, "there are ", labels.images.size(), " images for ",
          samples, " samples");
  const std::vector<size_t> outputs = scored_outputs(options, entry, 4);
  require(outputs.size() == 3 || outputs.size() == 4,
          "detections need the outputs BOXES,CLASSES,SCORES and perhaps COUNT; the model has ",
          describe(entry.graph->outputs()));
  labels.boxes = outputs[0];
  labels.classes = outputs[1];
  labels.scores = outputs[2];
  if (outputs.size() == 4) labels.count = outputs[3];
  if (is("box_format", "xyxy")) labels.box_format = BoxFormat::kXyxy;
  if (is("box_format", "xywh")) labels.box_format = BoxFormat::kXywh;
  labels.class_offset = integer_or(options, "class_offset", 0);
  return make_detection_scorer(std::move(labels));
}

}  // namespace

std::unique_ptr<Scorer> open_scorer(const Step& step, const EntryPoint& entry,
                                    int64_t sample_count) {
  if (input_files(step, "labels").empty()) {
    refuse(step.options, {"top_k", "scored_outputs", "box_format", "box_units", "class_offset"},
           "needs --labels");
    return nullptr;
  }
  const InputFile& file = input_file(step, "labels");
  const Bytes bytes = map_input(file);
  std::string_view text = bytes.text();
  text = without_byte_order_mark(text);
  return with_context(file.name, [&] {
    const size_t start = text.find_first_not_of(" \t\r\n");
    if (start < text.size() && text[start] == '{')
      return detection_scorer(step.options, entry, text, sample_count);
    const bool is_array = is_zip(bytes) || text.starts_with("\x93NUMPY");
    return accuracy_scorer(step.options, entry,
                           is_array ? classes_in_array(bytes) : classes_in_text(text),
                           sample_count);
  });
}

}  // namespace oned
