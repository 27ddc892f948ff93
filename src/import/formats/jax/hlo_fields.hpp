// The small messages of XLA's xla_data.proto. Each function throws protozero::exception for a damaged one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::jax {

hlo::Shape read_shape(std::string_view message, int depth = 0);
hlo::DotDimensions read_dot(std::string_view message);
std::string read_convolution_labels(std::string_view message);
hlo::Dims read_base_dilation(std::string_view window);
bool is_highest_precision(std::string_view message);

// The three ways to write a collective's groups. The last two are listed only while they could be of one host.
void read_listed_groups(std::string_view message, hlo::Instruction& instruction);
void read_iota_groups(std::string_view message, hlo::Instruction& instruction);
void read_mesh_groups(std::string_view message, hlo::Instruction& instruction);

// The device that each id in a group stands for.
hlo::Dims read_device_assignment(std::string_view message);

}  // namespace gpuwhy::jax
