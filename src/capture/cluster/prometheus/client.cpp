#include "capture/cluster/prometheus/client.hpp"

#include <httplib.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"
#include "capture/cluster/prometheus/answer.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLargestAnswer = std::size_t{256} << 20;
constexpr std::size_t kLongestToken = 65536;
constexpr std::size_t kLongestQuote = 200;

struct Url {
  bool secure = false;
  std::string host;
  int port = 0;
  std::string prefix;  // of every path
};

bool visible_ascii(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; });
}

Url parse_url(const std::string& text) {
  if (contains(text, "@")) throw Error("the URL holds credentials", "put a bearer token in --token-file");
  const auto refusal = [&] {
    return Error(fmt::format("--prometheus cannot be \"{}\"", text), "give a URL such as http://prometheus:9090");
  };
  const std::size_t scheme_end = text.find("://");
  const std::string scheme = scheme_end == std::string::npos ? "" : lower(text.substr(0, scheme_end));
  if ((scheme != "http" && scheme != "https") || !visible_ascii(text) ||
      text.find_first_of("?#") != std::string::npos) {
    throw refusal();
  }
  const std::string rest = text.substr(scheme_end + 3);
  Url url{scheme == "https", rest.substr(0, rest.find('/')), scheme == "https" ? 443 : 80, ""};
  url.prefix = rest.substr(url.host.size());
  url.prefix.erase(url.prefix.find_last_not_of('/') + 1);
  if (const std::size_t colon = url.host.rfind(':'); colon != std::string::npos && !url.host.ends_with(']')) {
    const double port = parse_number(url.host.substr(colon + 1)).value_or(0);
    if (port < 1 || port > 65535) throw refusal();
    url.port = static_cast<int>(port);
    url.host.resize(colon);
  }
  if (url.host.starts_with('[') && url.host.ends_with(']')) url.host = url.host.substr(1, url.host.size() - 2);
  if (url.host.empty()) throw refusal();
  return url;
}

std::string read_token(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string content = read_file(path, kLongestToken);
  const std::string_view token = trim(std::string_view(content).substr(content.starts_with(kByteOrderMark) ? 3 : 0));
  if (!visible_ascii(token))
    throw Error(path + " does not hold a token", "it should have the token alone, on one line");
  return std::string(token);
}

httplib::Headers headers_of(const PrometheusOptions& options) {
  httplib::Headers headers{{"User-Agent", "gpuwhy"}, {"Accept", "application/json"}};
  if (options.token_file) headers.emplace("Authorization", "Bearer " + read_token(*options.token_file));
  if (options.tenant && !visible_ascii(*options.tenant))
    throw Error("--tenant is not a tenant ID", "give it as one word");
  if (options.tenant) headers.emplace("X-Scope-OrgID", *options.tenant);
  return headers;
}

// A bundled OpenSSL looks for certificates where they were on the machine that built it. Null leaves the choice to it.
const char* system_certificates() {
  if (std::getenv("SSL_CERT_FILE") != nullptr || std::getenv("SSL_CERT_DIR") != nullptr) return nullptr;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

std::unique_ptr<httplib::ClientImpl> connection_to(const Url& url, const PrometheusOptions& options) {
  std::unique_ptr<httplib::ClientImpl> client = url.secure ? std::make_unique<httplib::SSLClient>(url.host, url.port)
                                                           : std::make_unique<httplib::ClientImpl>(url.host, url.port);
  if (options.ca_file) {
    read_file(*options.ca_file);  // for its error message
    client->set_ca_cert_path(*options.ca_file);
  } else if (const char* bundle = system_certificates()) {
    client->set_ca_cert_path(bundle);
  }
  const std::chrono::milliseconds timeout(std::max(1L, std::lround(options.timeout_seconds * 1000)));
  client->set_connection_timeout(timeout);
  client->set_read_timeout(timeout);
  client->set_write_timeout(timeout);
  client->set_url_encode(false);
  return client;
}

std::string remedy_for(int status) {
  if (status == 401 || status == 403) return "give a valid bearer token with --token-file, and for Mimir a --tenant";
  if (status / 100 == 3) return "redirects are not followed: give the URL that this one leads to";
  if (status == 422 || status >= 500) return "try a shorter --since, a longer --timeout, or one cluster with --label";
  return "give the URL that /api/v1/query is under; for Mimir it ends in /prometheus";
}

}  // namespace

