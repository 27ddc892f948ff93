#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "base/descriptor.hpp"

struct event_base;
struct evhttp;

namespace gpuwhy {

struct HttpReply {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

// Answers GET and HEAD from one event loop on a thread of its own, so a stalled client holds a socket and no more.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(std::string_view path)>;

  // `address` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Port 0 takes a free one. Throws Error.
  explicit HttpServer(const std::string& address);
  ~HttpServer();

  void start(Handler handler);
  const std::string& address() const { return address_; }  // with the port that was taken

 private:
  std::unique_ptr<event_base, void (*)(event_base*)> base_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  Descriptor stop_;
  std::string address_;
  Handler handler_;
  std::thread loop_;
};

}  // namespace gpuwhy
