#include "analysis/findings/catalogue.hpp"

#include <gmock/gmock.h>

#include <map>

namespace gpuwhy {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::Not;

std::vector<Action> every_action() {
  const std::map<ActionId, decltype(Action::parameters)> needed{
      {ActionId::loader_workers, Resize{.to = 8}}, {ActionId::autocast, Dtype::float16},
      {ActionId::tf32, Tf32For::convolutions},     {ActionId::whole_warps, Resize{8, 32}},
      {ActionId::compile, CompileScope::model},    {ActionId::library_kernel, LibraryKernel::silu}};
  std::vector<Action> actions;
  for (int i = 0; i < static_cast<int>(ActionId::count); ++i) {
    Action& action = actions.emplace_back(Action{static_cast<ActionId>(i)});
    if (needed.contains(action.id)) action.parameters = needed.at(action.id);
  }
  return actions;
}

TEST(Catalogue, WordsEveryActionForEveryFramework) {
  for (const Action& action : every_action()) {
    SCOPED_TRACE(name_of(action.id));
    EXPECT_THAT(words_of(action, Framework::pytorch), EndsWith("."));
    EXPECT_THAT(words_of(action, Framework::none), EndsWith("."));
    EXPECT_THAT(words_of(action, Framework::none), Not(ContainsRegex("torch|DataLoader|F\\.|=True")));
  }
}

TEST(Catalogue, EveryRangeHoldsItsEstimate) {
  for (const Action& action : every_action()) {
    const Spread spread = spread_of(action);
    EXPECT_TRUE(0 < spread.low && spread.low <= 1 && 1 <= spread.high) << name_of(action.id);
  }
}

}  // namespace
}  // namespace gpuwhy
