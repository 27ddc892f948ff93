#include "analysis/kernels/functors.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Each is a list of words, with a space before and after each.
constexpr std::string_view kLoopLibraries = " Kokkos RAJA thrust cub ";
constexpr std::string_view kNotTheUsers =
    " Kokkos RAJA thrust cub camp cuda std desul void bool char short int long float double signed unsigned const "
    "volatile true false anonymous namespace instance dim3 float2 float4 double2 int2 ";
constexpr std::string_view kPatterns = " ParallelFor ParallelReduce ParallelScan ParallelScanWithTotal ";
// The libraries' own functors, for a loop that has none of the user's.
constexpr std::string_view kOwnFunctors =
    " plus minus multiplies divides negate square maximum minimum less greater ViewFill ViewCopy ViewValueFunctor "
    "__fill __uninitialized_fill __tabulate compute_sequence_value ";

constexpr std::string_view kUnnamed = "(anonymous namespace)::";

bool is_among(std::string_view words, std::string_view word) { return contains(words, " " + std::string(word) + " "); }
bool is_word_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, std::ranges::find_if_not(text, is_word_part) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

// From an opening bracket at the front to its partner.
std::string_view take_brackets(std::string_view& text) {
  std::size_t length = 0;
  for (int depth = 0; length < text.size() && (length == 0 || depth > 0); ++length) {
    depth += contains("<({[", text.substr(length, 1)) - contains(">)}]", text.substr(length, 1));
  }
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

// "solve lambda 2" for "app::solve<int>(Grid&)::{lambda(long)#2}", whose first word has been taken.
std::string take_users_type(std::string_view first, std::string_view& text) {
  std::string name(first);
  for (;;) {
    while (text.starts_with('<') || text.starts_with('(')) take_brackets(text);
    if (text.starts_with(" const::")) text.remove_prefix(6);
    if (!text.starts_with("::")) return name;
    text.remove_prefix(2);
    if (text.starts_with('{') || text.starts_with('[')) {
      const std::string_view lambda = take_brackets(text);
      const std::size_t end = lambda.find_last_of("0123456789") + 1;
      const std::size_t start = lambda.substr(0, end).find_last_not_of("0123456789") + 1;
      name += " lambda " + std::string(lambda.substr(start, end - start));
    } else if (const std::string_view word = take_word(text); word != "operator" && !word.empty()) {
      name = word;
    }
  }
}

}  // namespace

std::string name_by_functor(std::string_view kernel, std::string_view function) {
  std::string_view text = kernel.starts_with("void ") ? kernel.substr(5) : kernel;
  if (!is_among(kLoopLibraries, take_word(text)) || !contains(text, "<")) return "";
  text.remove_prefix(text.find('<'));
  text = take_brackets(text);

  std::string pattern(function.starts_with("forall") ? "forall" : function), own;
  std::vector<std::string> users;
  for (bool qualified = false; !text.empty();) {
    if (text.starts_with(kUnnamed)) text.remove_prefix(kUnnamed.size());
    const std::string_view word = take_word(text);
    if (word.empty() && !text.empty()) {
      qualified = text.starts_with("::");
      text.remove_prefix(qualified ? 2 : 1);
      continue;
    }
    if (word.empty()) break;
    if (is_among(kPatterns, word)) pattern = word;
    if (own.empty() && is_among(kOwnFunctors, word)) own = word.substr(word.find_first_not_of('_'));
    if (qualified || is_among(kNotTheUsers, word) || std::isalpha(static_cast<unsigned char>(word[0])) == 0) continue;
    if (std::string name = take_users_type(word, text); std::ranges::count(users, name) == 0) users.push_back(name);
  }
  // Kokkos has the functor first and then its tag, and Thrust the types of the elements and then the functor.
  if (users.size() > 2) users.erase(users.begin() + 1, users.end() - 1);
  if (users.empty() && !own.empty()) users.push_back(own);
  users.insert(users.begin(), pattern);
  return join(users, " ");
}

}  // namespace gpuwhy
