// Runs a model in this process, where no daemon can: infer MODEL OUTPUT_DIR [INPUT.npy]...

#include <iostream>

#include "backends/builtin.h"
#include "core/formats/circle.h"
#include "core/formats/npy.h"
#include "core/runtime/session.h"

int main(int count, char** words) try {
  using namespace oned;
  require(count >= 3, "usage: infer MODEL OUTPUT_DIR [INPUT.npy]...");
  const Model model = read_model(map_file(words[1]));
  std::vector<Tensor> inputs;
  for (int i = 3; i < count; ++i) inputs.push_back(read_npy(map_file(words[i])));
  const std::vector<Tensor> outputs = run_model(model, inputs, builtin_backends(), 2);
  for (size_t i = 0; i < outputs.size(); ++i)
    write_npy(concat(words[2], "/output_", i, ".npy"), outputs[i].view());
} catch (const oned::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
