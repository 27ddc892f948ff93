#include "import/config/hf_config/module_set.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpuwhy::hf_config {
namespace {

constexpr std::size_t kLongestPattern = 1000;
constexpr double kCostOfLookAhead = 8;
constexpr double kCostOfWildcard = 1.0 / 16;

Error unmatchable(const std::string& pattern) {
  return {"the pattern " + shorten(pattern, 60) + " cannot be matched", "give --weight-bits"};
}

}  // namespace

void ModuleSet::add(const std::string& pattern) {
  if (pattern.size() > kLongestPattern) throw unmatchable(pattern);
  if (pattern.starts_with("re:")) {
    add_expression(pattern.substr(3));
  } else if (pattern.starts_with(".*") || pattern.find_first_of("\\^$(|+") != kNowhere) {
    add_expression(".*(?:" + pattern + ')');
  } else if (pattern.find_first_of("*?[") != kNowhere) {
    wildcards_.push_back("*." + pattern + ".*");
    cost_ += kCostOfWildcard * wildcards_.back().size();
  } else if (const std::size_t first = pattern.find_first_not_of('.'); first != kNowhere) {
    names_.insert(pattern.substr(first, pattern.find_last_not_of('.') + 1 - first));
  }
}

void ModuleSet::add_expression(const std::string& expression) {
  // Counted repeats multiply the automaton's states, and each look-ahead starts a match of its own.
  if (gpuwhy::contains(expression, "{") || gpuwhy::contains(expression, "[.") || gpuwhy::contains(expression, "[=")) {
    throw unmatchable(expression);
  }
  double cost = expression.size() + 1.0;
  for (std::size_t at = expression.find("(?"); at != kNowhere; at = expression.find("(?", at + 1)) {
    if (expression[at + 2] != ':') cost *= kCostOfLookAhead;
  }
  try {
    expressions_.emplace_back(expression,
                              std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial);
  } catch (const std::regex_error&) {
    throw unmatchable(expression);
  }
  cost_ += cost;
}

bool ModuleSet::contains(const std::string& module) const {
  const std::string dotted = '.' + module + '.';
  for (std::size_t start = 0; start != kNowhere; start = dotted.find('.', start + 1)) {
    for (std::size_t end = dotted.find('.', start + 1); end != kNowhere; end = dotted.find('.', end + 1)) {
      if (names_.contains(std::string_view(dotted).substr(start + 1, end - start - 1))) return true;
    }
  }
  const auto fits = [&](const std::string& wildcard) { return fnmatch(wildcard.c_str(), dotted.c_str(), 0) == 0; };
  const auto starts = [&](const std::regex& expression) {
    return std::regex_search(module, expression, std::regex_constants::match_continuous);
  };
  return std::ranges::any_of(wildcards_, fits) || std::ranges::any_of(expressions_, starts);
}

}  // namespace gpuwhy::hf_config
