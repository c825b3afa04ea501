#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> caffe_commands() {
  return {unbuilt_command("import-caffe", "onecc import caffe"),
          unbuilt_command("import-caffe2", "onecc import caffe2")};
}

}  // namespace oned::rows
