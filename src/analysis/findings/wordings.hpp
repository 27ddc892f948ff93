// The catalogue's words that depend on an action's parameters, or on the program's framework and libraries.
#pragma once

#include "analysis/findings/catalogue.hpp"

namespace gpuwhy::words {

CatalogueRow::Wording loader_workers, move_host_work, find_host_work, cuda_graphs, prepare_ahead, static_cache,
    grouped_experts, no_anomaly_mode, keep_data_on_gpu, autocast, tf32, narrow_activations, sdpa, pad_dimension,
    fill_waves, whole_warps, compile, library_kernel, fused_optimizer, kv_cache, no_checkpointing, sparse_product,
    tune_matmuls, raise_power_limit, batch_requests, channels_last;

}  // namespace gpuwhy::words
