#include "cli/live/http_server.hpp"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLargestRequest = 8192;
constexpr int kIdleSeconds = 20;
constexpr rlim_t kMostDescriptors = 4096;  // and so connections, which bounds their memory
constexpr timeval kAcceptPause{0, 100'000};

struct Endpoint {
  std::string host;
  std::string port;
};

Endpoint endpoint_of(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string port = colon == std::string::npos ? "" : address.substr(colon + 1);
  if (port.find_first_not_of("0123456789") != std::string::npos || parse_number(port).value_or(1e9) > 65535) {
    throw bad_value("--listen", address, "give HOST:PORT, such as 127.0.0.1:9410");
  }
  const std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) return {host.substr(1, host.size() - 2), port};
  return {host.empty() ? "0.0.0.0" : host, port};
}

[[noreturn]] void cannot_listen(const std::string& address, std::string_view reason) {
  throw Error(fmt::format("cannot listen on {}: {}", address, reason),
              "give --listen an address of this host and a free port");
}

evconnlistener* listen_on(event_base* base, const std::string& address) {
  const Endpoint endpoint = endpoint_of(address);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int result = getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), &hints, &found);
  if (result != 0) cannot_listen(address, gai_strerror(result));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  evconnlistener* listener =
      evconnlistener_new_bind(base, nullptr, nullptr, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                              SOMAXCONN, found->ai_addr, static_cast<int>(found->ai_addrlen));
  if (listener == nullptr) cannot_listen(address, std::strerror(errno));
  // Connections inherit it. A reply goes out in several writes, and the last would wait 40 ms for an acknowledgement.
  const int on = 1;
  setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return listener;
}

std::string address_of(evconnlistener* listener) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  getsockname(evconnlistener_get_fd(listener), address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

void limit_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::min(limit.rlim_max, kMostDescriptors);
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Out of descriptors, the listener would be ready again at once and spin.
void pause_accepting(evconnlistener* listener, void* /*http*/) {
  const auto resume = [](evutil_socket_t, short, void* paused) {
    evconnlistener_enable(static_cast<evconnlistener*>(paused));
  };
  evconnlistener_disable(listener);
  event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener, &kAcceptPause);
}

// libevent goes on reading while it writes a reply, so a client that only sends would otherwise fill our memory.
bufferevent* new_connection(event_base* base, void* /*unused*/) {
  bufferevent* connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
  if (connection != nullptr) bufferevent_setwatermark(connection, EV_READ, 0, 2 * kLargestRequest);
  return connection;
}

void answer(evhttp_request* request, void* handler) {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const HttpReply reply = (*static_cast<HttpServer::Handler*>(handler))(path != nullptr ? path : "");
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", reply.content_type.c_str());
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), reply.body.data(), reply.body.size());
  }
  evhttp_send_reply(request, reply.status, nullptr, nullptr);
}

}  // namespace

HttpServer::HttpServer(const std::string& address)
    : base_(event_base_new(), event_base_free),
      http_(evhttp_new(base_.get()), evhttp_free),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  evhttp* http = http_.get();
  evconnlistener* listener = listen_on(base_.get(), address);
  evhttp_bind_listener(http, listener);
  evconnlistener_set_error_cb(listener, pause_accepting);
  address_ = address_of(listener);
  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_max_headers_size(http, kLargestRequest);
  evhttp_set_max_body_size(http, kLargestRequest);
  evhttp_set_timeout(http, kIdleSeconds);
  evhttp_set_bevcb(http, new_connection, nullptr);
  evhttp_set_gencb(http, answer, &handler_);
}

HttpServer::~HttpServer() {
  eventfd_write(stop_.get(), 1);
  if (loop_.joinable()) loop_.join();
}

void HttpServer::start(Handler handler) {
  std::signal(SIGPIPE, SIG_IGN);
  limit_descriptors();
  handler_ = std::move(handler);
  event_base* base = base_.get();
  const auto stop = [](evutil_socket_t, short, void* loop) { event_base_loopbreak(static_cast<event_base*>(loop)); };
  event_base_once(base, stop_.get(), EV_READ, stop, base, nullptr);
  loop_ = std::thread(event_base_dispatch, base);
}

}  // namespace gpuwhy
