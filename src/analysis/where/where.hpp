// A GPU's time by the parts of the program that it was spent for. Times are sums over the window, and kernels that
// overlap each count in full, as in the table of kernels.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/kernels/kernel_class.hpp"
#include "model/site.hpp"

namespace gpuwhy {

enum class GroupBy : std::uint8_t { line, module, op, pass, range, category };
inline constexpr std::array<std::string_view, 6> kGroupByNames{"line", "module", "operator",
                                                               "pass", "range",  "category"};
inline std::string_view name_of(GroupBy grouping) { return kGroupByNames[static_cast<std::size_t>(grouping)]; }

struct Spent {
  double time_ns = 0;
  double idle_ns = 0;                // in which the GPU waited for the host there
  std::array<double, 4> pass_ns{};   // the time, by Pass
  std::optional<double> flops;       // of the part whose work is known
  std::optional<double> bytes;       // likewise
  double uncounted_ns = 0;           // the time of kernels that may do math, but whose FLOPs are not known
  double bytes_ns = 0;               // the time of those whose bytes are known
  std::optional<double> at_peak_ns;  // what the FLOPs would take at the peak

  Spent& operator+=(const Spent& other);
  double total_ns() const { return time_ns + idle_ns; }
  double in(Pass pass) const { return pass_ns[static_cast<std::size_t>(pass)]; }
  // Both are unknown where much of the time's work is.
  std::optional<double> share_of_peak() const;
  std::optional<double> gbps() const;
};

// The innermost line of a library that a site's own line led to, such as one of a model's.
struct LibraryLine {
  std::string file;
  int line = 0;
  std::string function;
  std::string module;  // the class of the one that it belongs to
  auto operator<=>(const LibraryLine&) const = default;
};

// Time that has something in common, with the site that has the most of it. Modules are named by their class.
struct Group {
  std::string name;   // empty for the time of which that is not known
  int instances = 0;  // of the module that it is named after
  Site site;
  LibraryLine library;
  Spent spent;
};

// A node of the tree of call stacks. A leaf is an operator, a kernel that has none, or idle time.
struct StackNode {
  enum class Kind : std::uint8_t { function, library_function, module, work, idle };

  Index parent = kNone;
  Kind kind = Kind::function;
  std::string name;
  std::string file;
  int line = 0;
  Pass pass = Pass::unknown;  // of a leaf
  Spent spent;                // with all that is under it
};

// Each list has the most time first.
struct Where {
  std::vector<Group> sites;       // empty if nothing is known of any
  std::vector<Group> parts;       // the user's lines and the libraries' modules; empty without stacks
  std::vector<Group> categories;  // of kernels
  Spent all;
  std::optional<GroupBy> grouping;  // the one that was asked for
  std::vector<Group> groups;
  std::vector<StackNode> stacks;  // each after its parent; only for drawing
};

}  // namespace gpuwhy