class PrometheusClient::Transport {
 public:
  explicit Transport(const PrometheusOptions& options)
      : options_(options),
        url_(parse_url(options.url)),
        headers_(headers_of(options)),
        client_(connection_to(url_, options)) {}

  bool exposes_token() const {
    const bool local = url_.host == "localhost" || url_.host == "::1" || url_.host.starts_with("127.");
    return options_.token_file && !url_.secure && !local;
  }

  PromAnswer get(const std::string& path, const httplib::Params& parameters) {
    return ask("GET", httplib::append_query_params(path, parameters), "");
  }

  PromAnswer post(const std::string& path, httplib::Params parameters) {
    parameters.emplace("timeout", fmt::format("{:.3f}", options_.timeout_seconds));
    return ask("POST", path, httplib::detail::params_to_query_str(parameters));
  }

 private:
  PromAnswer ask(const std::string& method, const std::string& path, const std::string& form) {
    httplib::Request request;
    request.method = method;
    request.path = url_.prefix + path;
    request.headers = headers_;
    request.body = form;
    if (!form.empty()) request.set_header("Content-Type", "application/x-www-form-urlencoded");
    std::string body;
    const Nanoseconds deadline = steady_time() + std::llround(options_.timeout_seconds * kSecond);
    request.content_receiver = [&](const char* data, std::size_t size, std::uint64_t, std::uint64_t) {
      return body.append(data, size).size() <= kLargestAnswer && steady_time() < deadline;
    };
    const httplib::Result result = client_->send(request);
    if (body.size() > kLargestAnswer) fail("sent more than 256 MiB", "ask about one cluster with --label");
    if (!result) fail_to_connect(result.error(), steady_time() >= deadline - kMillisecond);
    return answer_of(result->status, body);
  }

  PromAnswer answer_of(int status, const std::string& body) const {
    std::optional<PromAnswer> answer = parse_prom_answer(body);
    if (answer && answer->error) fail("refused a query: " + shorten(*answer->error, kLongestQuote), remedy_for(status));
    if (status != 200) fail(fmt::format("answered with HTTP status {}", status), remedy_for(status));
    if (!answer) fail("did not answer as Prometheus does", remedy_for(status));
    return std::move(*answer);
  }

  [[noreturn]] void fail_to_connect(httplib::Error error, bool late) const {
    if (late) fail(fmt::format("did not answer within {} s", options_.timeout_seconds), "raise --timeout");
    if (error == httplib::Error::SSLServerVerification || error == httplib::Error::SSLLoadingCerts) {
      fail("has a certificate that could not be verified", "check the host name, or give its authority with --ca-file");
    }
    fail(error == httplib::Error::Connection ? "cannot be reached" : "broke off the connection",
         "check the URL, http or https included, and that the server is running");
  }

  [[noreturn]] void fail(const std::string& what, const std::string& remedy) const {
    throw Error(options_.url + ' ' + what, remedy, Exit::unavailable);
  }

  PrometheusOptions options_;
  Url url_;
  httplib::Headers headers_;
  std::unique_ptr<httplib::ClientImpl> client_;
};

PrometheusClient::PrometheusClient(const PrometheusOptions& options)
    : transport_(std::make_unique<Transport>(options)) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets that the server may have closed
}

PrometheusClient::~PrometheusClient() = default;

bool PrometheusClient::exposes_token() const { return transport_->exposes_token(); }

std::vector<PromSample> PrometheusClient::query(const std::string& promql, std::int64_t time) {
  PromAnswer answer = transport_->post("/api/v1/query", {{"query", promql}, {"time", std::to_string(time)}});
  warnings_.insert(answer.warnings.begin(), answer.warnings.end());
  return std::move(answer.samples);
}

std::vector<std::string> PrometheusClient::label_values(const std::string& label, const std::string& selector,
                                                        std::int64_t start, std::int64_t end) {
  PromAnswer answer =
      transport_->get(fmt::format("/api/v1/label/{}/values", label),
                      {{"match[]", selector}, {"start", std::to_string(start)}, {"end", std::to_string(end)}});
  warnings_.insert(answer.warnings.begin(), answer.warnings.end());
  return std::move(answer.values);
}

}  // namespace gpuwhy
