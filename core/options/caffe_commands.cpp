#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

static std::vector<Option> net_options(std::string_view net, std::string_view weights) {
  return {input_path(net),
          valued(kInputFile, "weights", '\0', "FILE", weights),
          output_path(),
          valued(kText, "input_arrays", 'I', "NAMES", "the blobs to take as inputs, as in a,b"),
          valued(kText, "input_shapes", 's', "SHAPES", "one for each input, as in 1,3,8,8:1,10"),
          valued(kText, "output_arrays", 'O', "NAMES", "the blobs to give as outputs")};
}

std::vector<Command> caffe_commands() {
  return {step("import-caffe", "onecc import caffe", "convert a Caffe model to circle",
               net_options("the deploy .prototxt", "the .caffemodel")),
          step("import-caffe2", "onecc import caffe2", "convert a Caffe2 model to circle",
               net_options("the predict net", "the init net"))};
}

}  // namespace oned::rows
