#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// The metadata entry of a model whose integer operators must round once, as ONNX's do. TFLite's
/// round twice, which leans away from zero.
constexpr std::string_view kRoundsOnceEntry = "oned_rounds_once";

/// What a model's operators keep from one run to the next. A new one is the initial state.
class State {
 public:
  /// A resource variable. It takes the type and shape of what was last assigned.
  struct Variable {
    DType dtype;
    Dims dims;
    std::vector<std::byte> bytes;
    std::vector<std::string> strings;
  };
  /// Keys and values are an element's bytes, or a string's characters.
  struct Table {
    DType key_dtype;
    DType value_dtype;
    bool is_imported = false;
    std::map<std::string, std::string, std::less<>> entries;
  };
  struct RandomStream {
    uint64_t seed;
    uint64_t seed2;
    uint64_t position = 0;
  };

  /// By container and name.
  std::map<std::string, std::map<std::string, int32_t>> variable_handles;
  int32_t handle_count = 0;
  /// By handle.
  std::map<int32_t, Variable> variables;
  std::map<int32_t, Table> tables;
  /// By the address of the operator's attributes, which all copies of a node share.
  std::map<const void*, RandomStream> streams;
  /// The subgraphs that CALL_ONCE has run.
  std::set<int> initialized;
  /// Whether the model has kRoundsOnceEntry. Each run sets it.
  bool rounds_once = false;

  /// The elements of a variable tensor of the model.
  std::span<std::byte> tensor(const Value& variable);

  /// An empty string for a kernel to fill and point its output at. It lasts until forget_texts().
  std::string& new_text();
  void forget_texts() { texts_used_ = 0; }

 private:
  std::map<const Value*, std::vector<std::byte>> tensors_;
  std::deque<std::string> texts_;
  size_t texts_used_ = 0;
};

}  // namespace oned
