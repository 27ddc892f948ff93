#include "import/formats/run/labels/lender.hpp"

#include <algorithm>

#include "model/frameworks/pytorch.hpp"

namespace gpuwhy::run_import {

Lender::Lender(std::vector<Launch> launches, const LabelTables& tables, const StringPool& names)
    : launches_(std::move(launches)), alignment_(tokenize(tables, names)) {
  for (const Launch& launch : launches_) {
    tables.for_each_around(launch.origin.op, [&](std::uint32_t op) {
      calls_.try_emplace(op, Call{&launch}).first->second.time_ns += launch.time_ns;
    });
  }
}

// A library picks one of many kernels by the shapes, so a kernel stands loosely for the operator that mostly runs it.
std::vector<Token> Lender::tokenize(const LabelTables& tables, const StringPool& names) {
  std::map<NameId, std::map<NameId, int>> uses;
  for (const Launch& launch : launches_) {
    exact_.try_emplace(launch.looks, exact_.size() + 2);
    const record::OperatorCall& innermost = tables.operators[launch.origin.op];
    const NameId op =
        pytorch::only_dispatches(names[innermost.name]) ? tables.operators[innermost.parent].name : innermost.name;
    ++uses[launch.looks.name][op != 0 ? op : launch.looks.name];
  }
  for (const auto& [kernel, by_operator] : uses) {
    loose_[kernel] = std::ranges::max_element(by_operator, {}, [](auto entry) { return entry.second; })->first + 2;
  }
  std::vector<Token> tokens;
  for (const Launch& launch : launches_) {
    if (!launch.follows) tokens.emplace_back();
    tokens.push_back(token_of(launch.looks));
    by_position_.resize(tokens.size(), &launch);
  }
  return tokens;
}

Token Lender::token_of(const Looks& looks) const {
  const auto exact = exact_.find(looks);
  const auto loose = loose_.find(looks.name);
  return {exact != exact_.end() ? exact->second : Token::kAny, loose != loose_.end() ? loose->second : Token::kAny};
}

Lender::Call Lender::call_of(std::uint32_t op) const {
  const auto call = calls_.find(op);
  return call != calls_.end() ? call->second : Call{};
}

std::vector<Lender::Borrowed> Lender::lend(std::span<const Looks> sequence) const {
  std::vector<Token> tokens;
  tokens.reserve(sequence.size());
  for (const Looks& looks : sequence) tokens.push_back(token_of(looks));
  std::vector<Borrowed> borrowed;
  borrowed.reserve(sequence.size());
  for (const Loan& loan : alignment_.align(tokens)) {
    borrowed.push_back({loan.source == kNone ? nullptr : by_position_[loan.source], loan.likeness});
  }
  return borrowed;
}

}  // namespace gpuwhy::run_import
