#include "model/frameworks/engines.hpp"

#include <charconv>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

using Count = std::optional<std::int64_t>;

// Counts are summed and multiplied, so one that no engine could mean is refused.
Count count_at(std::string_view text) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 46;
  std::int64_t count = 0;
  const bool read = std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc();
  return read && count >= 0 && count <= kLargest ? Count(count) : std::nullopt;
}

Count count_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  return at == kNowhere ? std::nullopt : count_at(text.substr(at + key.size()));
}

Count count_before(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  return at == kNowhere ? std::nullopt : count_at(text.substr(text.substr(0, at).rfind(' ') + 1));
}

// The requests of one kind. The sums are of their new tokens (q), their lengths (k), and products of those.
struct RequestSums {
  Count requests, q, k, qq, qk;

  bool has_lengths() const { return q && k && qq && qk; }
};

std::optional<Batch> batch_of(Engine engine, const RequestSums& prompts, const RequestSums& replies) {
  if (!prompts.requests || !replies.requests || *prompts.requests + *replies.requests == 0) return std::nullopt;
  const Phase phase = replies.requests == 0 ? Phase::prefill : prompts.requests == 0 ? Phase::decode : Phase::mixed;
  Batch batch{engine, phase, *prompts.requests + *replies.requests, 0, Attended{}};
  for (const RequestSums& sums : {prompts, replies}) {
    if (sums.requests == 0) continue;
    batch.tokens = batch.tokens && sums.q ? Count(*batch.tokens + *sums.q) : std::nullopt;
    if (!sums.has_lengths()) batch.attended.reset();
    if (!batch.attended) continue;
    batch.attended->queries += static_cast<double>(*sums.q);
    batch.attended->keys += static_cast<double>(*sums.k);
    batch.attended->scores += static_cast<double>(*sums.qk) - static_cast<double>(*sums.qq - *sums.q) / 2;
  }
  return batch;
}

// "2(6144)", or "2(sq6144sk6144sqsq18874368sqsk18874368)"
RequestSums vllm_sums(std::string_view name, std::string_view kind) {
  if (!contains(name, kind)) return {};
  std::string_view text = name.substr(name.find(kind) + kind.size());
  text = text.substr(0, text.find(')'));
  if (!contains(text, "(sq")) return {count_at(text), count_after(text, "(")};
  return {count_at(text), count_after(text, "(sq"), count_after(text, "sk"), count_after(text, "sqsq"),
          count_after(text, "sqsk")};
}

// "execute_context_2(6144)_generation_3(3)"
std::optional<Batch> vllm_batch(std::string_view name) {
  return batch_of(Engine::vllm, vllm_sums(name, "_context_"), vllm_sums(name, "_generation_"));
}

// "step[DECODE bs=32]", "step[EXTEND bs=2 toks=900 c_sq=900 c_sqsq=...]", "step[MIXED bs=5 c=1 g=4 c_sq=...]"
std::optional<Batch> sglang_batch(std::string_view name) {
  const auto sums = [&](std::string_view kind, Count requests, Count tokens) {
    const auto sum = [&](std::string_view of) { return count_after(name, std::string(kind).append(of)); };
    return RequestSums{requests, sum("_sq=") ? sum("_sq=") : tokens, sum("_sk="), sum("_sqsq="), sum("_sqsk=")};
  };
  const Count size = count_after(name, " bs=");
  const RequestSums none{0};
  if (name.starts_with("step[DECODE ")) return batch_of(Engine::sglang, none, sums(" g", size, size));
  if (name.starts_with("step[VERIFY ") || name.starts_with("step[TARGET_VERIFY "))
    return batch_of(Engine::sglang, none, sums(" g", size, {}));
  if (name.starts_with("step[EXTEND "))
    return batch_of(Engine::sglang, sums(" c", size, count_after(name, " toks=")), none);
  if (!name.starts_with("step[MIXED ") || size.value_or(0) == 0) return std::nullopt;
  return batch_of(Engine::sglang, sums(" c", count_after(name, " c="), {}), sums(" g", count_after(name, " g="), {}))
      .value_or(Batch{Engine::sglang, Phase::mixed, *size, count_after(name, " toks=")});
}

// "[Executor] _forward_step 7: 1 ctx reqs, 512 ctx tokens, 32 gen reqs"
std::optional<Batch> tensorrt_batch(std::string_view name) {
  const Count replies = count_before(name, " gen reqs");
  return batch_of(Engine::tensorrt_llm, {count_before(name, " ctx reqs"), count_before(name, " ctx tokens")},
                  {replies, replies});
}

}  // namespace

std::optional<Batch> batch_named(std::string_view range) {
  if (range.starts_with("execute_")) return vllm_batch(range);
  if (range.starts_with("step[")) return sglang_batch(range);
  return range.starts_with("[Executor] _forward_step") ? tensorrt_batch(range) : std::nullopt;
}

}  // namespace gpuwhy
