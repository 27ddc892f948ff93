#pragma once

#include <map>

#include "import/formats/run/contents.hpp"
#include "import/formats/run/labels/alignment.hpp"

namespace gpuwhy::run_import {

// What can be seen of a launch, or of a wait, without a label.
struct Looks {
  NameId name = 0;
  std::array<std::uint32_t, 3> grid{};
  std::uint64_t bytes = 0;
  auto operator<=>(const Looks&) const = default;
};

// A sequence of labelled launches, from which others borrow.
class Lender {
 public:
  struct Launch {
    Looks looks;
    record::Origin origin;
    Nanoseconds time_ns = 0;  // on the GPU
    bool follows = false;     // it came straight after the one before
  };
  // One call of an operator.
  struct Call {
    const Launch* first = nullptr;
    Nanoseconds time_ns = 0;
  };
  struct Borrowed {
    const Launch* launch = nullptr;  // null if none is like it
    Loan::Likeness likeness = Loan::Likeness::similar;
  };

  Lender(std::vector<Launch> launches, const LabelTables& tables, const StringPool& names);
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;

  std::span<const Launch> launches() const { return launches_; }
  // For any operator around a launch's origin.
  Call call_of(std::uint32_t op) const;
  // One for each.
  std::vector<Borrowed> lend(std::span<const Looks> sequence) const;

 private:
  std::vector<Token> tokenize(const LabelTables& tables, const StringPool& names);
  Token token_of(const Looks& looks) const;

  std::vector<Launch> launches_;
  std::unordered_map<std::uint32_t, Call> calls_;
  std::map<Looks, std::uint32_t> exact_;
  std::unordered_map<NameId, std::uint32_t> loose_;
  std::vector<const Launch*> by_position_;  // in the alignment, which also has breaks
  Alignment alignment_;
};

}  // namespace gpuwhy::run_import
