// Whether the recordings that gpuwhy run made on several nodes add up to one whole job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// Warnings that name the missing ranks, or the different jobs.
Warnings gaps_in_job(std::span<const Recording> recordings);

}  // namespace gpuwhy
