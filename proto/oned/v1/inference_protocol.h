#pragma once

// What docs/serving.md adds to inference.proto, for both of its sides.
namespace oned::v1 {

inline constexpr char kInferenceService[] = "/inference.GRPCInferenceService/";

/// Trailing metadata of an error that the daemon itself has sent, as opposed to a broken link.
inline constexpr char kRefusalKey[] = "oned-refusal";
inline constexpr char kQueueIsFull[] = "busy";
inline constexpr char kTooManyCalls[] = "rate";
inline constexpr char kRegionIsUnknown[] = "region";

/// Metadata that ties a region to a process, for a transport that does not name the caller's.
inline constexpr char kProcessKey[] = "oned-pid";

}  // namespace oned::v1
