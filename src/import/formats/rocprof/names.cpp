#include "import/formats/rocprof/names.hpp"

#include "base/text.hpp"

namespace gpuwhy::rocprof {

std::string_view kernel_name(std::string_view symbol) {
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  return symbol;
}

bool is_runtime_call(std::string_view domain) { return lower(domain).starts_with("hip_runtime"); }

bool is_marker(std::string_view domain) { return lower(domain).starts_with("marker_core"); }

}  // namespace gpuwhy::rocprof
