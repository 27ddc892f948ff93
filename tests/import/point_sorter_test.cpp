#include "import/formats/telemetry/point_sorter.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace gpuwhy::telemetry {
namespace {

TEST(PointSorter, GivesTheOrderOfAStableSortHoweverFewItHolds) {
  std::mt19937 random(1);
  for (const std::size_t held : {7, 2048, 3000, 10'000, 20'000}) {
    PointSorter sorter("points", held);
    for (int round = 0; round < 2; ++round) {
      std::vector<Point> points;
      for (std::uint32_t i = 0; i < 10'000; ++i) {
        points.push_back({static_cast<Nanoseconds>(random() % 50), 0, i, static_cast<std::uint32_t>(random() % 4)});
        sorter.add(points.back());
      }
      std::ranges::stable_sort(points, earlier);
      std::vector<Point> drained;
      sorter.drain([&](const Point& point) { drained.push_back(point); });
      EXPECT_TRUE(std::ranges::equal(drained, points, {}, &Point::series, &Point::series)) << held;
    }
  }
}

}  // namespace
}  // namespace gpuwhy::telemetry
