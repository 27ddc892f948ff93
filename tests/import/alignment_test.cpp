#include "import/formats/run/labels/alignment.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gpuwhy::run_import {
namespace {

using Likeness = Loan::Likeness;

// A head, identical layers and a tail, from few kinds of kernel. A token's place in it is the truth.
std::vector<Token> random_step(std::mt19937& random) {
  const auto some = [&](std::size_t least, std::size_t most) {
    std::vector<Token> tokens(least + random() % (most - least + 1));
    for (Token& token : tokens) token.exact = token.loose = 2 + random() % 12;
    return tokens;
  };
  std::vector<Token> step = some(3, 20);
  step.front() = {100, 100};
  const std::vector<Token> layer = some(5, 40);
  for (std::size_t layers = 2 + random() % 60; layers > 0; --layers)
    step.insert(step.end(), layer.begin(), layer.end());
  for (const Token token : some(3, 30)) step.push_back(token);
  return step;
}

std::vector<Token> repeated(const std::vector<Token>& step, std::size_t from, std::size_t count) {
  std::vector<Token> tokens(count);
  for (std::size_t i = 0; i < count; ++i) tokens[i] = step[(from + i) % step.size()];
  return tokens;
}

TEST(Alignment, EachLaunchOfARepeatedStepFindsItsOwnPlaceWhereverLabellingBeganAndEnded) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::vector<Token> step = random_step(random);
    const std::size_t size = step.size(), first = random() % size, labelled = 2 * size + random() % size;
    const std::vector<Token> timed = repeated(step, first + labelled, 6 * size);
    const std::vector<Loan> loans = Alignment(repeated(step, first, labelled)).align(timed);
    // The last step is cut off, and may look like any layer.
    for (std::size_t i = 0; i < 4 * size; ++i) {
      ASSERT_EQ(loans[i].source % size, (labelled + i) % size) << "round " << round << ", launch " << i;
      ASSERT_GE(loans[i].source, labelled - size) << "not of the last step, in round " << round;
      ASSERT_EQ(loans[i].likeness, Likeness::same);
    }
  }
}

TEST(Alignment, OtherGridsFindTheirPlaceButNotTheirShapes) {
  std::vector<Token> step;
  for (std::uint32_t i = 0; i < 40; ++i) step.push_back({200 + i, 2 + i * i % 17});
  std::vector<Token> timed = repeated(step, 0, 80);
  for (Token& token : timed) token.exact = Token::kAny;
  timed[50].loose = Token::kAny;  // a variant of a kernel that was never labelled
  const std::vector<Loan> loans = Alignment(repeated(step, 0, 120)).align(timed);
  for (std::size_t i = 0; i < timed.size(); ++i) {
    ASSERT_NE(loans[i].source, kNone) << i;
    EXPECT_EQ(step[loans[i].source % 40].loose, step[i % 40].loose) << i;
    EXPECT_EQ(loans[i].likeness, Likeness::similar);
  }
}

TEST(Alignment, AKernelThatWasPutInBetweenBorrowsNothing) {
  std::vector<Token> step;
  for (std::uint32_t i = 2; i < 62; ++i) step.push_back({i, i});
  std::vector<Token> timed = step;
  timed.insert(timed.begin() + 30, {Token::kAny, Token::kAny});
  const std::vector<Loan> loans = Alignment(repeated(step, 0, 180)).align(timed);
  EXPECT_EQ(loans[30].source, kNone);
  EXPECT_EQ(loans[29].source % 60, 29);
  EXPECT_EQ(loans[31].source % 60, 30);
}

TEST(Alignment, NothingLabelledLendsNothing) {
  const std::vector<Token> timed{{Token::kAny, Token::kAny}, {Token::kAny, Token::kAny}};
  for (const Loan& loan : Alignment({}).align(timed)) EXPECT_EQ(loan.source, kNone);
}

}  // namespace
}  // namespace gpuwhy::run_import
