// The system calls that name a file, and how each is led into the overlay. Reading, writing and every call to the GPU's
// driver go by untouched.
#pragma once

#include <deque>
#include <map>

#include "capture/trial/overlay.hpp"
#include "capture/trial/stopped_call.hpp"

namespace gpuwhy::trial {

// From now on, this process and all that it starts stop for their tracer at those calls. Without a tracer the calls
// fail, as do those that could get round the overlay. False with the reason in errno.
bool stop_at_file_calls();

// Whether a program has its work done by processes that are not its own, as srun and docker do.
bool works_elsewhere(std::string_view program);

class FileCalls {
 public:
  explicit FileCalls(Overlay overlay) : overlay_(std::move(overlay)) {}

  void handle(StoppedCall& call);

 private:
  void list(StoppedCall& call);
  void tell_folder(StoppedCall& call) const;
  void reach_socket(StoppedCall& call, bool makes);

  Overlay overlay_;
  // What is left of each listing under way, by the position that its descriptor was given.
  std::map<std::int64_t, std::deque<FolderEntry>> listings_;
  std::int64_t listings_begun_ = 0;
};

}  // namespace gpuwhy::trial
