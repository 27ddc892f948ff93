#include "analysis/findings/finding.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::string_view name_of(SavingBasis basis) {
  constexpr std::string_view kNames[] = {"window", "kernel_time", "logged_time", "per_token", "per_sample"};
  return kNames[static_cast<std::size_t>(basis)];
}

std::string fix_of(const Finding& finding) {
  std::vector<std::string> sentences;
  for (const Advice& advice : finding.actions) {
    const std::string words = words_of(advice.action, finding.framework);
    sentences.push_back(advice.alternative ? "Or " + lower(words.substr(0, 1)) + words.substr(1) : words);
  }
  return join(sentences, " ");
}

std::string source_of(const Finding& finding) { return finding.source; }

}  // namespace gpuwhy
