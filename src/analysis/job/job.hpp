// Whether the recordings that gpuwhy run made on several nodes add up to one whole job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

// Warnings that name the missing ranks, or the different jobs.
std::vector<std::string> gaps_in_job(std::span<const Recording> recordings);

}  // namespace gpuwhy
