// Where each version of CPython keeps what a stack is made of, in bytes from the start of its struct, as its headers
// give them for 64-bit Linux. The agent checks them against the running interpreter before any is relied on.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace gpuwhy::inject {

struct PythonLayout {
  int minor;
  struct Thread {
    std::size_t frame;
    std::optional<std::size_t> in_cframe;  // if `frame` leads to a _PyCFrame first
  } thread;
  struct Frame {
    std::size_t caller, code, instruction, locals;
    std::optional<std::size_t> owner;  // from 3.12, some frames only mark a call from C
  } frame;
  struct Code {
    std::size_t file, name, first_line, lines, arguments, keywords, flags;
    std::size_t instructions;  // from 3.11, where a frame points into them; 0 before
  } code;
  struct Text {
    std::size_t ascii, other;
  } text;
};

inline constexpr std::array<PythonLayout, 5> kPythonLayouts{{
    {9, {24, {}}, {24, 32, 104, 360, {}}, {104, 112, 40, 120, 16, 24, 36, 0}, {48, 72}},
    {10, {24, {}}, {24, 32, 96, 352, {}}, {104, 112, 40, 120, 16, 24, 36, 0}, {48, 72}},
    {11, {56, 8}, {48, 32, 56, 72, {}}, {112, 120, 72, 136, 56, 64, 48, 184}, {48, 72}},
    {12, {56, 0}, {8, 0, 56, 72, 70}, {112, 120, 68, 136, 52, 60, 48, 192}, {40, 56}},
    {13, {72, {}}, {8, 0, 56, 72, 70}, {112, 120, 68, 136, 52, 60, 48, 200}, {40, 56}},
}};

// The same in all of them.
inline constexpr std::size_t kObjectType = 8, kObjectSize = 16, kTypeName = 24, kTupleItems = 24, kBytesData = 32,
                             kTextState = 32;

}  // namespace gpuwhy::inject
