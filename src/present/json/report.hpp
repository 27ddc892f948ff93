#pragma once

#include <string>

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// The document that docs/report.md describes. Its keys are a contract: add to them, but never change one.
std::string report_json(const Report& report);

// The fields of that document, into an object that is already open.
void write_report_fields(JsonWriter& json, const Report& report);

}  // namespace gpuwhy
