#include "present/json/group_fields.hpp"

#include <cmath>

namespace gpuwhy {
namespace {

Field count_field(std::string_view name, int count) {
  return count > 0 ? Field{name, std::int64_t{count}} : Field{name};
}
Field time_field(std::string_view name, double ns) { return {name, std::int64_t{std::llround(ns)}}; }

}  // namespace

std::vector<Field> site_fields(const Site& site) {
  return {text_field("file", site.file), count_field("line", site.line), text_field("function", site.function),
          text_field("module", site.module), text_field("pass", site.pass == Pass::unknown ? "" : name_of(site.pass))};
}

std::vector<Field> place_fields(const Group& group) {
  const LibraryLine& library = group.library;
  std::vector<Field> fields = site_fields(group.site);
  fields.insert(fields.end(),
                {count_field("instances", group.instances), text_field("library_file", library.file),
                 count_field("library_line", library.line), text_field("library_function", library.function),
                 text_field("library_module", library.module)});
  return fields;
}

std::vector<Field> spent_fields(const Spent& spent) {
  return {time_field("time_ns", spent.time_ns),
          time_field("idle_ns", spent.idle_ns),
          number_field("flops", spent.flops),
          number_field("bytes", spent.bytes),
          time_field("uncounted_ns", spent.uncounted_ns),
          number_field("share_of_peak", spent.share_of_peak())};
}

}  // namespace gpuwhy
