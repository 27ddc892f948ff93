// The tree of call stacks, in which the instances of a module are one.
#include <map>
#include <tuple>

#include "analysis/where/locate.hpp"

namespace gpuwhy {
namespace {

class StackTree {
 public:
  explicit StackTree(const Timeline& timeline) : timeline_(timeline) {}

  void add(const Item& item) {
    const Index caller = node_of(timeline_.site(item.site).frame);
    const Index leaf = item.work == nullptr ? child({.parent = caller, .kind = StackNode::Kind::idle})
                                            : child({.parent = caller,
                                                     .kind = StackNode::Kind::work,
                                                     .name = name_of(*item.work, timeline_),
                                                     .pass = item.pass});
    for (Index at = leaf; at != kNone; at = nodes_[at].parent) nodes_[at].spent += item.spent;
  }
  std::vector<StackNode> take() { return std::move(nodes_); }

 private:
  Index child(StackNode node) {
    const auto [entry, fresh] =
        indices_.try_emplace({node.parent, node.kind, node.name, node.file, node.line, node.pass}, nodes_.size());
    if (fresh) nodes_.push_back(std::move(node));
    return entry->second;
  }

  Index node_of(Index position) {
    if (position == kNone) return kNone;
    if (const auto known = of_frames_.find(position); known != of_frames_.end()) return known->second;
    const Frame& frame = timeline_.recording().frames[position];
    const bool is_module = frame.module != 0;
    return of_frames_[position] = child({.parent = node_of(frame.caller),
                                         .kind = is_module                      ? StackNode::Kind::module
                                                 : frame.author == Author::user ? StackNode::Kind::function
                                                                                : StackNode::Kind::library_function,
                                         .name = std::string(is_module ? class_of_module(timeline_.name(frame.module))
                                                                       : timeline_.name(frame.function)),
                                         .file = std::string(timeline_.name(frame.file)),
                                         .line = frame.line});
  }

  const Timeline& timeline_;
  std::vector<StackNode> nodes_;
  std::map<std::tuple<Index, StackNode::Kind, std::string, std::string, int, Pass>, Index> indices_;
  std::map<Index, Index> of_frames_;
};

}  // namespace

std::vector<StackNode> stacks_of(const Timeline& timeline, std::span<const Item> items) {
  StackTree tree(timeline);
  for (const Item& item : items) {
    if (item.spent.total_ns() > 0) tree.add(item);
  }
  return tree.take();
}

}  // namespace gpuwhy
