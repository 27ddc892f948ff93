#include "capture/run/guests.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <random>

#include "capture/clock.hpp"
#include "capture/local_socket.hpp"

namespace gpuwhy::run {
namespace {

using namespace record;

constexpr std::size_t kMostUnreadBytes = std::size_t{24} << 20;  // more than the library ever sends at once
constexpr std::uint64_t kNotableWorkNs = kMillisecond;           // in one batch

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return text ? text.get() : name;
}

bool may_connect(const Descriptor& socket) {
  const std::optional<uid_t> user = user_at(socket);
  return user == geteuid() || user == uid_t{0};
}

template <typename Item>
void rename(std::vector<Item>& items, const std::vector<NameId>& ids) {
  for (Item& item : items) {
    if (item.name >= ids.size()) throw Malformed();
    item.name = ids[item.name];
  }
}

}  // namespace

Guests::Guests(Writer& writer, GpuTable& gpus, Listener listener)
    : writer_(writer), gpus_(gpus), listener_(std::move(listener)) {
  const std::string name = fmt::format("gpuwhy-{}-{:08x}", getpid(), std::random_device()());
  server_ = listen_on(name);
  if (server_) address_ = name;
}

std::vector<pollfd> Guests::descriptors() const {
  std::vector<pollfd> all{{server_.get(), POLLIN, 0}};
  for (const Guest& guest : guests_) all.push_back({guest.socket.get(), POLLIN, 0});
  return all;
}

bool Guests::any_tracing() const {
  return std::ranges::any_of(guests_, [](const Guest& guest) { return guest.tracing; });
}

void Guests::order(const std::function<Order(std::uint32_t process)>& order_for, bool requested) {
  requested_ = requested;
  for (Guest& guest : guests_) {
    if (!guest.process) continue;
    const Order order = order_for(*guest.process);
    if (guest.order == order) continue;
    if (send(guest.socket.get(), &order, sizeof order, MSG_NOSIGNAL) > 0) guest.order = order;
  }
}

void Guests::split_windows() {
  for (const Guest& guest : guests_) {
    if (guest.tracing) writer_.add(Window{*guest.process, {wall_time()}, true, true});
  }
}

void Guests::receive() {
  guests_.remove_if([this](Guest& guest) {
    if (receive(guest)) return false;
    if (guest.tracing) writer_.add(Window{*guest.process, {wall_time()}, false});
    return true;
  });
  accept_all();
}

void Guests::accept_all() {
  while (Descriptor socket{accept4(server_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (may_connect(socket)) {
      guests_.push_back({std::move(socket)});
    } else {
      writer_.note(WarningId::not_traced,
                   "a process of another user was not traced; run gpuwhy as the user that the program runs as");
    }
  }
}

// False once the connection is over.
bool Guests::receive(Guest& guest) {
  std::array<char, std::size_t{256} << 10> chunk;
  const ssize_t size = recv(guest.socket.get(), chunk.data(), chunk.size(), 0);
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  guest.unread.append(chunk.data(), size);
  try {
    std::string_view rest = guest.unread;
    while (const std::optional<Raw> raw = Decoder::next(rest)) {
      if ((raw->type == Hello::kType) == guest.process.has_value()) throw Malformed();
      visit<Hello, Device, Window, Batch, LabelBatch, Payloads, Pending, Note>(
          *raw, [&](auto&& record) { handle(guest, record); });
    }
    if (rest.size() > kMostUnreadBytes) throw Malformed();
    guest.unread.erase(0, guest.unread.size() - rest.size());
    return true;
  } catch (const Malformed&) {
    writer_.note(WarningId::not_traced, "a process sent unreadable trace data, and was not traced any further");
    return false;
  }
}

void Guests::handle(Guest& guest, Hello& hello) {
  if (processes_ == 0) writer_.add(Names{{""}});  // as in every StringPool
  guest.process = processes_++;
  writer_.add(hello.process);
  listener_.on_hello(hello);
}

void Guests::handle(Guest& guest, Device& device) { guest.devices[device.gpu] = std::move(device.info); }

void Guests::handle(Guest& /*guest*/, Note& note) {
  writer_.note(note.id.empty() ? WarningId::not_traced : parse_warning_id(note.id), note.text);
}

void Guests::handle(Guest& /*guest*/, Pending& /*pending*/) { gpus_.mark_work(); }

void Guests::handle(Guest& guest, Window& window) {
  guest.tracing = window.opens;
  writer_.add(Window{*guest.process, window.time, window.opens, window.opens && requested_});
}

void Guests::handle(Guest& guest, Batch& batch) {
  Activity& activity = batch.activity;
  activity.process = *guest.process;
  const std::vector<NameId> ids = intern(batch.names);
  rename(activity.work, ids);
  rename(activity.calls, ids);
  rename(activity.marks, ids);
  renumber_gpus(guest, activity);
  writer_.add(activity);
  listener_.on_activity(activity, names_);
}

void Guests::handle(Guest& guest, LabelBatch& batch) {
  Labels& labels = batch.labels;
  labels.process = *guest.process;
  for_each_name(labels, [&](std::uint32_t name) {
    if (name >= batch.names.size()) throw Malformed();
  });
  for (StackFrame& frame : labels.frames) {
    if (frame.address == 0) continue;
    batch.names.push_back(symbols_.function_at(batch.names[frame.file], frame.address));
    frame.function = batch.names.size() - 1;
  }
  const std::vector<NameId> ids = intern(batch.names);
  for_each_name(labels, [&](std::uint32_t& name) { name = ids[name]; });
  writer_.add(labels);
  listener_.on_labels(labels, names_);
}

void Guests::handle(Guest& guest, Payloads& payloads) {
  payloads.process = *guest.process;
  writer_.add(payloads);
}

std::vector<NameId> Guests::intern(const std::vector<std::string>& names) {
  std::vector<NameId> ids;
  Names added;
  for (const std::string& name : names) {
    const std::size_t known = names_.size();
    ids.push_back(names_.intern(name));
    if (names_.size() > known) added.names.push_back(demangled(name));
  }
  if (!added.names.empty()) writer_.add(added);
  return ids;
}

void Guests::renumber_gpus(Guest& guest, Activity& activity) {
  const auto is_lost = [&](const KernelOrCopy& work) { return !guest.devices.contains(work.gpu); };
  activity.dropped += erase_work(activity.work, activity.nodes, is_lost);
  std::map<std::uint32_t, std::uint64_t> busy_ns;
  for (KernelOrCopy& work : activity.work) {
    const auto [gpu, fresh] = guest.gpus.try_emplace(work.gpu);
    if (fresh) {
      gpu->second = gpus_.add(guest.devices[work.gpu]);
      gpus_.mark_used(gpu->second);
    }
    work.gpu = gpu->second;
    if (work.kind == EventKind::kernel) busy_ns[work.gpu] += work.duration;
  }
  if (!busy_ns.empty()) gpus_.mark_work();
  for (const auto& [gpu, busy] : busy_ns) {
    if (busy >= kNotableWorkNs) gpus_.mark_busy(gpu);
  }
}

}  // namespace gpuwhy::run
