// Gathers the planes, lines and events of a profile into a Recording. In JSON, they are processes and threads.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "import/formats/jax/event.hpp"
#include "import/formats/jax/labels.hpp"

namespace gpuwhy::jax {

class Profile {
 public:
  enum class Holds : std::uint8_t { nothing, gpu, host };
  struct Plane {
    Holds holds = Holds::nothing;
    ProfilerId machine = 0;
    ProfilerId gpu = 0;
  };
  struct Line {
    enum class Kind : std::uint8_t { unused, stream, sources, thread };
    Plane plane;
    Kind kind = Kind::unused;
    ProfilerId id = 0;  // of a thread, or of a stream
  };

  explicit Profile(std::string name) : name_(std::move(name)) {}

  Plane add_plane(std::string_view name);
  void describe(const Plane& plane, const Stat& stat);
  static Line line_of(const Plane& plane, ProfilerId id, std::string_view name);
  // Throws Error past the limit, as does `count`, which is for whatever else a reader keeps.
  void add(const Line& line, const Event& event);
  void count();

  Warnings& warnings() { return builder_.recording().warnings; }
  // Throws Error if no GPU did any work.
  Recording finish(const std::string& host, const Protos& protos);

 private:
  struct SourceSpan {
    Interval time;
    NameId text = 0;
  };
  struct Device {
    DeviceInfo info;
    double memory_gbps = 0;
    std::vector<Origin> origins;                            // beside its events
    std::map<ProfilerId, std::vector<SourceSpan>> sources;  // by stream
  };
  struct Call {
    Interval time;
    std::int64_t correlation = 0;
    NameId name = 0;
    bool of_program = false;
  };
  using Thread = std::pair<ProfilerId, ProfilerId>;  // its machine and id

  void add_work(const Line& line, const Event& event);
  void add_host_event(const Line& line, const Event& event);
  ProfilerId ranged_thread(const Thread& thread, const std::vector<Call>& calls) const;
  void add_calls();
  DeviceInfo info_of(const Device& device, const std::string& host);
  static void find_sources(const Gpu& gpu, Device& device);
  [[noreturn]] void refuse();

  std::string name_;
  TimelineBuilder builder_;
  std::map<std::string, ProfilerId, std::less<>> machines_;
  std::map<std::pair<ProfilerId, int>, ProfilerId> gpu_ids_;  // by machine and index
  std::deque<Device> devices_;
  std::map<Thread, std::vector<Call>> calls_;
  std::map<Thread, std::vector<Interval>> programs_;  // when each thread ran one
  std::int64_t items_ = 0;
  Vendor vendor_ = Vendor::unknown;
  bool has_tpu_ = false;
  bool is_jax_ = false;
};

}  // namespace gpuwhy::jax
