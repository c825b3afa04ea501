#include "server/refusal.h"

#include <algorithm>

#include "core/base/error.h"
#include "server/log.h"

namespace oned {
namespace {

struct CodeFacts {
  Code code;
  std::string_view name;
  int http_status;
};

constexpr CodeFacts kCodes[] = {
    {Code::kInternal, "INTERNAL", 500},
    {Code::kOk, "OK", 200},
    {Code::kCancelled, "CANCELLED", 499},
    {Code::kInvalid, "INVALID_ARGUMENT", 400},
    {Code::kDeadline, "DEADLINE_EXCEEDED", 504},
    {Code::kNotFound, "NOT_FOUND", 404},
    {Code::kExists, "ALREADY_EXISTS", 400},
    {Code::kDenied, "PERMISSION_DENIED", 403},
    {Code::kExhausted, "RESOURCE_EXHAUSTED", 413},
    {Code::kPrecondition, "FAILED_PRECONDITION", 400},
    {Code::kUnimplemented, "UNIMPLEMENTED", 501},
    {Code::kUnavailable, "UNAVAILABLE", 503},
    {Code::kDataLoss, "DATA_LOSS", 400},
    {Code::kUnauthenticated, "UNAUTHENTICATED", 401},
};

const CodeFacts& facts_of(Code code) {
  const auto* found = std::ranges::find(kCodes, code, &CodeFacts::code);
  return found != std::end(kCodes) ? *found : kCodes[0];
}

}  // namespace

std::string_view code_name(Code code) { return facts_of(code).name; }

int http_status(Code code) { return facts_of(code).http_status; }

Refusal Refusal::current() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    return {error.kind() == ErrorKind::kUnavailable ? Code::kUnavailable : Code::kInvalid,
            error.what()};
  } catch (const std::bad_alloc&) {
    return {Code::kExhausted, "the daemon's machine has too little memory for it"};
  } catch (const std::exception& error) {
    log(Severity::kWarning, error.what());
    return {Code::kInternal, error.what()};
  }
}

}  // namespace oned
