// How hosts are called, in logs and in the names of the files that hold them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// In lower case, and without a port.
std::string plain_host(std::string_view name);
// The first label of a plain name; all of an IP address.
std::string_view short_host(std::string_view plain);
// Whether two plain names are equal, or one only adds a domain to the other.
bool is_same_host(std::string_view a, std::string_view b);

// A path's folders, and last its file's name without endings such as ".csv.gz".
using PathParts = std::vector<std::string>;
PathParts parts_of(std::string_view path);
// The same for a kernel log, without a rotated log's number and without words such as "dmesg", which name no host.
PathParts parts_of_kernel_log(std::string_view path);
// Without what tells one day's log from the next: dates, times of day after them, and a rotated log's number.
PathParts without_dates(const PathParts& path);
// How many folders all the paths start with.
std::size_t shared_folders(std::span<const PathParts> paths);

// For each path its file's name or, where files in several folders have that name, the folders that tell them apart.
// Only equal paths get equal names.
std::vector<std::string> names_from_files(std::span<const PathParts> paths);

// What might be a host's name within a file's or a folder's, in lower case and longest first: of "gpu_node-1", that
// itself, "node-1" and "gpu".
std::vector<std::string> names_within(std::string_view part);

// Plain names that one node may go by.
using NodeNames = std::vector<std::string>;
// Those within a path, from its part `first` on, that have a number or a domain and are not of a run or a day.
NodeNames node_names_in(const PathParts& path, std::size_t first);
// Whether each has a name that the other lacks, and the two differ only in their numbers or only in their domains.
bool are_different_nodes(const NodeNames& a, const NodeNames& b);

}  // namespace gpuwhy
