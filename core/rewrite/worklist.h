#pragma once

#include <list>
#include <unordered_map>

#include "core/ir/graph.h"

namespace oned {

/// The nodes to visit, each at most once, first in first out. The order never depends on addresses.
class Worklist {
 public:
  bool empty() const { return queue_.empty(); }

  /// Ignores null.
  void push(Node* node) {
    if (node == nullptr || places_.contains(node)) return;
    places_[node] = queue_.insert(queue_.end(), node);
  }
  void push_users(const Value& value) {
    for (const Use& use : value.uses()) push(use.node);
  }

  Node* pop() {
    Node* node = queue_.front();
    remove(node);
    return node;
  }
  void remove(Node* node) {
    if (const auto place = places_.extract(node)) queue_.erase(place.mapped());
  }

 private:
  std::list<Node*> queue_;
  std::unordered_map<Node*, std::list<Node*>::iterator> places_;
};

}  // namespace oned
