#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <new>

#include "import/core/source/byte_source.hpp"

namespace gpuwhy {
namespace {

class ZstdSource {
 public:
  ZstdSource(Lookahead packed, Warnings& warnings) : packed_(std::move(packed)), warnings_(warnings) {
    if (!context_) throw std::bad_alloc();
  }

  std::size_t operator()(char* into, std::size_t size) {
    ZSTD_outBuffer out{into, size, 0};
    while (out.pos == 0 && !ended_) decompress(out);
    return out.pos;
  }

 private:
  void decompress(ZSTD_outBuffer& out) {
    std::string_view bytes = packed_.peek(0);
    if (bytes.empty()) bytes = packed_.peek(ZSTD_DStreamInSize());
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    packed_.skip(in.pos);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      warnings_.add(WarningId::long_window, "the zstd data was packed with --long and a window over 128 MiB");
      ended_ = true;
    } else if (ZSTD_isError(status) != 0) {
      warnings_.add(WarningId::damaged_data, "the zstd data cannot be unpacked to its end: {}",
                    ZSTD_getErrorName(status));
      ended_ = true;
    } else if (in.pos == 0 && out.pos == 0) {
      if (in_frame_) warnings_.add(WarningId::cut_off, "the zstd data is cut off");
      ended_ = true;
    }
    in_frame_ = status != 0;
  }

  Lookahead packed_;
  Warnings& warnings_;
  std::shared_ptr<ZSTD_DCtx> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};  // a ReadBytes must be copyable
  bool in_frame_ = true;
  bool ended_ = false;
};

}  // namespace

bool is_zstd(std::string_view head) {
  const bool skippable_frame = head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  return head.starts_with("\x28\xb5\x2f\xfd") || skippable_frame;
}

ReadBytes unpack_zstd(Lookahead packed, Warnings& warnings) { return ZstdSource(std::move(packed), warnings); }

}  // namespace gpuwhy
