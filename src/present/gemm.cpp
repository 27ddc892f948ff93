#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "present/calculators.hpp"

namespace gpuwhy {
namespace {

std::string shape_text(const GemmShape& shape) {
  const std::string sizes = fmt::format("{} x {} x {}", shape.m, shape.n, shape.k);
  return shape.batch > 1 ? fmt::format("{} of {}", shape.batch, sizes) : sizes;
}

std::string_view dtype_text(Precision precision) {
  return precision == Precision::fp16 ? "16 bits" : name_of(precision);
}

double bytes_read(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine) {
  return elements_read(shape, tile) * element_bytes(machine.precision);
}

// One tile that covers the whole result reads each operand once.
GemmTile whole_output(const GemmShape& shape) { return {shape.m, shape.n}; }

std::string alignment_line(const GemmForecast& forecast, const GemmMachine& machine) {
  const std::int64_t multiple = alignment_of(machine.precision);
  if (forecast.misaligned.empty()) return fmt::format("good: rows are multiples of 16 bytes ({} elements)", multiple);
  std::string letters;
  for (const char letter : forecast.misaligned) letters += (letters.empty() ? "" : ", ") + std::string(1, letter);
  const std::string_view effect = forecast.misaligned == "M"
                                      ? "that matters only if A or the result is stored by columns"
                                      : "libraries then fall back to slower kernels, which the times here leave out";
  return fmt::format("{} {} of {} (16 bytes); {}", letters,
                     forecast.misaligned.size() == 1 ? "is not a multiple" : "are not multiples", multiple, effect);
}

std::string better_table(const std::vector<GemmForecast>& better, const Console& console) {
  Table table{{{"M x N x K", kLeft}, {"tiles"}, {"waves"}, {"filled"}, {"best time"}, {"best TFLOP/s"}}};
  for (const GemmForecast& each : better) {
    table.add({shape_text(each.shape), format_count(each.tiling.tiles), format_count(each.tiling.waves),
               format_percent(each.tiling.efficiency()), format_duration(each.tiled_ns),
               format_number(each.tiled_tflops())});
  }
  return '\n' + paragraph(console, Tone::bold, "Better shapes nearby") + render_table(table, console);
}

void write_forecast(JsonWriter& json, const GemmForecast& forecast) {
  json.field("m", forecast.shape.m);
  json.field("n", forecast.shape.n);
  json.field("k", forecast.shape.k);
  json.field("tiles", forecast.tiling.tiles);
  json.field("waves", forecast.tiling.waves);
  json.field("tile_efficiency", forecast.tiling.tile_efficiency);
  json.field("wave_efficiency", forecast.tiling.wave_efficiency);
  json.field("aligned", forecast.misaligned.empty());
  json.field("best_time_ns", forecast.tiled_ns);
  json.field("best_tflops", forecast.tiled_tflops());
}

}  // namespace

std::string render_gemm(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine,
                        const Console& console) {
  const GemmForecast forecast = forecast_gemm(shape, tile, machine);
  const GemmTiling& tiling = forecast.tiling;
  std::string out =
      paragraph(console, Tone::bold,
                fmt::format("{} in {} on {} · {}-bound · {} in {}", shape_text(shape), dtype_text(machine.precision),
                            machine.name, forecast.memory_bound() ? "memory" : "math",
                            format_count(tiling.tiles, "tile"), format_count(tiling.waves, "wave"))) +
      '\n';
  const auto add = [&](std::string_view label, const std::string& text) { out += labelled(console, label, text); };
  add("intensity",
      fmt::format("{} FLOPs per byte ({} GFLOP over {}); the roofs meet at {}", format_number(forecast.intensity()),
                  format_number(shape.flops() / 1e9), format_bytes(forecast.bytes), format_number(machine.ridge())));
  add("roofs", fmt::format("math needs {} at {} TFLOP/s; memory needs {} at {} GB/s", format_duration(forecast.math_ns),
                           format_number(machine.peak_tflops), format_duration(forecast.memory_ns),
                           format_number(machine.peak_gbps)));
  add("tiles", fmt::format("{} of {}x{}, {} inside the matrix", format_count(tiling.tiles), tile.m, tile.n,
                           format_percent(tiling.tile_efficiency)));
  add("waves", fmt::format("{} on {} SMs, {} full; the last has {}", format_count(tiling.waves), machine.sms,
                           format_percent(tiling.wave_efficiency),
                           format_count(tiling.tiles - (tiling.waves - 1) * machine.sms, "tile")));
  add("alignment", alignment_line(forecast, machine));
  add("reads",
      fmt::format("{} without tiling, {} with these tiles, {} if the cache serves every repeat",
                  format_bytes(bytes_read(shape, {1, 1}, machine)), format_bytes(bytes_read(shape, tile, machine)),
                  format_bytes(bytes_read(shape, whole_output(shape), machine))));
  add("at best", fmt::format("{} with these tiles: {} TFLOP/s, {} of peak", format_duration(forecast.tiled_ns),
                             format_number(forecast.tiled_tflops()),
                             format_percent(forecast.tiled_tflops() / machine.peak_tflops)));
  const std::vector<GemmForecast> better = better_gemms(shape, tile, machine);
  if (!better.empty()) out += better_table(better, console);
  const std::string_view others = tiling.tile_efficiency < 0.5
                                      ? "These tiles are mostly empty, so a library would choose smaller ones"
                                      : "A library may choose other tiles or split K";
  return out + '\n' +
         paragraph(console, Tone::dim, fmt::format("An estimate for one tile per SM. {}; try --tile.", others));
}

std::string gemm_json(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine) {
  const GemmForecast forecast = forecast_gemm(shape, tile, machine);
  return json_document([&](JsonWriter& json) {
    json.field("schema", 1);
    json.field("gpu", machine.name);
    json.field("dtype", name_of(machine.precision));
    json.field("sms", machine.sms);
    json.field("peak_tflops", machine.peak_tflops);
    json.field("peak_gbps", machine.peak_gbps);
    json.field("tile", std::vector{tile.m, tile.n});
    json.field("batch", shape.batch);
    write_forecast(json, forecast);
    json.field("flops", shape.flops());
    json.field("bytes", forecast.bytes);
    json.field("intensity", forecast.intensity());
    json.field("ridge", machine.ridge());
    json.field("bound", forecast.memory_bound() ? "memory" : "math");
    json.field("math_ns", forecast.math_ns);
    json.field("memory_ns", forecast.memory_ns);
    json.field("alignment", alignment_of(machine.precision));
    json.field("read_bytes_untiled", bytes_read(shape, {1, 1}, machine));
    json.field("read_bytes_tiled", bytes_read(shape, tile, machine));
    json.objects("better_shapes", better_gemms(shape, tile, machine), write_forecast);
  });
}

}  // namespace gpuwhy
