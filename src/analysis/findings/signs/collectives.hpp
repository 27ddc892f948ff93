// What the rules on collectives share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/findings/rule.hpp"

namespace gpuwhy {

using CallPart = std::function<double(const Exchange&)>;

// For each work, the sum of some part of its calls' exposed time.
std::vector<double> by_work(const Account& account, const CallPart& part);
CallPart wait_for(WaitCause cause);

// Claims `ns` of that part, or all of it if there is less, in proportion to the works. Returns what it claimed.
double claim_part(const Account& account, const CallPart& part, const Action& action, double ns, Proposal& proposal);

// What a row of the account's traffic is there for.
Parallelism parallelism_of(const Account& account, Index row);

// "all-reduces among 8 ranks"
std::string words_for(const CollectiveRow& row);

}  // namespace gpuwhy
