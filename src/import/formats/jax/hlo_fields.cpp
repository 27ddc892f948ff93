#include "import/formats/jax/hlo_fields.hpp"

#include <algorithm>
#include <numeric>

#include "import/core/timeline/tables.hpp"
#include "import/formats/jax/wire.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::size_t kMostAxes = 64;
constexpr std::int64_t kMostListedDevices = 128;

// By their number in PrimitiveType.
constexpr std::string_view kElementTypes[] = {
    "",         "pred", "s8",       "s16",           "s32",        "s64",        "u8",      "u16",   "u32",    "u64",
    "f16",      "f32",  "f64",      "tuple",         "",           "c64",        "bf16",    "token", "c128",   "f8e5m2",
    "f8e4m3fn", "s4",   "u4",       "f8e4m3b11fnuz", "f8e5m2fnuz", "f8e4m3fnuz", "s2",      "u2",    "f8e4m3", "f8e3m4",
    "s1",       "u1",   "f4e2m1fn", "f8e8m0fnu",     "",           "f6e3m2fn",   "f6e2m3fn"};

// One of the three parts of "b01f_01io->b01f".
std::string axis_labels(std::string_view message, std::uint32_t spatial,
                        std::initializer_list<std::pair<std::uint32_t, char>> named) {
  const hlo::Dims axes = numbers_of(message, spatial);
  std::string labels(std::min(axes.size() + 3, kMostAxes), '?');
  const auto put = [&](std::int64_t axis, char label) {
    if (axis >= 0 && axis < std::ssize(labels)) labels[axis] = label;
  };
  for (std::size_t i = 0; i < axes.size(); ++i) put(axes[i], static_cast<char>('0' + i % 10));
  for (const auto& [tag, label] : named) put(field_of(message, tag).number, label);
  if (labels.ends_with('?')) labels.pop_back();
  return labels;
}

// Numbers the devices in an array of `sizes`, transposes it into `order`, and cuts that into groups.
void list_groups(const hlo::Dims& sizes, const hlo::Dims& order, hlo::Instruction& instruction) {
  if (sizes.size() > kMostAxes) return;
  hlo::Dims axes(sizes.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes) || instruction.group_size == 0) return;
  hlo::Dims strides(sizes.size());
  std::int64_t devices = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] < 1 || sizes[axis] > kMostListedDevices / devices) return;
    strides[axis] = devices;
    devices *= sizes[axis];
  }
  if (devices % instruction.group_size != 0) return;
  instruction.replica_groups.assign(devices / instruction.group_size, {});
  for (std::int64_t place = 0; place < devices; ++place) {
    std::int64_t device = 0;
    std::int64_t rest = place;
    for (auto axis = order.rbegin(); axis != order.rend(); rest /= sizes[*axis++]) {
      device += rest % sizes[*axis] * strides[*axis];
    }
    instruction.replica_groups[place / instruction.group_size].push_back(device);
  }
}

}  // namespace

hlo::Shape read_shape(std::string_view message, int depth) {
  if (depth > hlo::kDeepest) throw protozero::exception();
  hlo::Shape shape;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == 2 && field.number > 0 && field.number < std::ssize(kElementTypes)) {
      shape.type = kElementTypes[field.number];
    }
    if (field.tag == 3) field.append_to(shape.dims);
    if (field.tag == 4) shape.members.push_back(read_shape(field.bytes, depth + 1));
  });
  if (shape.dims.size() > kMostAxes) throw protozero::exception();
  return shape;
}

hlo::DotDimensions read_dot(std::string_view message) {
  return {numbers_of(message, 1), numbers_of(message, 2), numbers_of(message, 3), numbers_of(message, 4)};
}

std::string read_convolution_labels(std::string_view message) {
  return axis_labels(message, 11, {{7, 'b'}, {8, 'f'}}) + "_" + axis_labels(message, 6, {{3, 'i'}, {4, 'o'}}) + "->" +
         axis_labels(message, 12, {{9, 'b'}, {10, 'f'}});
}

hlo::Dims read_base_dilation(std::string_view window) {
  hlo::Dims dilation;
  for_each_of(window, 1, [&](std::string_view axis) { dilation.push_back(field_of(axis, 6).number); });
  return dilation;
}

// So is any algorithm that is asked for by name, but for plain TF32.
bool is_highest_precision(std::string_view message) {
  constexpr std::int64_t kHighest = 2;
  constexpr std::int64_t kTf32Algorithm = 9;
  const std::int64_t algorithm = field_of(message, 2).number;
  return algorithm != 0 ? algorithm != kTf32Algorithm : std::ranges::count(numbers_of(message, 1), kHighest) != 0;
}

void read_listed_groups(std::string_view message, hlo::Instruction& instruction) {
  instruction.replica_groups.push_back(numbers_of(message, 1));
  instruction.group_size = to_property(std::ssize(instruction.replica_groups[0])).value_or(0);
}

void read_iota_groups(std::string_view message, hlo::Instruction& instruction) {
  instruction.group_size = to_property(field_of(message, 2).number).value_or(0);
  list_groups(numbers_of(message, 3), numbers_of(message, 4), instruction);
}

void read_mesh_groups(std::string_view message, hlo::Instruction& instruction) {
  const std::string_view mesh = field_of(message, 1).bytes;
  hlo::Dims sizes;
  for_each_of(mesh, 1, [&](std::string_view axis) { sizes.push_back(field_of(axis, 2).number); });
  if (sizes.size() > kMostAxes) throw protozero::exception();
  bool plain = numbers_of(mesh, 2).empty() && field_of(mesh, 3).bytes.empty();
  hlo::Dims order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  int size = 1;
  for_each_of(message, 2, [&](std::string_view reference) {
    const std::int64_t axis = field_of(reference, 1).number;
    if (axis < 0 || axis >= std::ssize(sizes)) throw protozero::exception();
    const std::int64_t part = field_of(field_of(reference, 2).bytes, 2).number;
    plain = plain && part == 0;
    size = to_property(std::int64_t{size} * to_property(part != 0 ? part : sizes[axis]).value_or(0)).value_or(0);
    std::erase(order, axis);
    order.push_back(axis);
  });
  instruction.group_size = size;
  if (plain) list_groups(sizes, order, instruction);
}

hlo::Dims read_device_assignment(std::string_view message) {
  std::vector<hlo::Dims> partitions;
  for_each_of(message, 3, [&](std::string_view devices) { partitions.push_back(numbers_of(devices, 1)); });
  // With several replicas of several partitions, what an id means depends on the instruction.
  if (partitions.size() == 1) return partitions[0];
  hlo::Dims devices;
  for (const hlo::Dims& replicas : partitions) {
    if (replicas.size() != 1) return {};
    devices.push_back(replicas[0]);
  }
  return devices;
}

}  // namespace gpuwhy::jax
