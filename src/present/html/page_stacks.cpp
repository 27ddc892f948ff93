#include "present/html/page_stacks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "present/place.hpp"

namespace gpuwhy {

void write_stacks(JsonWriter& json, std::span<const StackNode> nodes, std::size_t most) {
  constexpr std::size_t kLongestText = 120;
  constexpr std::string_view kKinds[] = {"function", "library", "module", "work", "idle"};
  // No node has more time than its parent, which comes before it, so each is still written after its parent.
  std::vector<Index> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::ranges::greater(), [&](Index i) { return nodes[i].spent.total_ns(); });
  std::vector<Index> written(nodes.size(), kNone);
  Index count = 0;
  json.array("stacks", [&] {
    for (const Index i : order) {
      const StackNode& node = nodes[i];
      if (count == most || (node.parent != kNone && written[node.parent] == kNone)) continue;
      written[i] = count++;
      json.object([&] {
        if (node.parent != kNone) json.field("parent", written[node.parent]);
        json.field("kind", kKinds[static_cast<std::size_t>(node.kind)]);
        json.field("name", shorten(node.name, kLongestText));
        if (node.line > 0) json.field("place", shorten(place_text(node.file, node.line, ""), kLongestText));
        if (node.pass != Pass::unknown) json.field("pass", name_of(node.pass));
        json.field("time", std::llround(node.spent.time_ns));
        json.field("idle", std::llround(node.spent.idle_ns));
        if (const auto share = node.spent.share_of_peak()) json.field("peak", std::round(*share * 1e4) / 1e4);
        if (const auto gbps = node.spent.gbps()) json.field("gbps", std::llround(*gbps));
      });
    }
  });
  json.field("omitted_stacks", nodes.size() - count);
}

}  // namespace gpuwhy
