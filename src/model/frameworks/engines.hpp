// What the serving engines say of a step, in the name of the range that they put around it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/named_enum.hpp"

namespace gpuwhy {

GPUWHY_NAMED_ENUM(Engine, none, vllm, sglang, tensorrt_llm);

// A prefill reads prompts, a decode step adds a token to each reply, and a mixed step does both.
GPUWHY_NAMED_ENUM(Phase, prefill, decode, mixed);

// What one layer's attention covers, summed over the requests.
struct Attended {
  double queries = 0;
  double keys = 0;
  double scores = 0;  // the pairs of a query and a key that a causal mask leaves
};

// What one pass through the model works on.
struct Batch {
  Engine engine = Engine::none;
  Phase phase = Phase::decode;
  std::int64_t requests = 0;
  std::optional<std::int64_t> tokens;  // that go through the model
  std::optional<Attended> attended;
};

// Nothing for any other range, and for a step without requests or of a draft model.
std::optional<Batch> batch_named(std::string_view range);

}  // namespace gpuwhy
