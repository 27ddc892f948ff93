// The modules that a quantization_config picks by name.
#pragma once

#include <functional>
#include <regex>
#include <set>
#include <string>
#include <vector>

namespace gpuwhy::hf_config {

class ModuleSet {
 public:
  // A name such as "mlp.gate" picks every module that has it as a part of its path. It may have wildcards, or be a
  // regular expression after "re:". Throws Error for an expression that cannot be matched in bounded time.
  void add(const std::string& pattern);
  bool contains(const std::string& module) const;
  // Of one call of `contains`, in characters of a regular expression.
  double cost() const { return cost_; }

 private:
  void add_expression(const std::string& expression);

  std::set<std::string, std::less<>> names_;
  std::vector<std::string> wildcards_;
  std::vector<std::regex> expressions_;
  double cost_ = 4;
};

}  // namespace gpuwhy::hf_config
