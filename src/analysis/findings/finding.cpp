#include "analysis/findings/finding.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::string fix_of(const Finding& finding) {
  std::vector<std::string> sentences;
  for (const Advice& advice : finding.actions) {
    const std::string words = words_of(advice.action, finding.framework);
    sentences.push_back(advice.alternative ? "Or " + lower(words.substr(0, 1)) + words.substr(1) : words);
  }
  return join(sentences, " ");
}

std::string source_of(const Finding& finding) {
  if (finding.sites.empty() || finding.sites[0].file.empty()) return "";
  return fmt::format("{}({}): {}", finding.sites[0].file, finding.sites[0].line, finding.sites[0].function);
}

}  // namespace gpuwhy
