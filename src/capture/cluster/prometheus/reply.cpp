#include "capture/cluster/prometheus/reply.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLargestAnswer = std::size_t{256} << 20;
constexpr std::size_t kMostHeaders = 1000;
constexpr std::size_t kLongestQuote = 200;

std::string remedy_for(long status) {
  if (status == 401 || status == 403) return "give a valid bearer token with --token-file, and for Mimir a --tenant";
  if (status == 429) return "try again later, allow longer waits with --timeout, or have the rate limit raised";
  if (status / 100 == 3) return "redirects are not followed: give the URL that this one leads to";
  if (status == 408 || status == 413 || status == 422 || status >= 500) {
    return "try a shorter --since, a longer --timeout, or one cluster with --label";
  }
  return "give the URL that /api/v1/query is under; for Mimir it ends in /prometheus";
}

ServerTrouble refusal(long status, const std::optional<PromAnswer>& answer) {
  const std::string reason = answer && answer->error ? ": " + shorten(*answer->error, kLongestQuote) : "";
  const std::string what = status == 429    ? "is at its rate limit (HTTP status 429)"
                           : reason.empty() ? fmt::format("answered with HTTP status {}", status)
                                            : "refused a query";
  const bool overloaded = status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
  // A query that took the server too long would only load it again.
  return {what + reason, remedy_for(status), overloaded && !(answer && answer->timed_out)};
}

ServerTrouble broken_transfer(const PromReply& reply, double timeout_seconds) {
  const std::string encoding = shorten(reply.header("content-encoding"), kLongestQuote);
  if (reply.too_large) {
    return {encoding.empty() ? "sent more than 256 MiB" : "sent " + encoding + " that unpacks to more than 256 MiB",
            "ask about one cluster with --label"};
  }
  constexpr const char* kCheckUrl = "check the URL, http or https included, and that the server is running";
  switch (reply.code) {
    case CURLE_BAD_CONTENT_ENCODING:
    case CURLE_WRITE_ERROR:  // what follows the end of a compressed stream
      return {fmt::format("sent a reply in the encoding \"{}\" that could not be unpacked", encoding),
              "have the server, or the proxy in front of it, send one stream of gzip or no compression"};
    case CURLE_OPERATION_TIMEDOUT:
      return {fmt::format("did not answer within {} s", timeout_seconds), "raise --timeout"};
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return {"has a certificate that could not be verified",
              "check the host name, or give its authority with --ca-file"};
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
      return {"cannot be reached", kCheckUrl, true};
    default:
      return {"broke off the connection", kCheckUrl, true};
  }
}

}  // namespace

std::string PromReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::size_t PromReply::take_header(const char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  auto& headers = static_cast<PromReply*>(reply)->headers;
  const std::string_view line(bytes, size);
  if (const std::size_t colon = line.find(':'); colon != kNowhere && headers.size() < kMostHeaders) {
    headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

std::size_t PromReply::take_body(const char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  PromReply& self = *static_cast<PromReply*>(reply);
  self.too_large |= self.body.size() + size > kLargestAnswer;
  if (self.too_large) return 0;
  self.body.append(bytes, size);
  return size;
}

std::optional<ServerTrouble> trouble_with(const PromReply& reply, const std::optional<PromAnswer>& answer,
                                          double timeout_seconds) {
  if (reply.status >= 300 || (answer && answer->error)) return refusal(reply.status, answer);
  if (reply.code != CURLE_OK) return broken_transfer(reply, timeout_seconds);
  if (answer) return std::nullopt;
  if (trim(reply.body).starts_with(R"({"status":)") && !trim(reply.body).ends_with('}')) {
    return ServerTrouble{"sent an answer that is cut short", remedy_for(500), true};
  }
  return ServerTrouble{"did not answer as Prometheus does", remedy_for(reply.status)};
}

}  // namespace gpuwhy
