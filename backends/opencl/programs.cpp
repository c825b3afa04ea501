#include "backends/opencl/programs.h"

#include <algorithm>

namespace oned::opencl {
namespace {

struct SourceFile {
  std::string_view stem;
  std::string_view text;
};
constexpr SourceFile kSources[] = {
#include <opencl_sources.inc>
};

std::string_view text_of(std::string_view stem) {
  const SourceFile* found = std::ranges::find(kSources, stem, &SourceFile::stem);
  assert(found != std::end(kSources));
  return found->text;
}

}  // namespace

const Code& Programs::get(const std::string& kernel, const std::string& options,
                          const DiskCache& cache) {
  const std::scoped_lock lock(mutex_);
  Outcome& outcome = built_[{kernel, options}];
  if (!outcome.code && outcome.failure.empty()) {
    try {
      outcome.code = build(kernel, options, cache);
    } catch (const Error& error) {
      outcome.failure = error.what();
    }
  }
  require(outcome.code != nullptr, outcome.failure);
  return *outcome.code;
}

std::unique_ptr<Code> Programs::build(const std::string& kernel, const std::string& options,
                                      const DiskCache& cache) const {
  const std::string source = concat(text_of("arguments"), text_of("common"), "#line 1 \"", kernel,
                                    ".cl\"\n", text_of(kernel));
  const std::string key = concat(options, '\n', source);
  if (const std::optional<std::string> binary = cache.load("program", key)) {
    try {
      return driver_.load(*binary, kernel, options);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the source may still build.
    }
  }
  std::unique_ptr<Code> code = driver_.compile(source, kernel, options);
  const std::string binary = cache.keeps() ? code->binary() : "";
  if (!binary.empty()) cache.store("program", key, binary);
  return code;
}

}  // namespace oned::opencl
