// Which framework or library a program is written with, from the names in its recording.
#pragma once

#include <optional>
#include <string_view>

#include "model/site.hpp"

namespace gpuwhy {

Framework framework_of_kernel(std::string_view kernel);
Framework framework_of_range(std::string_view range);

// Those above a framework that have a switch of their own for some change.
enum class Library : std::uint8_t { transformers, trainer, lightning, geometric, tokenizer, vllm, sglang };
std::optional<Library> library_of(std::string_view python_file);

// XLA numbers the like kernels of one program. Run operator by operator, each kernel is a program, and has no number.
bool is_lone_xla_kernel(std::string_view kernel);

}  // namespace gpuwhy
