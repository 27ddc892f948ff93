#include "import/core/timeline/site_table.hpp"

#include "model/frameworks/authors.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {

SiteTable::SiteTable(Recording& recording) : recording_(recording) {
  for (const Frame& frame : recording.frames) index(frame);
  for (const CallSite& site : recording.sites) sites_.try_emplace({site.frame, site.pass}, sites_.size());
}

void SiteTable::index(const Frame& frame) {
  const auto position = static_cast<Index>(contexts_.size());
  Context context = context_of(frame.caller);
  const Author outer = context.own == kNone ? Author::library : recording_.frames[context.own].author;
  if (frame.author >= outer) context.own = position;
  if (frame.module != 0) context.module = position;
  context.in_loader = context.in_loader || recording_.names[frame.module] == pytorch::kLoader;
  ++context.depth;
  contexts_.push_back(context);
  frames_.emplace(frame, position);
}

// Past a depth, each frame takes the place of the one before, so the innermost is still right.
Index SiteTable::add(const Frame& frame) {
  constexpr int kDeepest = 200;
  Frame kept = frame;
  if (context_of(frame.caller).depth == kDeepest) kept.caller = recording_.frames[frame.caller].caller;
  if (const auto known = frames_.find(kept); known != frames_.end()) return known->second;
  recording_.frames.push_back(kept);
  index(kept);
  return static_cast<Index>(contexts_.size() - 1);
}

// A loader counts as a module, and what it runs belongs to the line that asked it for a batch.
Index SiteTable::python(Index caller, std::string_view file, std::string_view function, int line) {
  if (pytorch::is_loader_file(file)) return module(caller, pytorch::kLoader);
  auto known = authors_.find(file);
  if (known == authors_.end()) known = authors_.emplace(file, author_of_python(file)).first;
  const Author author = known->second;
  if (author == Author::machinery) return caller;
  return add({.caller = caller,
              .file = recording_.names.intern(file),
              .function = recording_.names.intern(function),
              .line = line,
              .author = context_of(caller).in_loader ? Author::machinery : author});
}

Index SiteTable::native(Index caller, std::string_view file, std::string_view function) {
  if (author_of_native(file, function) == Author::machinery) return caller;
  return add({.caller = caller,
              .file = recording_.names.intern(file),
              .function = recording_.names.intern(plain_function(function)),
              .author = Author::user});
}

Index SiteTable::module(Index caller, std::string_view name) {
  const NameId id = recording_.names.intern(name);
  const bool repeats = caller != kNone && recording_.frames[caller].module == id;
  return context_of(caller).in_loader || repeats ? caller : add({.caller = caller, .module = id});
}

Index SiteTable::site(Index frame, Pass pass) {
  if (frame == kNone && pass == Pass::unknown) return kNone;
  const auto [entry, fresh] = sites_.try_emplace({frame, pass}, recording_.sites.size());
  if (!fresh) return entry->second;
  const Context context = context_of(frame);
  const Frame own = context.own == kNone ? Frame{} : recording_.frames[context.own];
  const NameId module = context.module == kNone ? 0 : recording_.frames[context.module].module;
  const auto text = [&](NameId name) { return std::string(recording_.names[name]); };
  recording_.sites.push_back({{text(own.file), own.line, text(own.function), text(module), pass}, frame});
  return entry->second;
}

}  // namespace gpuwhy
