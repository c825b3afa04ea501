#pragma once

#include "core/base/digest_of.h"
#include "proto/oned/v1/daemon.pb.h"

namespace oned {

/// A step for the scripted daemon, whose input file holds `script`.
inline v1::Step import_step(std::string_view script) {
  v1::Step step;
  step.set_command("import");
  v1::Input& input = *step.add_inputs();
  input.set_option("input_path");
  input.set_name("/models/net.tflite");
  input.set_file(digest_of(script));
  return step;
}

}  // namespace oned
