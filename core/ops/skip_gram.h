#pragma once

#include "core/ir/operator.h"

namespace oned {

/// The n-grams of the words of a string, each joined by spaces.
struct SkipGram {
  static const OpDef def;
  int32_t ngram_size = 0;
  /// How many words may be left out between two of an n-gram.
  int32_t max_skip_size = 0;
  /// Also the shorter ones.
  bool include_all_ngrams = false;
  void fields(Fields& f) {
    f("ngram_size", ngram_size)("max_skip_size", max_skip_size)("include_all_ngrams",
                                                                include_all_ngrams);
  }
};

}  // namespace oned
