// Where this build of PyTorch keeps an operator's arguments. Its C++ interface changes with every release, so nothing
// is assumed: the agent passes known arguments, and they are looked for with reads that cannot crash.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

class TorchLayout {
 public:
  static constexpr std::string_view kProbeName = "gpuwhy.probe";

  // From the at::RecordFunction of that name, while its start callbacks run. Nothing if any part is not as expected.
  static std::optional<TorchLayout> learn(Address probe);

  // Negative if it has none.
  std::int64_t sequence_of(Address call) const { return load<std::int64_t>(call + inputs_ - sizeof(std::int64_t)); }
  // Both append record::Operands. The first takes an at::RecordFunction, and the second Python objects.
  void read_inputs(Address call, bool with_values, std::vector<std::int64_t>& out) const;
  void read_objects(std::span<const Address> objects, std::vector<std::int64_t>& out) const;

 private:
  struct Value {  // c10::IValue
    std::int64_t payload;
    std::uint32_t tag;
  };
  struct Tags {
    std::uint32_t integer, tensor, real, flag, list;
  };

  bool learn_from(Memory& memory, Address arguments);
  bool read_shape(Memory& memory, Address tensor, bool with_strides, std::vector<std::int64_t>& out) const;
  std::int64_t type_of(Memory& memory, Address tensor) const;
  void read_tensor(Memory& memory, Address tensor, std::vector<std::int64_t>& out) const;
  void read_list(Memory& memory, Address list, bool with_values, std::vector<std::int64_t>& out) const;
  void read_value(Memory& memory, Value value, bool with_values, std::vector<std::int64_t>& out) const;

  Tags tags_{};
  std::size_t inputs_ = 0;  // in at::RecordFunction
  std::size_t shape_ = 0;   // in c10::TensorImpl
  std::size_t items_ = 0;   // in c10::detail::ListImpl
  std::size_t tensor_ = 0;  // in its Python object
  std::array<Address, 2> tensor_classes_{};
};

}  // namespace gpuwhy::inject
