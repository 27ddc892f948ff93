// The catalogue's words for the actions on a job of several ranks.
#pragma once

#include "analysis/findings/catalogue.hpp"

namespace gpuwhy::words {

CatalogueRow::Wording overlap_collectives, more_microbatches, interleave_stages, balance_experts, check_links;

}  // namespace gpuwhy::words
