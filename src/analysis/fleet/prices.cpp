#include "analysis/fleet/prices.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/device.hpp"

namespace gpuwhy {
namespace {

constexpr double kHighestPrice = 1e6;
constexpr std::string_view kBrands = " nvidia tesla geforce quadro amd instinct ";

std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words(1);
  for (const char c : lower(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

// How closely `pattern` describes the model, or nothing if it is another one.
std::optional<std::size_t> fit(const std::string& pattern, const std::string& model) {
  const std::vector<std::string> wanted = words_of(pattern);
  const std::vector<std::string> words = words_of(model);
  const auto has = [&](const std::string& word) { return std::ranges::find(words, word) != words.end(); };
  const DeviceSpec* spec = identify_device({.name = model});
  const bool fits = std::ranges::all_of(wanted, has) || (spec != nullptr && spec->id == lower(pattern));
  const auto tells = [](const std::string& word) { return !contains(kBrands, ' ' + word + ' '); };
  // A brand alone still says more than a bare number.
  const auto telling = static_cast<std::size_t>(std::ranges::count_if(wanted, tells));
  return fits ? std::optional(telling + !wanted.empty()) : std::nullopt;
}

}  // namespace

Prices::Prices(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.rfind('=');
    const std::string model(equals == std::string::npos ? "" : trim(std::string_view(entry).substr(0, equals)));
    std::string_view amount = trim(std::string_view(entry).substr(equals + 1));
    if (amount.starts_with('$')) amount.remove_prefix(1);
    const double usd = parse_number(amount).value_or(-1);
    if (usd < 0 || usd > kHighestPrice) {
      throw Error(fmt::format("--price-per-hour cannot be \"{}\"", entry), "give MODEL=USD, such as H100=2.50");
    }
    entries_.push_back({model, usd});
  }
}

std::optional<double> Prices::of(const std::string& model) const {
  std::optional<std::size_t> best;
  std::optional<double> usd;
  for (const Entry& entry : entries_) {
    const std::optional<std::size_t> words = fit(entry.model, model);
    if (!words || words < best) continue;
    best = words;
    usd = entry.usd;
  }
  return usd;
}

std::vector<std::string> Prices::unmatched(const std::vector<std::string>& models) const {
  std::vector<std::string> unmatched;
  for (const Entry& entry : entries_) {
    const auto fits = [&](const std::string& model) { return fit(entry.model, model).has_value(); };
    if (std::ranges::none_of(models, fits)) unmatched.push_back(entry.model);
  }
  return unmatched;
}

}  // namespace gpuwhy
