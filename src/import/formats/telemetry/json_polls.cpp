
#include "import/formats/telemetry/json_readers.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr int kDeepestField = 3;

void set(Row& row, Column column, Element value) {
  // amd-smi wraps a number as {"value": 10, "unit": "W"}.
  if (std::string_view unit; ok(value["unit"].get(unit))) {
    column.scale = scale_of(unit, column.dimension).value_or(column.scale);
    column.unit = {};
  }
  if (Element inner; ok(value["value"].get(inner))) value = inner;
  if (double number = 0; ok(value.get(number))) row.set(column, number);
  if (std::string_view text; ok(value.get(text))) row.set(column, text);
}

void read_fields(Source source, const JsonObject& object, std::string_view section, int depth, Row& row) {
  for (const auto field : object) {
    JsonObject inner;
    if (ok(field.value.get(inner)) && !ok(inner["value"].error())) {
      if (depth < kDeepestField) read_fields(source, inner, field.key, depth + 1, row);
    } else if (const std::optional<Column> column = find_field(source, section, field.key)) {
      set(row, *column, field.value);
    }
  }
}

void add(Row& row, Source source, std::optional<Nanoseconds> time, Log& log) {
  log.set_source(source);
  log.stamp(row);
  if (!row.reading.time) row.reading.time = time;
  log.add(row);
}

bool read_amd_smi(const JsonObject& object, std::optional<Nanoseconds> time, Log& log) {
  if (!ok(object["gpu"].error())) return false;
  Row row;
  read_fields(Source::amd_smi, object, "", 1, row);
  add(row, Source::amd_smi, time, log);
  return true;
}

bool read_rocm_smi(const JsonObject& object, std::optional<Nanoseconds> time, Log& log) {
  bool found = false;
  for (const auto field : object) {
    JsonObject card;
    if (!field.key.starts_with("card") || !ok(field.value.get(card))) continue;
    Row row;
    row.set(*find_column(Source::common, "index"), field.key);
    if (Element stamp; ok(object["timestamp"].get(stamp))) set(row, *find_column(Source::common, "timestamp"), stamp);
    read_fields(Source::rocm_smi, card, "", kDeepestField, row);
    add(row, Source::rocm_smi, time, log);
    found = true;
  }
  return found;
}

bool read_wandb(const JsonObject& object, Log& log) {
  std::map<std::pair<std::string, int>, Row> rows;
  std::vector<std::pair<GpuColumn, Element>> of_host;
  for (const auto field : object) {
    const std::optional<GpuColumn> wide = find_gpu_column(field.key);
    if (wide && wide->gpu) {
      set(rows[{wide->run, *wide->gpu}], wide->column, field.value);
    } else if (wide) {
      of_host.emplace_back(*wide, field.value);
    } else if (field.key == "_timestamp" || field.key == "_runtime") {
      of_host.emplace_back(GpuColumn{.column = *find_column(Source::common, field.key)}, field.value);
    }
  }
  for (auto& [gpu, row] : rows) {
    if (!row.has_values()) continue;
    for (const auto& [shared, value] : of_host) {
      if (shared.column.holds_text() || shared.run == gpu.first) set(row, shared.column, value);
    }
    row.who.host = gpu.first;
    row.who.index = gpu.second;
    add(row, Source::wandb, std::nullopt, log);
  }
  if (!of_host.empty() && log.rows() == 0) log.set_source(Source::wandb);
  return !rows.empty() || !of_host.empty();
}

}  // namespace

bool read_poll(const JsonObject& object, std::optional<Nanoseconds> time, Log& log) {
  simdjson::dom::array gpus;
  if (!ok(object["gpu_data"].get(gpus))) {
    return read_amd_smi(object, time, log) || read_rocm_smi(object, time, log) || read_wandb(object, log);
  }
  for (const Element item : gpus) {
    if (JsonObject gpu; ok(item.get(gpu))) read_amd_smi(gpu, time, log);
  }
  return true;
}

}  // namespace gpuwhy::telemetry
