#pragma once

#include "core/import/keras/call.h"

namespace oned::keras {

/// The layers of a functional or sequential model, and how they are wired.
class Network {
 public:
  /// An output of one call of one layer.
  struct Place {
    size_t layer;
    size_t call = 0;
    size_t output = 0;
    auto operator<=>(const Place&) const = default;
  };
  struct Port {
    std::string name;
    Place place;
  };

  Network(Import& import, Emitter& e, const Layer& model);

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Layer& layer_at(const Place& place) const { return *nodes_[place.layer].layer; }
  /// The first output of each layer.
  std::vector<Port> layer_ports() const;

  void define(const Place& place, Item tensor) { known_[place] = std::move(tensor); }
  /// Lowers the layers that the ports need. Throws Listed if any of them cannot be.
  Items compute(const std::vector<Port>& ports);

 private:
  struct Node {
    const Layer* layer;
    std::vector<Arguments> calls;
    /// The number that references give its first call.
    int64_t first_call = 0;
  };

  void chain(const Layer& model);
  void wire(const Layer& model);
  Place place_of(const Item& reference) const;
  std::vector<Place> places_read(const Place& place) const;
  /// False if one of the tensors could not be lowered.
  bool resolve(Item& item) const;
  void lower_call(const Place& place);

  Import& import_;
  Emitter& e_;
  /// The input of a Sequential that has no layer for it.
  Layer implied_input_;
  std::vector<Node> nodes_;
  std::map<std::string, size_t> numbers_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<Place, Item> known_;
  /// Whether each call that was tried succeeded, by the place of its first output.
  std::map<Place, bool> tried_;
};

}  // namespace oned::keras
