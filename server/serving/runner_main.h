#pragma once

#include "server/message_socket.h"

namespace oned {

class Backends;
namespace v1 {
class Assignment;
}

/// A runner's end: opens the assigned model, and answers the daemon until it hangs up.
void run_runner(const v1::Assignment& assignment, const Backends& backends, MessageSocket& daemon);

}  // namespace oned
