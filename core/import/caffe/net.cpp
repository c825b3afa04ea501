#include "core/import/caffe/net.h"

#include <map>

#include "core/import/caffe/call.h"
#include "core/import/common/port_names.h"
#include "core/import/common/problems.h"
#include "core/ir/builder.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"

namespace oned::caffe {
namespace {

/// Numbers each version of each blob, since layers may work in place.
class Wiring {
 public:
  explicit Wiring(const Net& net) {
    for (const NetInput& input : net.inputs) sources_[input.name] = write(input.name);
    for (const Layer& layer : net.layers) {
      Numbers& numbers = layers.emplace_back();
      for (const std::string& name : layer.bottoms) {
        if (!latest_.contains(name)) sources_[name] = write(name);
        numbers.bottoms.push_back(latest_[name]);
      }
      for (const std::string& name : layer.tops) {
        const bool is_source = layer.bottoms.empty();
        numbers.tops.push_back(is_source && sources_.contains(name) ? sources_[name] : write(name));
        if (is_source) sources_[name] = numbers.tops.back();
      }
      if (!layer.tops.empty()) by_layer_[layer.name] = numbers.tops[0];
    }
  }

  struct Numbers {
    std::vector<size_t> bottoms;
    std::vector<size_t> tops;
  };
  std::vector<Numbers> layers;
  /// By number.
  std::vector<std::string> names;

  /// The last version of a blob, or else a layer's result.
  size_t output(const std::string& name, const Cut& cut) const {
    if (latest_.contains(name)) return latest_.at(name);
    require(by_layer_.contains(name), "there is no blob '", name, "'",
            cut.suggest(name, {names.begin(), names.end()}));
    return by_layer_.at(name);
  }
  /// The same, but a blob that comes from outside is taken before any layer changes it.
  size_t input(const std::string& name, const Cut& cut) const {
    return sources_.contains(name) ? sources_.at(name) : output(name, cut);
  }

 private:
  size_t write(const std::string& name) {
    names.push_back(name);
    return latest_[name] = names.size() - 1;
  }

  std::map<std::string, size_t> latest_;
  std::map<std::string, size_t> sources_;
  std::map<std::string, size_t> by_layer_;
};

class NetLowering {
 public:
  NetLowering(const Net& net, const Cut& cut) : net_(net), cut_(cut), wiring_(net) {
    model_.graphs.emplace_back();
  }

  Model lower() && {
    add_inputs();
    const std::vector<std::string>& outputs = cut_.outputs.empty() ? net_.outputs : cut_.outputs;
    require(!outputs.empty(), "it has no outputs; give --output_arrays");
    std::set<size_t> wanted;
    for (const std::string& name : outputs) wanted.insert(wiring_.output(name, cut_));
    for (const size_t index : needed_layers(wanted))
      lower_layer(net_.layers[index], wiring_.layers[index]);
    problems_.require_none(net_.noun);

    for (const std::string& name : outputs) add_output(e_, values_.at(wiring_.output(name, cut_)));
    main_.remove_dead();
    name_ports(main_, outputs);
    main_.name = net_.name;
    model_.graphs[0] = std::move(main_);
    verify_calls(model_);
    return std::move(model_);
  }

 private:
  void add_inputs() {
    std::vector<NetInput> inputs = cut_.inputs.empty() ? net_.inputs : std::vector<NetInput>();
    for (const std::string& name : cut_.inputs) {
      const auto declared = std::ranges::find(net_.inputs, name, &NetInput::name);
      inputs.push_back(declared != net_.inputs.end() ? *declared : NetInput{name});
    }
    require(!inputs.empty(),
            "it declares no input; import the deploy network, or give --input_arrays and "
            "--input_shapes");
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = inputs[i].name;
      const size_t number = wiring_.input(name, cut_);
      TensorType type = {DType::kFloat32, cut_.shape_of(name, i, inputs.size(), inputs[i].shape)};
      if (type.shape.rank() > 0 && !type.shape[0].is_known()) type.shape[0] = Dim::symbol("batch");
      with_context("input '" + name + "'", [&] { verify(type); });
      values_[number] = Builder(main_).input(name, type);
    }
  }

  std::set<size_t> needed_layers(std::set<size_t> wanted) {
    read_ = wanted;
    std::set<size_t> needed;
    for (size_t index = net_.layers.size(); index-- > 0;) {
      const auto& [bottoms, tops] = wiring_.layers[index];
      for (const size_t top : tops) {
        if (wanted.erase(top) > 0 && !values_.contains(top)) needed.insert(index);
      }
      if (!needed.contains(index)) continue;
      wanted.insert(bottoms.begin(), bottoms.end());
      read_.insert(bottoms.begin(), bottoms.end());
    }
    for (const size_t number : wanted) {
      require(
          values_.contains(number), "nothing gives blob '", wiring_.names[number],
          "'; if it is an input, add it to --input_arrays, and if it is a weight, check --weights");
    }
    return needed;
  }

  void lower_layer(const Layer& layer, const Wiring::Numbers& numbers) {
    try {
      require(layer.lowering != nullptr, why_unsupported(layer.type));
      Values inputs;
      for (const size_t number : numbers.bottoms) {
        if (!values_.contains(number)) return;  // Its layer is among the problems.
        inputs.push_back(values_[number]);
      }
      Call call(e_, model_, net_, layer, inputs);
      const Values results = layer.lowering->lower(call);
      call.require_all_read();
      for (size_t i = 0; i < numbers.tops.size(); ++i) {
        const size_t top = numbers.tops[i];
        require(i < results.size() || !read_.contains(top), "output ", i, " is not supported");
        if (i >= results.size() || !values_.emplace(top, results[i]).second) continue;
        // What only passes through keeps its name.
        if (std::ranges::count(inputs, results[i]) == 0)
          results[i]->name = main_.fresh_name(wiring_.names[top]);
      }
    } catch (const Error& error) {
      problems_.add(concat(layer.type, ": ", error.what()), layer.name);
    }
  }

  static std::string why_unsupported(std::string_view type) {
    for (const std::string_view word : {"Data", "DATA", "Loss", "LOSS", "Accuracy", "ACCURACY"}) {
      if (type.ends_with(word))
        return "it is for training; import the deploy network, or cut this one with --input_arrays "
               "and --output_arrays";
    }
    return type == "Python" ? "it holds Python code, which is never run; cut the network there"
                            : "it is not supported";
  }

  const Net& net_;
  const Cut& cut_;
  const Wiring wiring_;
  Model model_;
  Graph main_;
  Emitter e_{main_};
  Problems problems_;
  /// By the numbers of blobs.
  std::map<size_t, Value*> values_;
  /// Those that the outputs need.
  std::set<size_t> read_;
};

}  // namespace

std::vector<std::string> unread_blobs(const std::vector<Layer>& layers) {
  std::set<std::string> unread;
  for (const Layer& layer : layers) {
    for (const std::string& name : layer.bottoms) unread.erase(name);
    unread.insert(layer.tops.begin(), layer.tops.end());
  }
  return {unread.begin(), unread.end()};
}

Model lower_net(const Net& net, const Cut& cut) { return NetLowering(net, cut).lower(); }

}  // namespace oned::caffe
