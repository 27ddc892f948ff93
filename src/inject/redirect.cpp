#include "inject/redirect.hpp"

#include <dlfcn.h>
#include <link.h>

#include <span>
#include <string_view>

#include "base/descriptor.hpp"

namespace gpuwhy::inject {
namespace {

struct Redirection {
  std::string_view symbol;
  Elf64_Addr original, replacement;
  // Unlike mprotect, this leaves the pages' protection alone, which the loader may be changing.
  Descriptor memory{open("/proc/self/mem", O_WRONLY | O_CLOEXEC)};

  bool write(const Elf64_Addr* slot, Elf64_Addr value) const {
    return pwrite(memory.get(), &value, sizeof value, reinterpret_cast<off_t>(slot)) == sizeof value;
  }
};

// The dynamic section of a loaded file.
class Linkage {
 public:
  explicit Linkage(const dl_phdr_info& file) : base_(file.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
      if (segment.p_type == PT_DYNAMIC)
        entries_ = {at<Elf64_Dyn>(segment.p_vaddr), segment.p_memsz / sizeof(Elf64_Dyn)};
    }
  }

  bool needs_cupti() const {
    for (const Elf64_Dyn& entry : entries_) {
      if (entry.d_tag == DT_NEEDED && name(entry.d_un.d_val).starts_with("libcupti")) return true;
    }
    return false;
  }

  void rebind(const Redirection& redirection, Elf64_Sxword table, Elf64_Sxword table_bytes) const {
    const auto* const symbols = in_memory<Elf64_Sym>(DT_SYMTAB);
    const auto* const names = in_memory<char>(DT_STRTAB);
    for (const Elf64_Rela& use : std::span(in_memory<Elf64_Rela>(table), value(table_bytes) / sizeof(Elf64_Rela))) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(use.r_info)];
      if (symbol.st_shndx != SHN_UNDEF || names + symbol.st_name != redirection.symbol) continue;
      // A slot that is not bound yet will look the name up.
      const auto* const slot = at<Elf64_Addr>(use.r_offset);
      if (*slot == redirection.original) redirection.write(slot, redirection.replacement);
    }
  }

 private:
  template <typename T>
  const T* at(Elf64_Addr offset) const {
    return reinterpret_cast<const T*>(base_ + offset);  // NOLINT(performance-no-int-to-ptr)
  }
  Elf64_Xword value(Elf64_Sxword tag) const {
    for (const Elf64_Dyn& entry : entries_) {
      if (entry.d_tag == tag) return entry.d_un.d_val;
    }
    return 0;
  }
  // The loader adds the base to these addresses, unless the section is read-only.
  template <typename T>
  const T* in_memory(Elf64_Sxword tag) const {
    const Elf64_Addr address = value(tag);
    return at<T>(address < base_ ? address : address - base_);
  }
  std::string_view name(Elf64_Xword offset) const { return in_memory<char>(DT_STRTAB) + offset; }

  Elf64_Addr base_;
  std::span<const Elf64_Dyn> entries_;
};

bool redefine(const Redirection& redirection, void* original) {
  Dl_info found{};
  void* entry = nullptr;
  link_map* library = nullptr;
  if (dladdr1(original, &found, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0) return false;
  if (dladdr1(original, &found, &entry, RTLD_DL_SYMENT) == 0 || entry == nullptr) return false;
  if (found.dli_sname != redirection.symbol) return false;
  return redirection.write(&static_cast<const Elf64_Sym*>(entry)->st_value, redirection.replacement - library->l_addr);
}

}  // namespace

bool redirect(const char* symbol, void* original, void* replacement) {
  Redirection redirection{symbol, reinterpret_cast<Elf64_Addr>(original), reinterpret_cast<Elf64_Addr>(replacement)};
  const bool redefined = redefine(redirection, original);
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* what) {
        if (const Linkage linkage(*file); linkage.needs_cupti()) {
          linkage.rebind(*static_cast<Redirection*>(what), DT_JMPREL, DT_PLTRELSZ);
          linkage.rebind(*static_cast<Redirection*>(what), DT_RELA, DT_RELASZ);
        }
        return 0;
      },
      &redirection);
  return redefined;
}

}  // namespace gpuwhy::inject
