#include "analysis/findings/catalogue.hpp"

#include <gmock/gmock.h>

#include <map>
#include <set>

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
  // These are offered to no other framework.
  const std::set<ActionId> of_pytorch{ActionId::whole_sequence, ActionId::no_anomaly_mode, ActionId::sparse_gradients,
                                      ActionId::sparse_product, ActionId::loader_workers};
  for (const Action& action : every_action()) {
    SCOPED_TRACE(name_of(action.id));
    EXPECT_THAT(words_of(action, {.framework = Framework::pytorch}), EndsWith("."));
    for (const Framework other : {Framework::none, Framework::jax, Framework::cupy, Framework::numba}) {
      EXPECT_THAT(words_of(action, {.framework = other}), EndsWith("."));
      if (of_pytorch.contains(action.id)) continue;
      EXPECT_THAT(words_of(action, {.framework = other}), Not(ContainsRegex("torch|DataLoader|F\\.|=True")));
    }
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
