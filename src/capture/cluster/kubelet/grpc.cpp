// One unary call is a POST over HTTP/2, which nghttp2 speaks; gRPC's own library would be larger than the exporter.
#include "capture/cluster/kubelet/grpc.hpp"

#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "capture/clock.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kPrefixBytes = 5;  // a compression flag and a length
constexpr std::size_t kLargestReply = std::size_t{16} << 20;

using Session = std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)>;

struct Reply {
  std::string body;
  std::string status;
  std::string message;
  bool closed = false;
};

[[noreturn]] void fail(const std::string& cause) {
  throw Error(cause, "check the socket's path and permissions", Exit::unavailable);
}

int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
              std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
              void* reply) {
  const std::string key(name, name + name_size);
  if (key == "grpc-status") static_cast<Reply*>(reply)->status.assign(value, value + value_size);
  if (key == "grpc-message") static_cast<Reply*>(reply)->message.assign(value, value + value_size);
  return 0;
}

int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t /*stream*/, const std::uint8_t* data,
            std::size_t size, void* reply) {
  static_cast<Reply*>(reply)->body.append(data, data + size);
  return 0;
}

int on_close(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint32_t /*error*/, void* reply) {
  static_cast<Reply*>(reply)->closed = true;
  return 0;
}

ssize_t write_empty_message(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint8_t* to, std::size_t room,
                            std::uint32_t* flags, nghttp2_data_source* /*source*/, void* /*reply*/) {
  if (room < kPrefixBytes) return NGHTTP2_ERR_CALLBACK_FAILURE;
  std::fill_n(to, kPrefixBytes, 0);
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  return kPrefixBytes;
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

Session start_call(const std::string& method, Reply& reply) {
  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
  nghttp2_session* session = nullptr;
  const int result = nghttp2_session_client_new(&session, callbacks, &reply);
  nghttp2_session_callbacks_del(callbacks);
  if (result != 0) throw std::bad_alloc();

  const std::array headers{header(":method", "POST"),
                           header(":scheme", "http"),
                           header(":path", method),
                           header(":authority", "localhost"),
                           header("content-type", "application/grpc"),
                           header("te", "trailers")};
  const nghttp2_data_provider request{{}, write_empty_message};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
  nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &request, nullptr);
  return {session, nghttp2_session_del};
}

Descriptor connect_to(const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) fail("the path is too long for a socket");
  path.copy(address.sun_path, path.size());
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) fail(std::strerror(errno));
  return connection;
}

// A client sends a few hundred bytes, so a full socket means that nobody is reading.
void send_pending(const Session& session, int connection) {
  const std::uint8_t* data = nullptr;
  while (const ssize_t size = nghttp2_session_mem_send(session.get(), &data)) {
    if (size < 0 || send(connection, data, size, MSG_NOSIGNAL) != size) fail("the connection broke");
  }
}

void receive(const Session& session, int connection, Nanoseconds deadline) {
  const Nanoseconds left = deadline - steady_time();
  if (left <= 0) fail("no answer came in time");
  pollfd waiting{connection, POLLIN, 0};
  if (poll(&waiting, 1, static_cast<int>(left / kMillisecond) + 1) <= 0) return;
  std::array<std::uint8_t, 16384> buffer{};
  const ssize_t size = recv(connection, buffer.data(), buffer.size(), 0);
  if (size <= 0) fail("the connection broke");
  if (nghttp2_session_mem_recv(session.get(), buffer.data(), size) < 0) fail("the answer is not gRPC");
}

std::size_t stated_length(std::string_view body) {
  std::size_t length = 0;
  for (const char byte : body.substr(1, 4)) length = length << 8 | static_cast<std::uint8_t>(byte);
  return length;
}

}  // namespace

std::string call_grpc(const std::string& socket_path, const std::string& method, Nanoseconds timeout) {
  const Nanoseconds deadline = steady_time() + timeout;
  const Descriptor connection = connect_to(socket_path);
  Reply reply;
  const Session session = start_call(method, reply);
  while (!reply.closed) {
    send_pending(session, connection.get());
    receive(session, connection.get(), deadline);
    if (reply.body.size() > kLargestReply) fail("the answer is larger than 16 MiB");
  }
  if (reply.status != "0") fail("the call ended with gRPC status " + reply.status + ": " + reply.message);
  const std::string& body = reply.body;
  if (body.size() < kPrefixBytes || body[0] != 0 || stated_length(body) != body.size() - kPrefixBytes) {
    fail("the answer is not one plain gRPC message");
  }
  return body.substr(kPrefixBytes);
}

}  // namespace gpuwhy
