#include "inject/pytorch/layout.hpp"

#include <algorithm>

#include "inject/python/layout.hpp"
#include "record/labels.hpp"

namespace gpuwhy::inject {
namespace {

using record::OperandKind;
using Numbers = std::vector<std::int64_t>;

constexpr std::size_t kWord = 8;
constexpr std::size_t kInlineRank = 5;  // c10::impl::SizesAndStrides keeps more dimensions elsewhere
constexpr std::size_t kMostRank = 64, kMostItems = 4096;
constexpr std::size_t kElementType = 13 * kWord;  // from the shape: past it, the storage offset and the element count

// What agent.py passes, in order.
enum Probe : std::uint8_t {
  magic,
  first,
  second,
  real,
  flag,
  list,
  first_object,
  tensor_class,
  parameter_class,
  count
};
constexpr std::int64_t kMagic = 0x677075776879;
constexpr std::int64_t kDouble = 7, kShort = 2;

// The first multiple of a word, below `limit`, that passes the test.
template <typename Test>
std::optional<std::size_t> find_offset(std::size_t limit, Test&& test) {
  for (std::size_t offset = kWord; offset < limit; offset += kWord) {
    try {
      if (test(offset)) return offset;
    } catch (const Unreadable&) {
      continue;
    }
  }
  return std::nullopt;
}

void append(Numbers& out, OperandKind kind) { out.push_back(static_cast<std::int64_t>(kind)); }

}  // namespace

std::optional<TorchLayout> TorchLayout::learn(Address probe) {
  Memory memory(Memory::Access::checked);
  TorchLayout layout;
  const auto inputs = find_offset(64 * kWord, [&](std::size_t offset) {
    return memory.get<std::int64_t>(probe + offset - kWord) == -1 &&
           memory.get<std::size_t>(probe + offset + kWord) == Probe::count &&
           layout.learn_from(memory, memory.pointer(probe + offset));
  });
  layout.inputs_ = inputs.value_or(0);
  return inputs ? std::optional(layout) : std::nullopt;
}

bool TorchLayout::learn_from(Memory& memory, Address arguments) {
  const auto given = memory.get<std::array<Value, Probe::count>>(arguments);
  const auto address = [&](Probe which) { return static_cast<Address>(given[which].payload); };
  if (given[magic].payload != kMagic) return false;
  tags_ = {given[magic].tag, given[first].tag, given[real].tag, given[flag].tag, given[list].tag};
  tensor_classes_ = {address(tensor_class), address(parameter_class)};

  const auto reads_as = [&](Probe which, const Numbers& expected) {
    Numbers read;
    read_value(memory, given[which], true, read);
    return std::ranges::equal(std::span(read).subspan(1), expected);
  };
  const auto shape = find_offset(32 * kWord, [&](std::size_t offset) {
    shape_ = offset;
    return reads_as(first, {kDouble, 3, 2, 3, 5, 1, 2, 6}) &&
           reads_as(second, {kShort, 6, 1, 1, 1, 1, 2, 3, 6, 6, 6, 6, 3, 1});
  });
  const auto items = find_offset(8 * kWord, [&](std::size_t offset) {
    items_ = offset;
    return reads_as(list, {3, 7, 8, 9});
  });
  const auto tensor = find_offset(
      8 * kWord, [&](std::size_t offset) { return memory.pointer(address(first_object) + offset) == address(first); });
  if (!tensor || memory.pointer(address(first_object) + kObjectType) != tensor_classes_[0]) tensor_classes_ = {};
  tensor_ = tensor.value_or(0);
  return shape && items && reads_as(flag, {1});
}

std::int64_t TorchLayout::type_of(Memory& memory, Address tensor) const {
  return memory.get<std::uint16_t>(tensor + shape_ + kElementType);
}

// Appends the rank, the sizes and perhaps the strides.
bool TorchLayout::read_shape(Memory& memory, Address tensor, bool with_strides, Numbers& out) const {
  const auto rank = memory.get<std::size_t>(tensor + shape_);
  if (rank > kMostRank) return false;
  const Address sizes = rank <= kInlineRank ? tensor + shape_ + kWord : memory.pointer(tensor + shape_ + kWord);
  out.push_back(static_cast<std::int64_t>(rank));
  for (const Address from : {sizes, sizes + std::max(rank, kInlineRank) * kWord}) {
    for (std::size_t i = 0; i < rank; ++i) out.push_back(memory.get<std::int64_t>(from + i * kWord));
    if (!with_strides) break;
  }
  return true;
}

void TorchLayout::read_tensor(Memory& memory, Address tensor, Numbers& out) const {
  const std::size_t start = out.size();
  append(out, OperandKind::tensor);
  out.push_back(type_of(memory, tensor));
  if (read_shape(memory, tensor, true, out)) return;
  out.resize(start);
  append(out, OperandKind::other);
}

void TorchLayout::read_list(Memory& memory, Address list, bool with_values, Numbers& out) const {
  const Address begin = memory.pointer(list + items_);
  const std::size_t size = (memory.pointer(list + items_ + kWord) - begin) / sizeof(Value);
  const std::size_t start = out.size();
  for (std::size_t i = 0; i < size && size <= kMostItems; ++i) {
    const auto item = memory.get<Value>(begin + i * sizeof(Value));
    const bool is_number = with_values && (item.tag == tags_.integer || item.tag == tags_.flag);
    if (item.tag != tags_.tensor && !is_number) continue;
    const OperandKind kind = !is_number               ? OperandKind::tensors
                             : item.tag == tags_.flag ? OperandKind::flags
                                                      : OperandKind::integers;
    if (out.size() == start) {
      append(out, kind);
      out.push_back(0);
      if (!is_number) out.push_back(type_of(memory, item.payload));
    }
    if (out[start] != static_cast<std::int64_t>(kind)) continue;
    if (is_number) out.push_back(kind == OperandKind::flags ? item.payload & 1 : item.payload);
    if (is_number || read_shape(memory, item.payload, false, out)) ++out[start + 1];
  }
  if (out.size() == start) append(out, OperandKind::other);
}

void TorchLayout::read_value(Memory& memory, Value value, bool with_values, Numbers& out) const {
  if (value.tag == tags_.tensor) return read_tensor(memory, value.payload, out);
  if (value.tag == tags_.list) return read_list(memory, value.payload, with_values, out);
  const bool is_flag = value.tag == tags_.flag, is_whole = is_flag || value.tag == tags_.integer;
  if (!is_whole || !with_values) {
    return append(out, is_whole || value.tag == tags_.real ? OperandKind::scalar : OperandKind::other);
  }
  append(out, is_flag ? OperandKind::flag : OperandKind::integer);
  out.push_back(is_flag ? value.payload & 1 : value.payload);
}

void TorchLayout::read_inputs(Address call, bool with_values, Numbers& out) const {
  Memory memory(Memory::Access::direct);
  const auto values = load<Address>(call + inputs_);
  const auto size = load<std::size_t>(call + inputs_ + kWord);
  for (std::size_t i = 0; i < size && size <= kMostItems; ++i) {
    read_value(memory, load<Value>(values + i * sizeof(Value)), with_values, out);
  }
}

void TorchLayout::read_objects(std::span<const Address> objects, Numbers& out) const {
  Memory memory(Memory::Access::direct);
  for (const Address object : objects) {
    const bool is_tensor = std::ranges::count(tensor_classes_, load<Address>(object + kObjectType)) > 0;
    const Address tensor = is_tensor ? load<Address>(object + tensor_) : 0;
    tensor != 0 ? read_tensor(memory, tensor, out) : append(out, OperandKind::other);
  }
}

}  // namespace gpuwhy::inject
