// Which node and which GPU an Xid event is of. Every node of a cluster has the same PCI addresses, so the node is
// found first.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/load/host_names.hpp"
#include "analysis/load/use_report.hpp"

namespace gpuwhy {

struct XidOwner {
  enum class Match : std::uint8_t {
    none,
    ambiguous,  // no one node clearly fits, so it goes to none
    gpu,        // `gpus` are the views of its own GPU
    host,       // `gpus` are all of its host's, whose telemetry does not tell them apart
    unwatched,  // `gpus` are the others of its host, as its own has no telemetry
  };
  Match match = Match::none;
  bool by_time = false;  // `gpus` are of nameless logs that follow one another, of which the event's time must pick one
  std::vector<std::size_t> gpus;
  std::string node;  // equal for the events of one node
  std::string name;  // of the node, for an event that gives none; empty where there is only one
};

class XidOwners {
 public:
  // Of `use`, the GPUs and the hosts must be known. The arguments must outlive this.
  XidOwners(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus, const UseReport& use);

  // For an event of `recordings[input]`. The result lives as long as this.
  const XidOwner& of(std::size_t input, const XidEvent& event);
  std::size_t host_of(std::size_t gpu) const { return host_of_[gpu]; }

 private:
  using Positions = std::vector<std::size_t>;
  using Lookup = std::map<std::string, Positions, std::less<>>;

  // A node as its errors know it: by the name in their lines, or else by their file.
  struct Origin {
    std::string name;
    bool from_file = false;
    bool of_telemetry = false;
    Positions hosts;  // that surely are it
    bool ambiguous = false;
    std::map<std::string, std::string> uuids;  // by address
    NodeNames names;                           // from its lines and its file
  };

  void index_gpus();
  void index_files(std::span<const Recording> recordings);
  void find_origins(std::span<const Recording> recordings);
  void place_by_name(Origin& origin) const;
  Positions hosts_by_alias(std::string_view name, bool only_nameless) const;
  Positions hosts_by_path(const PathParts& path, const NodeNames& names, bool only_nameless) const;
  bool tells_apart(std::size_t host, const std::string& address, const std::string& uuid) const;
  void find_on(const Positions& hosts, const std::string& address, const std::string& uuid, XidOwner& owner) const;
  void guess(const Origin& origin, const std::string& address, const std::string& uuid, XidOwner& owner) const;
  bool follow_one_another(const Positions& hosts) const;
  XidOwner find(const Origin& origin, const std::string& address, const std::string& uuid) const;

  std::span<const WatchedGpu> gpus_;
  const UseReport& use_;
  Positions host_of_;
  Lookup gpus_by_uuid_, hosts_by_address_, hosts_by_short_name_;
  Lookup hosts_by_part_, hosts_by_words_;  // of the paths of their files
  std::map<std::pair<std::size_t, std::string>, Positions> gpus_by_place_;
  std::map<std::size_t, Positions> views_, hosts_of_input_;
  std::vector<NodeNames> names_of_host_;
  Positions without_addresses_;
  std::vector<bool> has_addresses_, has_uuids_;
  std::vector<bool> has_kernel_log_;  // by its file's name
  bool has_nameless_host_ = false;
  std::size_t shared_folders_ = 0;
  std::size_t named_origins_ = 0, file_origins_ = 0;  // among the kernel logs
  std::map<std::string, Origin> origins_;
  std::map<std::pair<std::size_t, std::string>, Origin*> origin_of_;  // by input and the event's host
  std::map<std::tuple<const Origin*, std::string, std::string>, XidOwner> owners_;
};

}  // namespace gpuwhy
