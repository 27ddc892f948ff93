#include "capture/cluster/prometheus/client.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/cluster/prometheus/answer.hpp"
#include "capture/cluster/prometheus/curl.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLargestAnswer = std::size_t{256} << 20;
constexpr std::size_t kLongestToken = 65536;
constexpr std::size_t kLongestQuote = 200;

template <typename T>
using CurlOwned = std::unique_ptr<T, void (*)(T*)>;

bool visible_ascii(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string read_token(const std::string& path) {
  const std::string content = decode_text(path, read_file(path, kLongestToken));
  if (visible_ascii(trim(content))) return std::string(trim(content));
  throw Error(path + " does not hold a token", "it should have the token alone, on one line");
}

// A bundled libcurl knows only where the certificates were on the machine that built it. These are the places of
// Debian, Red Hat and SUSE.
const char* system_certificates() {
  if (const char* path = std::getenv("SSL_CERT_FILE")) return path;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

std::size_t receive(const char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  return static_cast<std::string*>(body)->append(bytes, size).size() <= kLargestAnswer ? size : 0;
}

std::string remedy_for(long status) {
  if (status == 401 || status == 403) return "give a valid bearer token with --token-file, and for Mimir a --tenant";
  if (status / 100 == 3) return "redirects are not followed: give the URL that this one leads to";
  if (status == 422 || status >= 500) return "try a shorter --since, a longer --timeout, or one cluster with --label";
  return "give the URL that /api/v1/query is under; for Mimir it ends in /prometheus";
}

}  // namespace

class PrometheusClient::Transport {
 public:
  explicit Transport(PrometheusOptions options) : options_(std::move(options)) {
    const std::string& url = options_.url;
    if (contains(url, "@")) throw Error("the URL holds credentials", "put a bearer token in --token-file");
    const std::string scheme = part_of_url(CURLUPART_SCHEME);
    if ((scheme != "http" && scheme != "https") || url.find_first_of("?#") != kNowhere) {
      throw Error(fmt::format("--prometheus cannot be \"{}\"", url), "give a URL such as http://prometheus:9090");
    }
    if (options_.tenant && !visible_ascii(*options_.tenant))
      throw Error("--tenant is not a tenant ID", "give it as one word");
    if (options_.ca_file) read_file(*options_.ca_file);  // for its error message
    add_header("Accept: application/json");
    if (options_.token_file) add_header("Authorization: Bearer " + read_token(*options_.token_file));
    if (options_.tenant) add_header("X-Scope-OrgID: " + *options_.tenant);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "gpuwhy");
    set(CURLOPT_PROXY, "");  // the environment's is for the internet, and would see the token
    set(CURLOPT_CAINFO, options_.ca_file ? options_.ca_file->c_str() : system_certificates());
    set(CURLOPT_CAPATH, options_.ca_file ? nullptr : std::getenv("SSL_CERT_DIR"));
    set(CURLOPT_TIMEOUT_MS, std::max(1L, std::lround(options_.timeout_seconds * 1000)));
    set(CURLOPT_WRITEFUNCTION, receive);
  }

  bool exposes_token() const {
    const std::string host = part_of_url(CURLUPART_HOST);
    const bool loopback = host.starts_with("127.") && host.find_first_not_of("0123456789.") == kNowhere;
    return options_.token_file && part_of_url(CURLUPART_SCHEME) == "http" &&
           !(loopback || host == "localhost" || host == "[::1]");
  }

  std::string escape(const std::string& text) const {
    return std::unique_ptr<char, void (*)(void*)>(curl_.easy_escape(easy_.get(), text.c_str(), 0), curl_.free).get();
  }

  PromAnswer get(const std::string& path) {
    set(CURLOPT_HTTPGET, 1L);
    return ask(path);
  }

  PromAnswer post(const std::string& path, const std::string& form) {
    set(CURLOPT_COPYPOSTFIELDS, fmt::format("{}&timeout={:.3f}", form, options_.timeout_seconds).c_str());
    return ask(path);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_.easy_setopt(easy_.get(), option, value);
  }

  void add_header(const std::string& line) { headers_.reset(curl_.slist_append(headers_.release(), line.c_str())); }

  // Empty if it is no URL.
  std::string part_of_url(CURLUPart part) const {
    const CurlOwned<CURLU> url(curl_.url(), curl_.url_cleanup);
    char* text = nullptr;
    if (curl_.url_set(url.get(), CURLUPART_URL, options_.url.c_str(), 0) != CURLUE_OK) return "";
    if (curl_.url_get(url.get(), part, &text, 0) != CURLUE_OK) return "";
    return std::unique_ptr<char, void (*)(void*)>(text, curl_.free).get();
  }

  PromAnswer ask(const std::string& path) {
    std::string body;
    set(CURLOPT_URL, (options_.url.substr(0, options_.url.find_last_not_of('/') + 1) + path).c_str());
    set(CURLOPT_WRITEDATA, &body);
    if (const CURLcode failure = curl_.easy_perform(easy_.get()); failure != CURLE_OK) fail(failure);
    long status = 0;
    curl_.easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    std::optional<PromAnswer> answer = parse_prom_answer(body);
    if (answer && answer->error) fail("refused a query: " + shorten(*answer->error, kLongestQuote), remedy_for(status));
    if (status != 200) fail(fmt::format("answered with HTTP status {}", status), remedy_for(status));
    if (!answer) fail("did not answer as Prometheus does", remedy_for(status));
    return std::move(*answer);
  }

  [[noreturn]] void fail(CURLcode code) const {
    if (code == CURLE_WRITE_ERROR) fail("sent more than 256 MiB", "ask about one cluster with --label");
    if (code == CURLE_OPERATION_TIMEDOUT)
      fail(fmt::format("did not answer within {} s", options_.timeout_seconds), "raise --timeout");
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      fail("has a certificate that could not be verified", "check the host name, or give its authority with --ca-file");
    }
    fail(code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ? "cannot be reached"
                                                                             : "broke off the connection",
         "check the URL, http or https included, and that the server is running");
  }

  [[noreturn]] void fail(const std::string& what, const std::string& remedy) const {
    throw Error(options_.url + ' ' + what, remedy, Exit::unavailable);
  }

  PrometheusOptions options_;
  Curl curl_;
  CurlOwned<curl_slist> headers_{nullptr, curl_.slist_free_all};
  CurlOwned<CURL> easy_{curl_.easy_init(), curl_.easy_cleanup};
};

PrometheusClient::PrometheusClient(const PrometheusOptions& options)
    : transport_(std::make_unique<Transport>(options)) {}

PrometheusClient::~PrometheusClient() = default;

bool PrometheusClient::exposes_token() const { return transport_->exposes_token(); }

std::vector<PromSample> PrometheusClient::query(const std::string& promql, std::int64_t time) {
  PromAnswer answer =
      transport_->post("/api/v1/query", fmt::format("query={}&time={}", transport_->escape(promql), time));
  warnings_.insert(answer.warnings.begin(), answer.warnings.end());
  return std::move(answer.samples);
}

std::vector<std::string> PrometheusClient::label_values(const std::string& label, const std::string& selector,
                                                        std::int64_t start, std::int64_t end) {
  PromAnswer answer = transport_->get(fmt::format("/api/v1/label/{}/values?match%5B%5D={}&start={}&end={}", label,
                                                  transport_->escape(selector), start, end));
  warnings_.insert(answer.warnings.begin(), answer.warnings.end());
  return std::move(answer.values);
}

}  // namespace gpuwhy
