#include "inject/labels/loaded_files.hpp"

#include <link.h>

#include <algorithm>
#include <filesystem>
#include <span>

namespace gpuwhy::inject {
namespace {

template <typename Test>
std::optional<LoadedFile> first_file(Test wanted) {
  struct Search {
    Test wanted;
    const char* name = nullptr;
    Address base = 0;
    std::span<const Elf64_Phdr> segments;
  } search{wanted};
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    Search& search = *static_cast<Search*>(data);
    if (!search.wanted(*file)) return 0;
    search.name = file->dlpi_name;
    search.base = file->dlpi_addr;
    search.segments = {file->dlpi_phdr, file->dlpi_phnum};
    return 1;
  };
  if (dl_iterate_phdr(visit, &search) == 0) return std::nullopt;
  std::error_code ignored;
  LoadedFile file{*search.name != '\0' ? std::filesystem::absolute(search.name, ignored)
                                       : std::filesystem::read_symlink("/proc/self/exe", ignored),
                  search.base};
  for (const Elf64_Phdr& segment : search.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    file.writable.emplace_back(file.base + segment.p_vaddr, file.base + segment.p_vaddr + segment.p_memsz);
  }
  return file;
}

}  // namespace

std::optional<LoadedFile> file_holding(Address address) {
  return first_file([address](const dl_phdr_info& file) {
    return std::ranges::any_of(std::span(file.dlpi_phdr, file.dlpi_phnum), [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address - file.dlpi_addr - segment.p_vaddr < segment.p_memsz;
    });
  });
}

std::optional<LoadedFile> file_named(std::string_view ending) {
  return first_file([ending](const dl_phdr_info& file) { return std::string_view(file.dlpi_name).ends_with(ending); });
}

}  // namespace gpuwhy::inject
