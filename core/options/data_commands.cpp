#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Command create_dataset() {
  return step(
      "create-quant-dataset", "onecc create-quant-dataset",
      "gather calibration samples into an HDF5 file",
      {required(with_default("", choice("input_data_format", 'i', "what the listed files hold",
                                        {"rawdata", "numpy"}))),
       required(valued(kInputSamples, "data_list", 'l', "FILE",
                       "a line for each sample, with a file for each input")),
       required(valued(kOutputFile, "output_path", 'p', "FILE", "the HDF5 file to write"))});
}

Command eval() {
  std::vector<Option> options = {
      model(),
      backend(),
      threads(),
      signature(),
      required(valued(kInputSamples, "input_data", 'd', "PATH", "the samples")),
      data_format(),
      toggle("cast_data", "take the samples' elements as real numbers, whatever their type"),
      toggle("carry_state", "keep the model's variables from one sample to the next")};
  for (const Option& option : image_options()) options.push_back(option);
  for (const Option& option : scoring_options()) options.push_back(option);
  options.insert(options.end(), {number(kReal, "min_score", 0, 1, "fail if the score is lower"),
                                 toggle("json", "print JSON"),
                                 valued(kOutputFolder, "output_dir", '\0', "DIR",
                                        "gets <sample>/output_<i>.npy, dequantized")});
  Command command =
      step("eval", "onecc eval", "score a model on labelled samples", std::move(options));
  // A control never reaches the daemon.
  command.controls.push_back(valued(kText, "script", '\0', "PROGRAM",
                                    "score by running PROGRAM DIR [LABELS] on this machine"));
  return command;
}

}  // namespace

Option data_format() {
  return choice("input_data_format", 'f', "what --input_data is; .npy and .npz files need no flag",
                {"h5", "hdf5", "list", "filelist", "dir", "directory", "npy", "npz"});
}

std::vector<Option> scoring_options() {
  return {
      valued(kInputFile, "labels", '\0', "FILE",
             "classes as .npy, .npz or text, or boxes as COCO's JSON"),
      number(kInteger, "top_k", 1, 1e9,
             "how many of the best classes may hold the label; by default 1"),
      valued(kText, "scored_outputs", '\0', "NAMES",
             "the output with the classes' scores, or BOXES,CLASSES,SCORES[,COUNT]"),
      with_default("", choice("box_format", '\0', "the order of a box's numbers; by default yxyx",
                              {"yxyx", "xyxy", "xywh"})),
      with_default("", choice("box_units", '\0', "of the labelled image; by default normalized",
                              {"normalized", "pixels"})),
      number(kInteger, "class_offset", -1e9, 1e9,
             "added to the model's classes to give the labels'")};
}

std::vector<Option> image_options() {
  // None has a default here, since a package's own value comes before that.
  const auto word = [](std::string_view name, std::string_view help, Names choices) {
    return with_default("", choice(name, '\0', help, std::move(choices)));
  };
  return {valued(kText, "image_resize", '\0', "HOW",
                 "stretch, which is the default, crop, crop:SHORTER_SIDE or none"),
          word("image_filter", "for resizing; by default bilinear", {"bilinear", "area"}),
          valued(kText, "image_size", '\0', "HEIGHT,WIDTH",
                 "for an input that leaves them open; by default the image's"),
          valued(kText, "image_mean", '\0', "X[,X,X]", "subtracted from pixels of 0 to 255"),
          valued(kText, "image_scale", '\0', "X[,X,X]", "then multiplied, such as 1/127.5"),
          word("image_channels", "the order that the model takes; by default rgb", {"rgb", "bgr"}),
          word("image_layout", "if the input's shape does not tell", {"nhwc", "nchw"})};
}

Option class_labels() {
  return valued(kInputFile, "labels", '\0', "FILE", "the classes' names, one on each line");
}

std::vector<Command> data_commands() { return {create_dataset(), eval()}; }

}  // namespace oned::rows
