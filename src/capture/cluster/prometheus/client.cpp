#include "capture/cluster/prometheus/client.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"
#include "capture/cluster/prometheus/curl.hpp"
#include "capture/cluster/prometheus/reply.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLongestToken = 65536;
constexpr int kMostTries = 4;
constexpr Nanoseconds kFirstPause = kSecond / 4;  // doubles with each try
constexpr double kLongestPauseSeconds = 1e9;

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

Nanoseconds nanoseconds_in(double seconds) { return std::llround(seconds * kSecond); }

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
    set(CURLOPT_ACCEPT_ENCODING, "");  // all that libcurl can unpack
    set(CURLOPT_HEADERFUNCTION, PromReply::take_header);
    set(CURLOPT_WRITEFUNCTION, PromReply::take_body);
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
    return ask(path, PromQuestion::label);
  }

  PromAnswer post(const std::string& path, const std::string& form) {
    set(CURLOPT_COPYPOSTFIELDS, fmt::format("{}&timeout={:.3f}", form, options_.timeout_seconds).c_str());
    return ask(path, PromQuestion::query);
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

  PromReply send(Nanoseconds deadline) {
    PromReply reply;
    set(CURLOPT_HEADERDATA, &reply);
    set(CURLOPT_WRITEDATA, &reply);
    set(CURLOPT_TIMEOUT_MS, std::max<long>(1, (deadline - steady_time()) / 1'000'000));
    reply.code = curl_.easy_perform(easy_.get());
    curl_.easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    has_replied_ |= reply.status != 0;
    return reply;
  }

  // Retry-After is in seconds or a date. A date is held against the server's clock, which may differ from ours.
  double seconds_to_wait(const PromReply& reply) const {
    const auto date = [&](const std::string& name) { return curl_.getdate(reply.header(name).c_str(), nullptr); };
    const std::int64_t now = date("date") > 0 ? date("date") : wall_time() / kSecond;
    const double seconds = parse_number(reply.header("retry-after")).value_or(date("retry-after") - now);
    return std::clamp(seconds, 0.0, kLongestPauseSeconds);
  }

  PromAnswer ask(const std::string& path, PromQuestion question) {
    set(CURLOPT_URL, (options_.url.substr(0, options_.url.find_last_not_of('/') + 1) + path).c_str());
    const Nanoseconds deadline = steady_time() + nanoseconds_in(options_.timeout_seconds);
    Nanoseconds next_try = not_before_;
    for (int tries = 0; tries < kMostTries && next_try < deadline; ++tries) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(next_try - steady_time()));
      const PromReply reply = send(deadline);
      std::optional<PromAnswer> answer =
          reply.code == CURLE_OK ? parse_prom_answer(reply.body, question) : std::nullopt;
      const std::optional<ServerTrouble> trouble = trouble_with(reply, answer, options_.timeout_seconds);
      if (!trouble) {
        answer->marked_partial |= reply.status == 206 || !reply.header("m3-results-limited").empty();
        return std::move(*answer);
      }
      last_trouble_ = *trouble;
      // A server that could never be reached is more likely a wrong URL than one that is restarting.
      if (!trouble->may_pass || (!has_replied_ && reply.code == CURLE_COULDNT_CONNECT)) break;
      const Nanoseconds wait = nanoseconds_in(seconds_to_wait(reply));
      if (wait > 0) last_trouble_.what += ", and asks for a wait of " + format_duration(wait);
      not_before_ = steady_time() + wait;
      next_try = steady_time() + std::max(wait, kFirstPause << tries);
    }
    throw Error(options_.url + ' ' + last_trouble_.what, last_trouble_.remedy, Exit::unavailable);
  }

  PrometheusOptions options_;
  bool has_replied_ = false;
  Nanoseconds not_before_ = 0;  // a Retry-After holds for the next request too
  ServerTrouble last_trouble_;
  Curl curl_;
  CurlOwned<curl_slist> headers_{nullptr, curl_.slist_free_all};
  CurlOwned<CURL> easy_{curl_.easy_init(), curl_.easy_cleanup};
};

PrometheusClient::PrometheusClient(const PrometheusOptions& options)
    : transport_(std::make_unique<Transport>(options)) {}

PrometheusClient::~PrometheusClient() = default;

bool PrometheusClient::exposes_token() const { return transport_->exposes_token(); }

PromAnswer PrometheusClient::query(const std::string& promql, std::int64_t time) {
  return transport_->post("/api/v1/query", fmt::format("query={}&time={}", transport_->escape(promql), time));
}

PromAnswer PrometheusClient::label_values(const std::string& label, const std::string& selector, std::int64_t start,
                                          std::int64_t end) {
  return transport_->get(fmt::format("/api/v1/label/{}/values?match%5B%5D={}&start={}&end={}", label,
                                     transport_->escape(selector), start, end));
}

}  // namespace gpuwhy
