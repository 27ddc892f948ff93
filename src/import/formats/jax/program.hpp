// One compiled module, as an HloProto. Only the instructions that are asked for are decoded.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/core/hlo/hlo.hpp"
#include "import/formats/jax/wire.hpp"

namespace gpuwhy::jax {

// An instruction in the order in which they run.
struct Command {
  enum class Kind : std::uint8_t { nothing, own, library, copy, collective, barrier };  // `own`: XLA made its kernel

  Kind kind = Kind::nothing;
  std::string_view name;
  std::string_view start;       // of an instruction that only waits for another
  std::string kernel;           // what XLA would call its own
  std::uint64_t signature = 0;  // above 1, and the same for fusions that may share a kernel
};

// The bytes must outlive it. Anything may throw protozero::exception, for damage and past the limits on nesting.
class Program {
 public:
  explicit Program(std::string_view proto);

  std::optional<hlo::Instruction> find(std::string_view name);
  // Each computation in turn, with a barrier after it.
  const std::vector<Command>& schedule();

 private:
  // Inside a computation, the low half of an id is enough, and some versions of XLA write no more.
  using LocalId = std::uint32_t;
  struct Entry {
    std::string_view message;
    std::string_view name;
    std::string_view shape;
  };
  struct Body {
    std::vector<Entry> entries;
    std::unordered_map<LocalId, std::size_t> by_id;
    LocalId root = 0;
  };
  struct StackTables {
    std::vector<std::string_view> files, functions, locations, frames;
  };

  void index_computation(std::string_view message);
  Command command_of(const Body& body, const Entry& entry);
  void spend(std::size_t bytes);
  hlo::Instruction decode(const Body& body, const Entry& entry, int depth);
  void decode_field(const Field& field, hlo::Instruction& instruction);
  std::shared_ptr<const hlo::Computation> decode_computation(std::int64_t id, int depth);
  void consider(std::string_view metadata, const hlo::Instruction& instruction, int depth);
  hlo::Metadata decode_metadata(std::string_view message) const;

  std::map<std::int64_t, Body> bodies_;
  std::unordered_map<std::string_view, std::pair<const Body*, std::size_t>> by_name_;
  std::vector<std::string_view> payloads_;
  std::string_view schedule_;
  std::vector<Command> commands_;
  StackTables stacks_;
  hlo::Dims devices_;
  std::size_t budget_;  // of bytes to decode, as a damaged module may refer to one part without end
  std::pair<int, std::string_view> metadata_;  // the most telling so far in the instruction being found, and how much
};

}  // namespace gpuwhy::jax
