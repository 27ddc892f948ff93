#include "capture/run/symbols.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.hpp"

namespace gpuwhy::run {
namespace {

constexpr std::uint64_t kLargestSymbolTable = std::uint64_t{256} << 20;
constexpr std::size_t kLongestSymbol = 4096;

// Fewer where the file ends.
template <typename T>
std::vector<T> items_at(int file, std::uint64_t offset, std::uint64_t count) {
  std::vector<T> items(std::min(count, kLargestSymbolTable / sizeof(T)));
  const ssize_t got = pread(file, items.data(), items.size() * sizeof(T), static_cast<off_t>(offset));
  items.resize(got > 0 ? got / sizeof(T) : 0);
  return items;
}

}  // namespace

std::vector<Symbols::Function> Symbols::functions_in(int file) {
  const std::vector<Elf64_Ehdr> header = items_at<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return {};
  const std::vector<Elf64_Shdr> sections = items_at<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  std::vector<Function> functions;
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) || table.sh_link >= sections.size()) continue;
    for (const Elf64_Sym& symbol : items_at<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      functions.push_back({symbol.st_value, symbol.st_size, sections[table.sh_link].sh_offset + symbol.st_name});
    }
  }
  std::ranges::stable_sort(functions, {}, &Function::start);
  return functions;
}

std::string Symbols::function_at(const std::string& path, std::uint64_t address) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto [entry, fresh] = files_.try_emplace(path);
  if (fresh) entry->second = functions_in(file.get());
  const auto after = std::ranges::upper_bound(entry->second, address, {}, &Function::start);
  if (after == entry->second.begin() || address - (after - 1)->start >= (after - 1)->size) return "";
  const std::vector<char> text = items_at<char>(file.get(), (after - 1)->name_at, kLongestSymbol);
  return {text.begin(), std::ranges::find(text, '\0')};
}

}  // namespace gpuwhy::run
