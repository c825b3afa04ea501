#include <hdf5.h>

#include <condition_variable>
#include <thread>

#include "backends/builtin.h"
#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/ir/evaluation.h"
#include "core/ir/text_form.h"
#include "core/ir/verifier.h"
#include "core/ops/registry.h"
#include "core/outline/external_files.h"
#include "core/outline/outline.h"
#include "core/passes/registry.h"
#include "core/pipeline/step_files.h"
#include "core/rewrite/driver.h"
#include "core/runtime/session.h"
#include "tests/fuzz/readers.h"

namespace oned::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kUnknownSize = 2;

/// Larger models would only slow the fuzzer down.
bool is_small(const Model& model) {
  constexpr int64_t kMaxElements = 40'000;
  int64_t total = 0;
  for (const Graph& graph : model.graphs) {
    for (const Value& value : graph.values()) {
      int64_t elements = 1;
      for (const Dim& size : value.shape()) elements *= std::max<int64_t>(size.value_or(2), 1);
      total += elements;
      if (total > kMaxElements) return false;
    }
  }
  return true;
}

/// A loop may rightly run for ever.
void run_for_a_while(const Model& model, const Backends& backends, std::span<const Tensor> inputs) {
  Session session(std::make_shared<Program>(model, backends));
  std::jthread watchdog;
  if (model.graphs.size() > 1) {
    watchdog = std::jthread([&](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(lock, stop, std::chrono::milliseconds(50),
                                             [] { return false; });
      session.cancel();
    });
  }
  session.run(views_of(inputs));
}

/// A session has all tensors in one allocation, within which ASan sees no overflow.
void run_with_own_buffers(Model model, std::span<const Tensor> inputs) {
  Graph& graph = model.main();
  for (size_t i = 0; i < inputs.size(); ++i) {
    graph.inputs()[i]->type.shape = inputs[i].type.shape;
    graph.inputs()[i]->data = inputs[i].data;
  }
  for (Node* node : graph.node_list()) {
    infer_shapes(*node, Hints::kDiscard);
    if (is_foldable(*node)) fold_in_place(graph, node);
  }
}

Model written_and_read(const Model& model, const fs::path& folder) {
  write_circle(model, folder / "written.circle");
  return read_model(map_file(folder / "written.circle"));
}

void require_readable_again(const Model& model, const fs::path& folder) {
  write_circle(model, folder / "written.circle");
  try {
    read_model(map_file(folder / "written.circle"));
  } catch (const Error& error) {
    throw std::logic_error(concat("what was written cannot be read: ", error.what()));
  }
}

void exercise(Model model, const fs::path& folder) {
  if (!is_small(model)) return;
  require_readable_again(model, folder);
  const std::vector<Tensor> inputs = random_inputs(model.main(), 1, kUnknownSize);
  const auto attempt = [](const auto& work) {
    try {
      work();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next way may get further.
    }
  };
  attempt([&] { run_for_a_while(model, installed_backends(), inputs); });
  attempt([&] { run_with_own_buffers(model.clone(), inputs); });
  static const std::vector<Pass> passes = select_passes({}, true);
  apply_passes(model, passes);
  require_readable_again(model, folder);
}

/// Keras' `.h5` files have their JSON in an attribute.
void set_model_config(const fs::path& path, const std::string& json) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
  H5Tset_size(type, H5T_VARIABLE);
  H5Adelete(file, "model_config");
  const hid_t attribute = H5Acreate2(file, "model_config", type, space, H5P_DEFAULT, H5P_DEFAULT);
  const char* text = json.c_str();
  H5Awrite(attribute, type, static_cast<const void*>(&text));
  for (const hid_t id : {attribute, space, type, file}) H5Idec_ref(id);
}

/// The file or folder that a user would name.
fs::path assemble(const Bundle& bundle, const fs::path& folder) {
  const fs::path& first = bundle[0].name;
  if (first == "net.h5") set_model_config(folder / first, bundle.at(1).bytes);
  if (first == "config.json") {
    write_file(folder / "net.keras", zip_bytes(bundle));
    return folder / "net.keras";
  }
  if (first == "zipped/metadata/MANIFEST") {
    write_file(folder / "net.zip", zip_bytes(bundle));
    return folder / "net.zip";
  }
  return first == "metadata/MANIFEST" || first.stem() == "saved_model" ? folder : folder / first;
}

}  // namespace

void read_as_model(const Bundle& bundle) {
  const fs::path folder = unpack(bundle), path = assemble(bundle, folder);
  if (path.extension() == ".graph") {
    return exercise(written_and_read(parse_model(bundle[0].bytes), folder), folder);
  }
  // The client looks into these before it sends them.
  if (path.extension() == ".onnx") external_files(map_file(path));
  if (path.extension() == ".circle") outline_of(map_file(path));
  if (bundle[0].name.filename() == "MANIFEST") read_annotations(package_files(path));
  Step step;
  if (path.filename() == "predict_net.pb")
    step.inputs["weights"] = {{"init_net.pb", folder / "init_net.pb"}};
  Reporter silent;
  exercise(load_with_settings({path.filename(), path}, silent, step).model, folder);
}

std::string loose_text_of(const std::string& model_file) {
  Model model = read_model(Bytes::of(model_file));
  for (Graph& graph : model.graphs) {
    for (Value* value : graph.value_list()) {
      if (value->producer() != nullptr) value->type.shape = Shape::unranked();
    }
  }
  const std::string printed = to_text(model);
  std::string text;
  for (std::string_view rest = printed; !rest.empty();) {
    std::string line(take_line(rest));
    constexpr std::string_view kLeftOut = " {...}";
    if (line.ends_with(kLeftOut)) {
      line.resize(line.size() - kLeftOut.size());
      line.insert(line.rfind(" = ") + 3, "random ");
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace oned::fuzz
