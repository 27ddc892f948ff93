// A document as the data of a page, which html/web/common/blocks.js draws.
#pragma once

#include "base/json_writer.hpp"
#include "present/document.hpp"

namespace gpuwhy {

// Each writes its fields into the open object.
void write_document(JsonWriter& json, const Document& document);
void write_table(JsonWriter& json, const Table& table);

}  // namespace gpuwhy
