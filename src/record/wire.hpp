// What the injected library and `gpuwhy run` say to each other over a socket. Both come from one build, so unlike the
// file format this may change freely.
//
// The library sends a Hello, then Device, Window, Batch, LabelBatch, Payloads, Pending and Note records, with CUDA's
// own device ordinals for GPUs. `gpuwhy run` answers with one-byte orders.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "record/labels.hpp"
#include "record/payloads.hpp"

namespace gpuwhy::record {

inline constexpr const char* kSocketVariable = "GPUWHY_SOCKET";
inline constexpr const char* kCuptiFoldersVariable = "GPUWHY_CUPTI_FOLDERS";  // separated by colons

inline constexpr const char* kNoPythonVariable = "GPUWHY_NO_PYTHON";

// To label is to trace and, besides, to note where in the program each call into CUDA comes from.
enum class Order : char { label = 'l', trace = 't', rest = 'r' };

struct Hello {
  static constexpr std::uint64_t kType = 100;
  Process process;
  std::string cupti_path;  // empty if it cannot trace
  static void fields(auto& r, auto& f) { f(r.process, r.cupti_path); }
};

// Activity whose names are positions in its own table, so that the library keeps nothing between batches.
struct Batch {
  static constexpr std::uint64_t kType = 101;
  std::vector<std::string> names;
  Activity activity;
  static void fields(auto& r, auto& f) { f(r.names, r.activity); }
};

// Likewise.
struct LabelBatch {
  static constexpr std::uint64_t kType = 103;
  std::vector<std::string> names;
  Labels labels;
  static void fields(auto& r, auto& f) { f(r.names, r.labels); }
};

// The process has launched work that has not finished, and so is not in a Batch yet.
struct Pending {
  static constexpr std::uint64_t kType = 102;
  static void fields(auto& /*r*/, auto& /*f*/) {}
};

// An address in Linux's abstract namespace, which leaves no file behind.
class SocketAddress {
 public:
  explicit SocketAddress(std::string_view name)
      : size_(offsetof(sockaddr_un, sun_path) + 1 + name.copy(&address_.sun_path[1], sizeof address_.sun_path - 1)) {}

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{AF_UNIX, {}};
  socklen_t size_;
};

}  // namespace gpuwhy::record
