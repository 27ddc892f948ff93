// The sockets on which gpuwhy hears from its own code inside a program. They have a name, but no file.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string_view>

#include "base/descriptor.hpp"
#include "record/wire.hpp"

namespace gpuwhy {

// It does not block. None, with the reason in errno, if it cannot be opened.
inline Descriptor listen_on(std::string_view name) {
  Descriptor server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const record::SocketAddress address(name);
  if (bind(server.get(), address.get(), address.size()) != 0 || listen(server.get(), SOMAXCONN) != 0) {
    return Descriptor();
  }
  return server;
}

// Such a socket has no permissions, so whoever listens has to turn other users away.
inline std::optional<uid_t> user_at(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

}  // namespace gpuwhy
