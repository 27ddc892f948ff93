#include "inject/labels/label_box.hpp"

#include <utility>

namespace gpuwhy::inject {

std::uint32_t LabelBox::name(std::string_view text) {
  text = text.substr(0, kMostNameBytes);
  if (const auto known = names_.find(text); known != names_.end()) return known->second;
  batch_.names.emplace_back(text);
  return names_.emplace(text, batch_.names.size() - 1).first->second;
}

LabelId LabelBox::add(const record::StackFrame& frame) {
  batch_.labels.frames.push_back(frame);
  return ++frames_;
}

LabelId LabelBox::add(std::span<const std::int64_t> inputs) {
  if (inputs.empty()) return 0;
  if (const auto known = inputs_.find(inputs); known != inputs_.end()) return known->second;
  if (input_numbers_ > kMostInputNumbers) inputs_.clear();
  if (inputs_.empty()) input_numbers_ = 0;
  const record::Operands& kept = batch_.labels.inputs.emplace_back(inputs.begin(), inputs.end());
  input_numbers_ += kept.size();
  return inputs_.emplace(kept, ++input_count_).first->second;
}

LabelId LabelBox::add(const record::OperatorCall& op) {
  batch_.labels.operators.push_back(op);
  return ++operators_;
}

void LabelBox::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (noted_.insert(text).second) notes_.push_back(text);
}

std::vector<std::string> LabelBox::take_notes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notes_, {});
}

std::optional<record::LabelBatch> LabelBox::take() {
  const std::scoped_lock lock(mutex_);
  const record::Labels& labels = batch_.labels;
  if (labels.calls.empty() && labels.captured.empty() && labels.samples.empty()) return std::nullopt;
  names_.clear();
  return std::exchange(batch_, {{""}});
}

LabelBox& label_box() {
  static auto* const instance = new LabelBox;
  return *instance;
}

}  // namespace gpuwhy::inject
