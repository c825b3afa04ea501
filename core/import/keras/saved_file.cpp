#include "core/import/keras/saved_file.h"

#include <charconv>
#include <map>

#include "core/formats/hdf5_object.h"
#include "core/formats/zip.h"
#include "core/import/keras/call.h"
#include "core/import/keras/importer.h"

namespace oned::keras {
namespace {

constexpr std::string_view kAdvice =
    "; load the model in Keras and save it again with model.save()";

Version version_in(const std::string& text) {
  Version version;
  const char* end = text.data() + text.size();
  const char* dot = std::from_chars(text.data(), end, version.major).ptr;
  if (dot != end) std::from_chars(dot + 1, end, version.minor);
  require(version.major == 2 || version.major == 3, "it was written by Keras ", text,
          ", but only Keras 2 and 3 are supported");
  return version;
}

std::vector<WeightGroup> groups_of(const Layer& layer, Version version) {
  const bool has_weights = layer.lowering != nullptr && layer.lowering->weights != nullptr;
  return has_weights ? layer.lowering->weights(layer, version) : std::vector<WeightGroup>();
}

/// By class and name.
using LayersByName = std::map<std::pair<std::string, std::string>, const Layer*>;

/// Reads datasets, which together may not be out of all proportion to the file.
class WeightReader {
 public:
  explicit WeightReader(const Bytes& file)
      : bytes_left_(ZipArchive::kMaxExpansion * std::ssize(file)) {}

  Tensor read(const Hdf5Object& group, const std::string& path) {
    Tensor weight = group.dataset(path).read(std::min(bytes_left_, Hdf5Object::kMaxDatasetBytes));
    bytes_left_ -= std::ssize(weight.data);
    return weight;
  }

 private:
  int64_t bytes_left_;
};

/// A `.keras` archive has a folder for each layer, named after its class.
class FolderWeights {
 public:
  FolderWeights(const Bytes& file, const Bytes& archive, Version version)
      : root_(Hdf5Object::open(file)), reader_(archive), version_(version) {
    for (const std::string& path : root_.descendants()) paths_[usual_spelling(path)] = path;
  }

  void bind(Layer& layer, const std::string& folder) {
    try {
      for (const WeightGroup& group : groups_of(layer, version_))
        read(layer, folder + group.folder, group);
    } catch (const Error& error) {
      layer.weights_problem = error.what();
    }
    std::map<std::string, int> counted, to_come;
    for (const Layer& child : layer.children) to_come[child.type] += !child.is_operator;
    for (Layer& child : layer.children) {
      if (child.is_operator) continue;
      const auto path = [&](int number) {
        const std::string key =
            number == 0 ? snake_case(child.type) : concat(snake_case(child.type), '_', number);
        return folder + child.holder + (child.holder.ends_with('s') ? '/' + key + '/' : "/");
      };
      // A layer that several models share is saved once. Keras 3 then leaves a gap in the numbers,
      // and Keras 2 ends early.
      int& number = counted[child.type];
      const int later = --to_come[child.type];
      const auto namesake = bound_.find({child.type, child.name});
      if (namesake != bound_.end() &&
          !paths_.contains(path(version_.major >= 3 ? number : number + later))) {
        copy_weights(*namesake->second, child);
        number += version_.major >= 3;
      } else {
        bind(child, path(number++));
        bound_[{child.type, child.name}] = &child;
      }
    }
  }

 private:
  /// Keras 2 keeps the underscores of private attributes, and on Windows its backslashes.
  static std::string usual_spelling(std::string path) {
    std::ranges::replace(path, '\\', '/');
    std::istringstream parts(path);
    path.clear();
    for (std::string part; std::getline(parts, part, '/');) {
      if (part.starts_with('_')) part.erase(0, 1);
      const bool is_list = part == "layer_checkpoint_dependencies" || part == "pipeline_layers";
      path += (is_list ? "layers" : part) + '/';
    }
    return path;
  }

  static void copy_weights(const Layer& from, Layer& to) {
    to.weights = from.weights;
    to.weights_problem = from.weights_problem;
    for (size_t i = 0; i < std::min(from.children.size(), to.children.size()); ++i)
      copy_weights(from.children[i], to.children[i]);
  }

  void read(Layer& layer, const std::string& folder, const WeightGroup& group) {
    if (group.is_unused) return;
    const auto name = [&](int index) { return concat(folder, "vars/", index, '/'); };
    int found = 0;
    while (paths_.contains(name(found))) ++found;
    require(found == group.trainable + group.fixed, "it needs ", group.trainable + group.fixed,
            " weights, but the file has ", found, kAdvice);
    for (int i = 0; i < found; ++i) layer.weights.push_back(reader_.read(root_, paths_[name(i)]));
  }

