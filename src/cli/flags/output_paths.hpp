// Where results may be written. Checking first saves finding out after a day-long job.
#pragma once

#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

enum class OutputForm : std::uint8_t { page, json, csv, markdown, timeline, recipe, trials };

// Throws Error for "-", which is meant as standard output and would make a file.
void refuse_dash(const std::string& path);

// Throws Error unless a file could be written there.
void check_writable(const std::string& path);

// The same, and throws for a file other than a page, as in `--html trace.json`. One that is named as a page gets a
// warning.
void check_page_path(const std::string& path);

// The same for any form of the report. An empty file, a device or an open stream is always accepted.
void check_output_path(std::string_view flag, const std::string& path, OutputForm form);

// Whether writing one would replace the other, or both are standard output. They need not exist, and a device is never
// replaced.
bool same_file(const std::string& a, const std::string& b);

// Where a command that writes these files prints its result: stdout, or stderr if one of them needs stdout for itself.
// Throws Error in that case if `printing_flag`, such as --json, asks for stdout too.
std::FILE* result_stream(std::initializer_list<std::optional<std::string>> files, std::string_view printing_flag = "");

// "job.html" for "job.gpuwhy". Nothing if it cannot be written, or if a file that gpuwhy did not write is there.
std::optional<std::string> page_beside(const std::string& recording);

}  // namespace gpuwhy
