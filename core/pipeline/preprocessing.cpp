#include "core/pipeline/preprocessing.h"

#include <cmath>
#include <iomanip>

#include "core/base/error.h"
#include "core/base/lines.h"
#include "core/options/numbers.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

/// NaN if it is none.
double number_in(std::string_view text) { return parse_number<double>(trim(text)).value_or(NAN); }

/// One option's value.
struct Setting {
  const std::string& name;
  const std::string& text;

  void expect(bool condition, std::string_view form) const {
    if (!condition) fail_as(ErrorKind::kUsage, "--", name, " takes ", form, ", not '", text, "'");
  }

  /// Whether it is the second word.
  bool choose(std::string_view first, std::string_view second) const {
    expect(text == first || text == second, concat(first, " or ", second));
    return text == second;
  }

  int64_t side(std::string_view word) const {
    const double number = number_in(word);
    expect(1 <= number && number <= Image::kMaxSide && number == std::floor(number),
           concat("whole sizes from 1 to ", Image::kMaxSide));
    return static_cast<int64_t>(number);
  }

  std::vector<double> per_channel() const {
    constexpr std::string_view kForm =
        "a number such as 127.5 or 1/255, or one for each channel with commas";
    std::vector<double> numbers;
    for (const std::string& word : comma_list(text)) {
      const size_t slash = word.find('/');
      const double divisor = slash == std::string::npos ? 1 : number_in(word.substr(slash + 1));
      numbers.push_back(number_in(word.substr(0, slash)) / divisor);
      expect(std::isfinite(static_cast<float>(numbers.back())), kForm);
    }
    expect(numbers.size() == 1 || numbers.size() == 3 || numbers.size() == 4, kForm);
    return numbers;
  }
};

void read_resize(const Setting& setting, Preprocessing& into) {
  using enum Preprocessing::Resize;
  constexpr std::string_view kCropTo = "crop:";
  const std::string& text = setting.text;
  if (text.starts_with(kCropTo)) into.shorter_side = setting.side(text.substr(kCropTo.size()));
  into.resize = text == "crop" || into.shorter_side ? kCrop : text == "none" ? kNone : kStretch;
  setting.expect(into.resize != kStretch || text == "stretch",
                 "stretch, crop, crop:SHORTER_SIDE or none");
}

std::string decimal_list(const std::vector<double>& numbers) {
  std::vector<std::string> words;
  words.reserve(numbers.size());
  for (const double number : numbers) words.push_back(concat(std::setprecision(9), number));
  return join(words, ",");
}

}  // namespace

Preprocessing::Preprocessing(const Texts& texts) {
  for (const auto& [name, text] : texts) {
    const Setting setting = {name, text};
    if (name == "image_resize") {
      read_resize(setting, *this);
    } else if (name == "image_filter") {
      filter = setting.choose("bilinear", "area") ? ImageFilter::kArea : ImageFilter::kBilinear;
    } else if (name == "image_size") {
      const std::vector<std::string> words = comma_list(text);
      setting.expect(words.size() == 2, "HEIGHT,WIDTH");
      size = {setting.side(words[0]), setting.side(words[1])};
    } else if (name == "image_mean") {
      mean = setting.per_channel();
    } else if (name == "image_scale") {
      scale = setting.per_channel();
      setting.expect(std::ranges::count(scale, 0) == 0, "factors other than 0");
    } else if (name == "image_channels") {
      is_bgr = setting.choose("rgb", "bgr");
    } else if (name == "image_layout") {
      layout = setting.choose("nhwc", "nchw") ? Layout::kChannelsFirst : Layout::kChannelsLast;
    } else {
      fail_as(ErrorKind::kUsage, "there is no image option '", name, "'");
    }
  }
}

Preprocessing::Texts image_flags(const Options& options) {
  Preprocessing::Texts texts;
  for (const auto& [name, text] : options.all()) {
    if (name.starts_with("image_")) texts[name] = text;
  }
  const Preprocessing parsed(texts);
  if (!parsed.mean.empty()) texts["image_mean"] = decimal_list(parsed.mean);
  if (!parsed.scale.empty()) texts["image_scale"] = decimal_list(parsed.scale);
  if (parsed.size) texts["image_size"] = join(*parsed.size, ",");
  return texts;
}

}  // namespace oned
