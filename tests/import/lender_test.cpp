#include "import/formats/run/labels/lender.hpp"

#include <gtest/gtest.h>

namespace gpuwhy::run_import {
namespace {

TEST(Lender, KernelsUnderOneDispatchHandlerAreNotTakenForEachOther) {
  constexpr std::size_t kKinds = 5;
  StringPool names;
  LabelTables tables;
  std::vector<Lender::Launch> labelled;
  std::vector<Looks> reshaped;
  for (std::size_t i = 0; i < 4 * kKinds; ++i) {
    const auto kernel = [&](std::size_t place) { return names.intern("kernel" + std::to_string(place % kKinds)); };
    const auto op = static_cast<std::uint32_t>(tables.operators.size());
    tables.operators.push_back({.name = names.intern("aten::op" + std::to_string(i % kKinds))});
    tables.operators.push_back({.parent = op, .name = names.intern("PythonDispatchMode")});
    labelled.push_back({{kernel(i), {64, 1, 1}}, {.op = op + 1}, 1, i > 0});
    reshaped.push_back({kernel(i + 2), {40, 1, 1}});
  }
  const Lender lender(labelled, tables, names);
  const std::vector<Lender::Borrowed> borrowed = lender.lend(reshaped);
  for (std::size_t i = 1; i < reshaped.size(); ++i) {  // the first lacks a neighbour to be placed by
    ASSERT_NE(borrowed[i].launch, nullptr) << i;
    EXPECT_EQ(borrowed[i].launch->looks.name, reshaped[i].name) << i;
  }
}

}  // namespace
}  // namespace gpuwhy::run_import
