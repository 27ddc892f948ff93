#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>

#include "import/core/source/byte_source.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{128} << 10;
constexpr std::size_t kMostPerCall = std::size_t{1} << 30;  // ISA-L counts in 32 bits

class GzipSource {
 public:
  GzipSource(Lookahead packed, Warnings& warnings) : packed_(std::move(packed)), warnings_(warnings) { start_member(); }

  std::size_t operator()(char* into, std::size_t size) {
    std::size_t got = 0;
    while (got == 0 && !ended_) got = inflate(into, std::min(size, kMostPerCall));
    return got;
  }

 private:
  void start_member() {
    // ISA-L 2.30 forgets a header's flags between calls, so it must see the whole header at once.
    packed_.peek(kHeaderBytes);
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  std::size_t inflate(char* into, std::size_t size) {
    std::string_view in = packed_.peek(0);
    if (in.empty()) in = packed_.peek(kBlockBytes);
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(in.data()));
    state_.avail_in = static_cast<std::uint32_t>(in.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(into);
    state_.avail_out = static_cast<std::uint32_t>(size);
    const int status = isal_inflate(&state_);
    const std::size_t used = in.size() - state_.avail_in;
    const std::size_t got = size - state_.avail_out;
    packed_.skip(used);
    if (status == ISAL_INCORRECT_CHECKSUM) {
      end(WarningId::damaged_data, "the gzip checksum is wrong, so some values may be too");
    } else if (status != ISAL_DECOMP_OK) {
      end(WarningId::damaged_data, "the gzip data is corrupt; what follows the damage is lost");
    } else if (state_.block_state == ISAL_BLOCK_FINISH) {
      next_member();
    } else if (used == 0 && got == 0) {
      end(WarningId::cut_off, "the gzip data is cut off");
    }
    return got;
  }

  void next_member() {
    const std::string_view rest = packed_.peek(2);
    if (is_gzip(rest)) return start_member();
    ended_ = true;
    const bool padding = rest.find_first_not_of(std::string_view("\0\r\n", 3)) == std::string_view::npos;
    if (!padding) end(WarningId::unused_data, "ignored other data after the end of the gzip stream");
  }

  void end(WarningId id, const char* text) {
    warnings_.add({id, text});
    ended_ = true;
  }

  static constexpr std::size_t kHeaderBytes = std::size_t{8} << 10;

  Lookahead packed_;
  Warnings& warnings_;
  inflate_state state_{};
  bool ended_ = false;
};

}  // namespace

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

ReadBytes unpack_gzip(Lookahead packed, Warnings& warnings) { return GzipSource(std::move(packed), warnings); }

}  // namespace gpuwhy
