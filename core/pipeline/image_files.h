#pragma once

#include <functional>

#include "core/formats/annotations.h"
#include "core/ir/graph.h"
#include "core/pipeline/step.h"

namespace oned {

/// Whether it is meant as an image, by its extension or else by its first bytes. It may be of a
/// kind that cannot be read.
bool is_image(const InputFile& file);

/// A step's way from image files to tensors.
class ImageFiles {
 public:
  /// Its messages name the file.
  using Reader = std::function<Tensor(const InputFile&)>;

  /// Without options.
  explicit ImageFiles(Reporter& its_reporter) : reporter(its_reporter) {}
  /// With the step's image options, over those that its `model` records.
  ImageFiles(const Step& step, const InputFile& model, Reporter& its_reporter);

  /// Fails if `input` takes no image.
  Reader reader_for(const ValueInfo& input);
  /// Warns of the step's image options if no reader was asked for.
  void warn_if_idle() const;

  Reporter& reporter;

 private:
  decltype(Annotations::preprocessing) flags_;
  std::optional<InputFile> model_;
  bool is_idle_ = true;
};

}  // namespace oned
