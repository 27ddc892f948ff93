// XLA replays most of a program from CUDA graphs, whose kernels name no instruction. A graph is a stretch of the
// program's schedule, though, and the kernels that XLA made itself show which. A library's are those between them.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "import/formats/jax/program.hpp"

namespace gpuwhy::jax {

struct Node {
  std::string_view name;
  EventKind kind = EventKind::kernel;
};

class GraphMatcher {
 public:
  // `outside` names the instructions that were seen to run outside any graph. Throws as Program does.
  GraphMatcher(Program& program, const std::set<std::string_view>& outside);

  // For the nodes of one replay in order of time: the instruction of each, or nothing where that is not sure. The nodes
  // of one execution share a number.
  struct Match {
    std::string_view instruction;
    std::size_t execution = 0;
  };
  std::vector<Match> match(std::span<const Node> nodes);

 private:
  // One of XLA's kernels, or all that libraries do between two of them. Copies and collectives may run beside the
  // rest, and so are in none.
  struct Token {
    std::uint64_t signature = 0;
    std::vector<std::size_t> members;  // nodes, or commands
  };
  struct Stretch {
    std::size_t place = 0;  // in `tokens_`
    std::size_t length = 0;
  };

  std::vector<Token> tokens_of(std::span<const Node> nodes, std::vector<Match>& matches) const;
  Stretch longest_stretch(std::span<const Token> wanted);
  void match_library(const Token& seen, const Token& scheduled, std::span<const Node> nodes,
                     std::vector<Match>& matches) const;
  void match_beside(Command::Kind kind, Stretch whole, std::span<const Node> nodes, std::vector<Match>& matches) const;

  std::vector<Command> commands_;
  std::vector<Token> tokens_;
  std::map<std::string, std::size_t, std::less<>> by_kernel_;  // XLA's own, into `commands_`
  std::size_t next_ = 0;                                       // the token after the last stretch
  std::size_t budget_ = 200'000'000;                           // of comparisons
};

}  // namespace gpuwhy::jax
