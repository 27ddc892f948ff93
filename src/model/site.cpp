#include "model/site.hpp"

#include "base/text.hpp"

namespace gpuwhy {

std::string_view class_of_module(std::string_view module) {
  const std::size_t last = module.find_last_not_of("0123456789");
  return last != kNowhere && last + 1 < module.size() && module[last] == '_' ? module.substr(0, last) : module;
}

}  // namespace gpuwhy
