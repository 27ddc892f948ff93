#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>

#include "record/wire.hpp"

namespace gpuwhy::inject {

// A position in one of the process's tables of labels; 0 is none.
using LabelId = std::uint32_t;

// Numbers frames, inputs and operators, and keeps labels until they are sent.
class LabelBox {
 public:
  // To be held for each call but the last three. A fork waits for it, so it also covers what no child may inherit
  // half done.
  std::mutex& mutex() { return mutex_; }

  // A program that makes new stacks without end must not fill its memory with ours.
  bool is_full() const { return frames_ >= kMostFrames; }
  // For the names in what is added next.
  std::uint32_t name(std::string_view text);
  LabelId add(const record::StackFrame& frame);
  LabelId add(std::span<const std::int64_t> inputs);
  LabelId add(const record::OperatorCall& op);
  record::Labels& unsent() { return batch_.labels; }

  // Why some labels are missing, as a sentence for the report. Each is given once.
  void note(const std::string& text);
  std::vector<std::string> take_notes();
  std::optional<record::LabelBatch> take();

 private:
  static constexpr LabelId kMostFrames = 300'000;
  static constexpr std::size_t kMostInputNumbers = 1'000'000;
  static constexpr std::size_t kMostNameBytes = std::size_t{16} << 10;

  struct ByContent {
    using is_transparent = void;
    bool operator()(std::span<const std::int64_t> a, std::span<const std::int64_t> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };

  std::mutex mutex_;
  record::LabelBatch batch_{{""}};
  std::map<std::string, std::uint32_t, std::less<>> names_;  // of this batch
  std::map<record::Operands, LabelId, ByContent> inputs_;
  std::size_t input_numbers_ = 0;  // in that map, which starts over when it has grown large
  LabelId frames_ = 0, input_count_ = 0, operators_ = 0;
  std::set<std::string> noted_;
  std::vector<std::string> notes_;
};

// Never destroyed, like the outbox.
LabelBox& label_box();

}  // namespace gpuwhy::inject
