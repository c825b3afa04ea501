#pragma once

// Where a submitted job's outputs go, which only the client remembers.

#include <optional>

#include "core/options/invocation.h"
#include "proto/oned/v1/client_files.pb.h"

namespace oned {

/// With a `variant_folder`, each output goes to its place within that.
v1::Ticket make_ticket(const std::vector<Invocation>& steps,
                       const std::filesystem::path& variant_folder);

/// Fails if tickets cannot be kept.
void prepare_tickets();
void store_ticket(const std::string& job, const v1::Ticket& ticket);
std::optional<v1::Ticket> find_ticket(const std::string& job);
void drop_old_tickets();

}  // namespace oned
