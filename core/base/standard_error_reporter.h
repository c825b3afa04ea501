#pragma once

#include <cstdio>

#include "core/base/reporter.h"
#include "core/base/text.h"

namespace oned {

/// For the C libraries, which have no other way to speak. It drops details.
class StandardErrorReporter : public Reporter {
 public:
  explicit StandardErrorReporter(const char* speaker) : speaker_(speaker) {}

  void log(Severity severity, std::string_view line) override {
    if (severity == Severity::kDetail) return;
    const char* kind = severity == Severity::kWarning ? ": warning: " : ": ";
    std::fputs(concat(speaker_, kind, line, '\n').c_str(), stderr);
  }

 private:
  const char* speaker_;
};

}  // namespace oned
