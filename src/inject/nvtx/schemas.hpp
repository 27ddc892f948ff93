#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

namespace gpuwhy::inject {

// Whose NVTX domain a range is in.
enum class Library : std::uint8_t { other, xla, nccl };

// The entries of payloads that gpuwhy has a use for. The first four are handles of registered strings.
enum class Field : std::uint8_t { hlo, sources, called, callers, communicator, bytes, peer, ranks, kCount };

class Payload {
 public:
  std::optional<std::uint64_t>& operator[](Field field) { return values_[static_cast<std::size_t>(field)]; }
  std::optional<std::uint64_t> operator[](Field field) const { return values_[static_cast<std::size_t>(field)]; }

 private:
  std::array<std::optional<std::uint64_t>, static_cast<std::size_t>(Field::kCount)> values_;
};

// A library registers the layout of each kind of payload. Layouts change between versions, so entries go by name.
class Schemas {
 public:
  // These take NVTX's nvtxPayloadSchemaAttr_t and nvtxPayloadData_t, which it hides from other files' symbols.
  std::uint64_t add(Library library, const void* attributes);
  Payload read(Library library, const void* data) const;

 private:
  struct Slot {
    std::size_t offset = 0, size = 0;
  };

  std::map<std::pair<Library, std::uint64_t>, std::map<Field, Slot>> layouts_;
  std::uint64_t made_ids_ = 0;
};

}  // namespace gpuwhy::inject
