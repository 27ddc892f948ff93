#include <cmath>

#include "analysis/calculators/mfu.hpp"
#include "fuzz.hpp"
#include "import/config/hf_config/hf_config.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  ModelRun model_run = ModelRun::of(parse_model_config("fuzz", bytes));
  const auto is_amount = [](double value) { return std::isfinite(value) && value > 0; };
  require(is_amount(model_run.active_parameters) && model_run.active_parameters <= model_run.parameters,
          "a token uses some of the parameters");
  for (const RunMode mode : {RunMode::training, RunMode::decode}) {
    for (const double seq_len : {1.0, 10'000.0, 1e9}) {
      model_run.mode = mode;
      model_run.seq_len = seq_len;
      const Mfu result = mfu_of(model_run, 1000, 1000);
      const double unmasked = result.without_masked_attention.value_or(result.mfu);
      require(is_amount(result.mfu) && unmasked >= *result.without_attention && unmasked <= result.mfu,
              "masks take away only attention");
      const DecodeTraffic traffic = decode_traffic(model_run, {.batch = 4});
      require(is_amount(traffic.weight_bytes.value_or(1)) && is_amount(*traffic.cache_bytes), "a step reads something");
    }
  }
}
