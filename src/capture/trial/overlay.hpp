// The files as a trial sees them: the user's, with the trial's own changes laid over them in a scratch folder.
//
// A name that the trial changes gets a slot in scratch, and from then on the slot is the truth. It holds the new file,
// or nothing if the name was deleted, or a stand-in: a link that says which of the user's files or folders was renamed
// to it. So a file is copied only when it is written to.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "capture/trial/shadows.hpp"

namespace gpuwhy::trial {

struct Place {
  std::string entry;    // the name itself
  std::string content;  // the same, unless that is a stand-in
  bool moved = false;   // the kernel would not get here by the path that was given
  int error = 0;        // why a folder on the way cannot be entered
};

struct FolderEntry {
  std::string name;
  ino_t inode = 0;
  unsigned char type = 0;
};

// The functions that return an int give 0 or an errno.
class Overlay {
 public:
  // What is under `shared` is written in place.
  Overlay(std::string scratch, std::vector<std::string> shared, Shadows& shadows);

  // `from` is the folder in which a relative path starts, as /proc names it.
  Place find(pid_t thread, std::string from, std::string_view path, bool follow_last) const;
  bool is_users(std::string_view path) const;
  bool in_scratch(std::string_view path) const;

  // These two point `place` to where the call can do no harm.
  int prepare_to_write(Place& place, bool keep_content);
  int prepare_to_make(Place& place);
  // These do the work themselves.
  int remove(Place place, bool folder);
  int rename(Place from, Place to, unsigned flags);

  // Nothing where the kernel's own listing is right.
  std::optional<std::vector<FolderEntry>> listing(const std::string& folder) const;
  // The path by which the trial knows something in scratch.
  std::string seen_as(const std::string& path) const;

 private:
  struct Slots {
    std::string folder;
    std::set<std::string, std::less<>> names;
  };

  void hide(const std::string& path);
  int claim(Place& place);
  int stand_in(Place& place);
  bool is_empty(const std::string& folder) const;

  std::string scratch_;
  std::string memory_scratch_;  // for /dev/shm, which must stay in memory
  std::vector<std::string> shared_;
  Shadows& shadows_;
  std::map<std::string, Slots, std::less<>> slots_;        // by the user's folder
  std::map<std::string, std::string, std::less<>> owner_;  // the reverse
};

// Removes a scratch folder, and its twin in /dev/shm.
void remove_scratch(const std::string& scratch);

}  // namespace gpuwhy::trial
