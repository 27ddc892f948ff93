#pragma once

#include <map>

#include "model/recording.hpp"

namespace gpuwhy {

// Builds Recording::frames and Recording::sites. Each of the first three adds a frame inside `caller` and returns it,
// or returns `caller` for one of the machinery, which is left out.
class SiteTable {
 public:
  explicit SiteTable(Recording& recording);

  Index python(Index caller, std::string_view file, std::string_view function, int line);
  Index native(Index caller, std::string_view file, std::string_view function);
  Index module(Index caller, std::string_view name);
  // kNone if neither is known.
  Index site(Index frame, Pass pass);

 private:
  // What holds for a frame, from it and its callers.
  struct Context {
    Index own = kNone;  // the frame that a site names
    Index module = kNone;
    int depth = 0;
    bool in_loader = false;
  };

  Context context_of(Index frame) const { return frame == kNone ? Context{} : contexts_[frame]; }
  Index add(const Frame& frame);
  void index(const Frame& frame);

  Recording& recording_;
  std::vector<Context> contexts_;  // beside the frames
  std::map<Frame, Index> frames_;
  std::map<std::pair<Index, Pass>, Index> sites_;
  std::map<std::string, Author, std::less<>> authors_;  // of Python files
};

}  // namespace gpuwhy
