#include "analysis/findings/finding.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::string fix_of(const Finding& finding) {
  std::vector<std::string> sentences;
  for (const Advice& advice : finding.actions) {
    const std::string words = words_of(advice.action, finding.program);
    sentences.push_back(advice.alternative ? "Or " + lower(words.substr(0, 1)) + words.substr(1) : words);
  }
  return join(sentences, " ");
}

std::string source_of(const Site& site) {
  constexpr std::string_view kInstalled = "-packages/";
  if (site.file.empty()) return "";
  const std::size_t folder = site.file.rfind(kInstalled);
  const std::string file = site.file.substr(folder == std::string::npos ? 0 : folder + kInstalled.size());
  return site.line > 0 ? fmt::format("{}({}): {}", file, site.line, site.function) : file + ": " + site.function;
}

std::string source_of(const Finding& finding) {
  if (finding.sites.empty() || finding.sites[0].file.empty()) return "";
  const std::string library = source_of(finding.library_site);
  return (library.empty() ? "" : library + ", from ") + source_of(finding.sites[0]);
}

}  // namespace gpuwhy
