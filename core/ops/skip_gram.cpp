#include "core/ops/skip_gram.h"

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ir/state.h"

namespace oned {
namespace {

/// Their number grows exponentially with the n-gram's size.
constexpr int64_t kMaxGrams = 1 << 24;
constexpr std::string_view kBlanks = " \t\n\v\f\r";

/// Returns how many there are. As in LiteRT, a leading blank sticks to the first word, and that
/// word is lost unless it is the only one.
template <class Visit>
int64_t for_each_word(std::string_view text, const Visit& visit) {
  int64_t count = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end =
        std::min(text.find_first_of(kBlanks, std::max<size_t>(start, 1)), text.size());
    const std::string_view word = text.substr(start, end - start);
    if (end == text.size() || (!word.empty() && kBlanks.find(word[0]) == std::string_view::npos)) {
      visit(count++, word);
    }
    start = end + 1;
  }
  return count;
}

/// Shows `visit` the places of each n-gram's words, with every n-gram after its continuations.
/// `picks` has room for one place per word.
template <class Visit>
void for_each_gram(const SkipGram& op, std::span<int64_t> picks, const Visit& visit) {
  const int64_t words = std::ssize(picks);
  if (words < op.ngram_size) return;
  int64_t length = 0, next = 0;
  for (int64_t steps = 0; length > 0 || next < words; ++steps) {
    require(steps < 2 * kMaxGrams, "the text has over ", kMaxGrams, " n-grams");
    const bool is_near = length == 0 || next - picks[length - 1] - 1 <= op.max_skip_size;
    if (length < op.ngram_size && next < words && is_near) {
      picks[length++] = next++;
      continue;
    }
    if (op.include_all_ngrams || length == op.ngram_size) visit(picks.first(length));
    next = picks[--length] + 1;
  }
}

int64_t count_words(std::string_view text) {
  return for_each_word(text, [](int64_t, std::string_view) {});
}

}  // namespace

static void infer(const SkipGram& op, Inference& io) {
  require(op.ngram_size > 0, "ngram_size is ", op.ngram_size);
  require(!io.shape(0).elements().is(0), "the input has no string");
  const std::optional<TensorView> input = io.constant(0);
  if (!input || input->dtype() != DType::kString) {
    return io.set_output(0, DType::kString, Shape::unknown(1));
  }
  std::vector<int64_t> picks(count_words(input->as<std::string_view>()[0]));
  int64_t grams = 0;
  for_each_gram(op, picks, [&](std::span<const int64_t>) { ++grams; });
  io.set_output(0, DType::kString, {grams});
}

static void eval(const SkipGram& op, Evaluation& io) {
  const std::string_view text = io.input(0).as<std::string_view>()[0];
  const std::span<std::string_view> words = io.scratch<std::string_view>(count_words(text));
  for_each_word(text, [&](int64_t place, std::string_view word) { words[place] = word; });
  std::string_view* out = io.output().as<std::string_view>().data();
  for_each_gram(op, io.scratch<int64_t>(std::ssize(words)), [&](std::span<const int64_t> picks) {
    std::string& gram = io.state().new_text();
    for (const int64_t place : picks) gram.append(gram.empty() ? "" : " ").append(words[place]);
    *out++ = gram;
  });
}

constinit const OpDef SkipGram::def = define<SkipGram, infer, eval>(
    {.name = "SKIP_GRAM", .options = "SkipGramOptions", .types = {DType::kString}});

}  // namespace oned
