#include "analysis/collectives/names.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

template <typename Meaning>
using Words = std::pair<Meaning, std::string_view>;

// The first that a name contains, once it has lost its case and its dashes.
constexpr Words<CollectiveKind> kKindWords[] = {
    {CollectiveKind::barrier, "barrier"},
    {CollectiveKind::reduce_scatter, "reducescatter"},
    {CollectiveKind::all_reduce, "allreduce crossdevicereduce"},
    {CollectiveKind::all_gather, "allgather"},
    {CollectiveKind::all_to_all, "alltoall all2all dispatch combine"},
    {CollectiveKind::broadcast, "broadcast bcast"},
    {CollectiveKind::send_receive, "sendrecv permute"},
    {CollectiveKind::send, "send"},
    {CollectiveKind::receive, "recv"},
    {CollectiveKind::reduce, "reduce"},
    {CollectiveKind::gather, "gather"},
    {CollectiveKind::scatter, "scatter"},
};

// Whole words. Megatron's EXPERT_DATA_PARALLEL_GROUP averages gradients, so data comes before expert.
constexpr Words<Parallelism> kPurposeWords[] = {
    {Parallelism::sharded, "fsdp efsdp shard"},  {Parallelism::data, "dp ddp data replicate"},
    {Parallelism::pipeline, "pp pipeline pipe"}, {Parallelism::tensor, "tp etp tensor"},
    {Parallelism::expert, "ep expert"},          {Parallelism::context, "cp context"},
};

template <typename Meaning, std::size_t Size>
Meaning first_meaning(const Words<Meaning> (&table)[Size], const auto& found, Meaning otherwise) {
  for (const auto& [meaning, words] : table) {
    if (std::ranges::any_of(split(words, ' '), found)) return meaning;
  }
  return otherwise;
}

// Transformer Engine's: "userbuffers_fp16_sum_inplace_gpu_rr_rs".
CollectiveKind of_user_buffers(std::string_view name) {
  if (contains(name, "_rs")) return CollectiveKind::reduce_scatter;
  return contains(name, "_ag") ? CollectiveKind::all_gather : CollectiveKind::all_reduce;
}

}  // namespace

CollectiveKind collective_named(std::string_view name) {
  // A kernel's parameters and template arguments have words of their own.
  constexpr std::string_view kUnnamed = "(anonymous namespace)";
  if (const std::size_t at = name.find(kUnnamed); at < name.find('<') && at == name.find('(')) {
    name.remove_prefix(at + kUnnamed.size());
  }
  std::string text = lower(name.substr(0, name.find_first_of("(<")));
  if (contains(text, "userbuffers")) {
    // Its sends and receives are pieces of an all-gather or a reduce-scatter, and no sign of a pipeline.
    return contains(text, "_sum_") ? of_user_buffers(text) : CollectiveKind::other;
  }
  std::erase_if(text, [](char c) { return c == '_' || c == '-'; });
  return first_meaning(
      kKindWords, [&](std::string_view word) { return contains(text, word); }, CollectiveKind::other);
}

bool is_collective_range(std::string_view name) {
  return name.starts_with("nccl") || name.starts_with("NCCL:") || name.starts_with("c10d::") ||
         name.starts_with("_c10d_functional::");
}

bool lists_result_first(std::string_view range) { return range.starts_with("c10d::") && range.ends_with("_base_"); }

Parallelism parallelism_named(std::string_view purpose) {
  std::string text = lower(purpose);
  std::ranges::replace_if(
      text, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  const std::vector<std::string_view> words = split(text, ' ');
  return first_meaning(
      kPurposeWords, [&](std::string_view word) { return std::ranges::count(words, word) > 0; }, Parallelism::unknown);
}

Parallelism parallelism_of_range(std::string_view name) {
  if (name.starts_with("FSDP::") || name.starts_with("FullyShardedDataParallel")) return Parallelism::sharded;
  return name.starts_with("DistributedDataParallel") ? Parallelism::data : Parallelism::unknown;
}

}  // namespace gpuwhy
