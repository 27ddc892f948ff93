#pragma once

#include <map>
#include <set>

#include "import/core/timeline/site_table.hpp"
#include "import/formats/run/contents.hpp"

namespace gpuwhy::run_import {

// What one process's labels mean, in the recording's terms.
class Meanings {
 public:
  // `ranges` are the names of the ranges that the program marked.
  Meanings(const LabelTables& tables, const std::set<NameId>& ranges, Recording& recording, SiteTable& sites);

  // The operators and ranges around an origin, from the outermost, as positions in the process's table.
  std::vector<std::uint32_t> operators_around(const record::Origin& origin) const;
  // With its name, kind and inputs.
  HostRange range_of(std::uint32_t op);
  // `kernel` is the one that was launched there, or 0.
  Index site_of(const record::Origin& origin, NameId kernel);
  Index site_of(const record::StackSample& sample) { return sites_.site(frame_of(sample.frame, kNone), Pass::unknown); }

 private:
  bool is_range(NameId name) const;
  Pass pass_of(const record::Origin& origin, Index frame) const;
  Index frame_of(std::uint32_t innermost, Index base);

  const LabelTables& tables_;
  const std::set<NameId>& ranges_;
  Recording& recording_;
  SiteTable& sites_;
  std::map<std::pair<std::uint32_t, Index>, Index> frames_;  // by the process's frame and what it is built on
  std::map<std::uint32_t, Index> inputs_;
};

}  // namespace gpuwhy::run_import