  Hdf5Object root_;
  WeightReader reader_;
  Version version_;
  std::map<std::string, std::string> paths_;
  LayersByName bound_;
};

SavedModel read_archive(const Bytes& file) {
  const ZipArchive archive(file);
  for (const char* member : {"config.json", "metadata.json", "model.weights.h5"})
    require(archive.files().contains(member), "the archive has no ", member, kAdvice);
  const Version version =
      version_in(parse_json(archive.read("metadata.json").text())["keras_version"].word());
  Layer model = read_layer(parse_json(archive.read("config.json").text()), version);
  with_context("model.weights.h5", [&] {
    FolderWeights(archive.read("model.weights.h5"), file, version).bind(model, "");
  });
  return {version, std::move(model)};
}

/// A `.h5` file has one list for each layer of the outermost model: the weights that are being
/// trained, then the rest.
class ListedWeights {
 public:
  /// With `merges_namesakes`, layers of one name in several inner models are one layer.
  ListedWeights(Layer& top, Version version, bool merges_namesakes)
      : version_(version), is_frozen_(!is_trained(top)), merges_namesakes_(merges_namesakes) {
    auto [trained, fixed] = collect(top);
    slots_ = std::move(trained);
    slots_.insert(slots_.end(), fixed.begin(), fixed.end());
  }

  size_t count() const { return slots_.size(); }

  void bind(const Hdf5Object& group, const std::vector<std::string>& names,
            WeightReader& reader) const {
    require(names.size() == slots_.size(), "it needs ", slots_.size(),
            " weights, but the file has ", names.size(), kAdvice);
    for (size_t i = 0; i < names.size(); ++i) *slots_[i] = reader.read(group, names[i]);
    for (const auto& [copy, original] : copies_) copy->weights = original->weights;
  }

 private:
  using Slots = std::vector<Tensor*>;

  static bool is_trained(const Layer& layer) { return layer.config["trainable"].flag(true); }

  std::pair<Slots, Slots> collect(Layer& layer) {
    Slots trained, fixed;
    const std::vector<WeightGroup> groups = groups_of(layer, version_);
    layer.weights.clear();
    const auto [first, is_new] = originals_.emplace(std::pair(layer.type, layer.name), &layer);
    if (!is_new && merges_namesakes_ && !groups.empty()) {
      copies_.emplace_back(&layer, first->second);
      return {};
    }
    for (const WeightGroup& group : groups)
      layer.weights.resize(layer.weights.size() + group.trainable + group.fixed);
    // Keras 3 asks each weight, unless the whole is frozen. Keras 2 asks each level.
    const bool keeps_order = version_.major >= 3 && (is_frozen_ || !is_trained(layer));
    Tensor* next = layer.weights.data();
    for (const WeightGroup& group : groups) {
      for (int i = 0; i < group.trainable + group.fixed; ++i)
        (i < group.trainable && !keeps_order ? trained : fixed).push_back(next++);
    }
    for (Layer& child : layer.children) {
      const auto [more_trained, more_fixed] = collect(child);
      trained.insert(trained.end(), more_trained.begin(), more_trained.end());
      fixed.insert(fixed.end(), more_fixed.begin(), more_fixed.end());
    }
    if (version_.major >= 3 || is_trained(layer)) return {trained, fixed};
    fixed.insert(fixed.begin(), trained.begin(), trained.end());
    return {{}, fixed};
  }

  Version version_;
  bool is_frozen_;
  bool merges_namesakes_;
  Slots slots_;
  LayersByName originals_;
  std::vector<std::pair<Layer*, const Layer*>> copies_;
};

std::vector<std::string> weight_names(const Hdf5Object& group) {
  std::vector<std::string> names = group.texts("weight_names");
  // A long list is split.
  for (int part = 0; group.has_attribute(concat("weight_names", part)); ++part) {
    for (std::string& name : group.texts(concat("weight_names", part)))
      names.push_back(std::move(name));
  }
  return names;
}

SavedModel read_hdf5(const Bytes& file) {
  const Hdf5Object root = Hdf5Object::open(file);
  const std::vector<std::string> config = root.texts("model_config"),
                                 written_by = root.texts("keras_version");
  const bool has_weights =
      root.has_attribute("layer_names") || root.has("layers") || root.has("vars");
  require(
      !config.empty() || !has_weights,
      "it holds only weights; build the model in Keras, load them, and save it with model.save()");
  require(!config.empty(), "it is an HDF5 file, but not a Keras model");
  const Version version = written_by.empty() ? Version() : version_in(written_by[0]);
  Layer model = read_layer(parse_json(config[0]), version);
  const Hdf5Object weights = root.group("model_weights");
  WeightReader reader(file);
  for (Layer& layer : model.children) {
    if (!layer.is_supported() || layer.is_operator || layer.type == "InputLayer") continue;
    try {
      const Hdf5Object group = weights.group(layer.name);
      const std::vector<std::string> names = weight_names(group);
      const bool are_few = names.size() < ListedWeights(layer, version, false).count();
      ListedWeights(layer, version, are_few).bind(group, names, reader);
    } catch (const Error& error) {
      layer.weights_problem = error.what();
    }
  }
  return {version, std::move(model)};
}

}  // namespace

bool looks_like_keras(const Bytes& file) {
  if (!is_zip(file)) return is_hdf5(file);
  const ZipArchive archive(file);
  return archive.files().contains("config.json") && archive.files().contains("metadata.json");
}

SavedModel read_saved_file(const Bytes& file) {
  require(is_hdf5(file) || is_zip(file), "it is neither a .h5 nor a .keras file");
  return is_zip(file) ? read_archive(file) : read_hdf5(file);
}

}  // namespace oned::keras
