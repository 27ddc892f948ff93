// One HTTP reply as libcurl delivers it, and what it means if it is a failure.
#pragma once

#include <curl/curl.h>

#include <map>
#include <optional>
#include <string>

#include "capture/cluster/prometheus/answer.hpp"

namespace gpuwhy {

struct PromReply {
  CURLcode code = CURLE_OK;
  long status = 0;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;                            // unpacked
  bool too_large = false;

  std::string header(const std::string& name) const;  // empty if absent

  // libcurl's callbacks.
  static std::size_t take_header(const char* bytes, std::size_t one, std::size_t size, void* reply);
  static std::size_t take_body(const char* bytes, std::size_t one, std::size_t size, void* reply);
};

struct ServerTrouble {
  std::string what;  // follows the server's URL
  std::string remedy;
  bool may_pass = false;  // so that asking again is worth it
};

// Nothing if the reply, which holds `answer`, is a success.
std::optional<ServerTrouble> trouble_with(const PromReply& reply, const std::optional<PromAnswer>& answer,
                                          double timeout_seconds);

}  // namespace gpuwhy
