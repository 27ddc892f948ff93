#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/telemetry.hpp"

namespace gpuwhy {

// Gathers Xid events in bounded memory. A storm writes millions of lines, so a burst is folded into one incident. Once
// the room is used up, each code of each GPU still keeps its first few incidents and its latest. Those between are
// counted in XidEvent::dropped, of which the analysis warns.
class XidCollector {
 public:
  static constexpr std::size_t kRoom = 100'000;  // incidents, for all the inputs together
  static constexpr std::size_t kAlwaysKept = 16;

  explicit XidCollector(std::size_t room = kRoom) : room_(room) {}

  // True if the event went on with an earlier incident. One with no `lines` adds none to that incident.
  bool add(XidEvent event);
  std::vector<XidEvent> take() { return std::move(events_); }

 private:
  using Key = std::tuple<std::string, std::string, std::string, XidKind, bool>;  // host, GPU, UUID, kind, nonfatal
  struct Kept {
    std::size_t count = 0;
    std::size_t latest = 0;  // into events_
  };

  std::size_t room_;
  std::vector<XidEvent> events_;
  std::map<Key, Kept> kept_;
};

}  // namespace gpuwhy
