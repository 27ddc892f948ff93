#include "base/text.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/format.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {
namespace {

TEST(Text, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\nc\xC2\x9B"), "a\uFFFD[2Jb c\uFFFD");
  EXPECT_EQ(printable("\xFF\xE2\x82µ"), "\uFFFD\uFFFD\uFFFDµ");
}

TEST(Text, ShorteningKeepsWholeCharacters) {
  EXPECT_EQ(shorten("µµµµµ", 3), "µµ…");
  EXPECT_EQ(shorten("abc", 3), "abc");
}

TEST(Text, WidthCountsColumnsAndNotCharacters) {
  EXPECT_EQ(display_width("訓練a"), 5U);
  EXPECT_EQ(display_width("e\u0301"), 1U);
  EXPECT_EQ(display_width("█…·"), 3U);
  EXPECT_EQ(display_width("\xFF\x1b"), 2U);
}

TEST(Text, ShorteningSplitsNoWideCharacterAndKeepsAccentsOnTheirLetters) {
  EXPECT_EQ(shorten("訓練訓練", 4), "訓…");
  EXPECT_EQ(shorten("訓練訓練", 5), "訓練…");
  EXPECT_EQ(shorten("e\u0301e\u0301e\u0301", 3), "e\u0301e\u0301e\u0301");
  EXPECT_EQ(shorten("e\u0301e\u0301e\u0301", 2), "e\u0301…");
}

TEST(Format, UnknownIsADashAndSmallIsNotZero) {
  EXPECT_EQ(format_duration(std::nullopt), "-");
  EXPECT_EQ(format_percent(0.001), "<1%");
  EXPECT_EQ(format_duration(144.3e6), "144 ms");
  EXPECT_EQ(format_duration_range(60e6, 75e6), "60-75 ms");
  EXPECT_EQ(format_count(-1234567), "-1,234,567");
}

TEST(JsonWriter, EscapesTextAndWritesUnknownAsNull) {
  JsonWriter json(JsonWriter::Layout::compact);
  json.object([&] {
    json.field("text", "\"</script>\x1b\u0085\u2028\xFF");
    json.field("none", std::optional<int>());
    json.field("list", std::vector<double>{1.5, NAN});
  });
  EXPECT_EQ(json.text(),
            "{\"text\":\"\\\"\\u003c/script>\\u001b\\u0085\\u2028\uFFFD\",\"none\":null,\"list\":[1.5,null]}\n");
}

}  // namespace
}  // namespace gpuwhy
