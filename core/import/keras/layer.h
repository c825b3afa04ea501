#pragma once

#include <compare>

#include "core/import/keras/item.h"

namespace oned::keras {

struct Lowering;

/// Of the Keras that wrote the file.
struct Version {
  int major = 2;
  int minor = 0;
  auto operator<=>(const Version&) const = default;
};

/// What a layer is called with.
struct Arguments {
  Items positional;
  Item named;
};

/// A layer, a model or an operator between layers, in one form for every kind of file.
struct Layer {
  /// Its class, or the name of a TensorFlow function.
  std::string type;
  std::string name;
  /// Null if it is not supported.
  const Lowering* lowering = nullptr;
  bool is_operator = false;
  Item config;
  /// Each use in the functional model around it, with references for tensors.
  std::vector<Arguments> calls;
  /// A model's layers, or those that a layer wraps.
  std::vector<Layer> children;
  /// The attribute of its parent that holds it, such as "layers" or "cell".
  std::string holder;

  std::vector<Tensor> weights;
  /// Why it lacks them. This only matters if the layer is needed.
  std::string weights_problem;

  bool is_functional() const { return config.find("output_layers") != nullptr; }
  /// Whether it and all inside it have a lowering.
  bool is_supported() const;
};

/// Reads an object with "class_name" and "config".
Layer read_layer(const Item& object, Version version);

/// As Keras spells a class in paths: ReLU is re_lu.
std::string snake_case(std::string_view name);

/// Whether this is [layer, call, output, ...].
bool is_triple(const Item& item);

}  // namespace oned::keras
