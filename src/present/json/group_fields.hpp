// The fields of a site or another group, as the JSON and the CSV file name them.
#pragma once

#include "present/json/kernel_fields.hpp"

namespace gpuwhy {

// Text points into the argument. Add a field only at the end of a list.
std::vector<Field> site_fields(const Site& site);
std::vector<Field> place_fields(const Group& group);  // those, its instances and its library's line
std::vector<Field> spent_fields(const Spent& spent);

}  // namespace gpuwhy
