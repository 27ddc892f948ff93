#pragma once

#include <string>

#include "model/units.hpp"

namespace gpuwhy {

// Calls a gRPC method with an empty request over a Unix socket, and returns the reply's message. Throws Error.
std::string call_grpc(const std::string& socket_path, const std::string& method, Nanoseconds timeout);

}  // namespace gpuwhy
