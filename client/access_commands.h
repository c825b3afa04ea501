#pragma once

// `onecc login`, `logout` and `token`.

#include "client/queries.h"

namespace oned {

void log_in(const Query& query);
void log_out(const Query& query);
void create_token(const Query& query);
void list_tokens(const Query& query);
void revoke_token(const Query& query);

}  // namespace oned
