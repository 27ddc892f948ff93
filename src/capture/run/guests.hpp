// gpuwhy's end of the sockets to the injected library, one for each process of the program that starts CUDA.
#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <map>

#include "base/descriptor.hpp"
#include "capture/run/gpu_table.hpp"
#include "capture/run/symbols.hpp"
#include "model/string_pool.hpp"
#include "record/wire.hpp"

namespace gpuwhy::run {

// Records what the processes send, with their names and GPUs renumbered for the file.
class Guests {
 public:
  struct Listener {
    std::function<void(const record::Hello&)> on_hello;
    std::function<void(const record::Activity&, const StringPool& names)> on_activity;
    std::function<void(const record::Labels&, const StringPool& names)> on_labels;
  };

  Guests(record::Writer& writer, GpuTable& gpus, Listener listener);

  // Empty if there is no socket.
  const std::string& address() const { return address_; }
  std::vector<pollfd> descriptors() const;
  // Takes in what has arrived, without waiting.
  void receive();

  // Tells each process what `order_for` says of it, unless it knows.
  void order(const std::function<record::Order(std::uint32_t process)>& order_for, bool requested);
  // Marks what open windows trace from now on as asked for by the user.
  void split_windows();

  bool ever_came() const { return processes_ > 0; }
  std::size_t connected() const { return guests_.size(); }
  bool any_tracing() const;

 private:
  struct Guest {
    Descriptor socket;
    std::string unread;
    std::optional<std::uint32_t> process;
    std::optional<record::Order> order;
    bool tracing = false;
    std::map<std::uint32_t, DeviceInfo> devices;  // by the process's ordinal
    std::map<std::uint32_t, std::uint32_t> gpus;  // likewise
  };

  void accept_all();
  bool receive(Guest& guest);
  void handle(Guest& guest, record::Hello& hello);
  void handle(Guest& guest, record::Device& device);
  void handle(Guest& guest, record::Window& window);
  void handle(Guest& guest, record::Batch& batch);
  void handle(Guest& guest, record::LabelBatch& batch);
  void handle(Guest& guest, record::Payloads& payloads);
  void handle(Guest& guest, record::Pending& pending);
  void handle(Guest& guest, record::Note& note);
  std::vector<NameId> intern(const std::vector<std::string>& names);
  void renumber_gpus(Guest& guest, record::Activity& activity);

  record::Writer& writer_;
  GpuTable& gpus_;
  Listener listener_;
  Descriptor server_;
  std::string address_;
  std::list<Guest> guests_;
  StringPool names_;
  Symbols symbols_;
  std::uint32_t processes_ = 0;
  bool requested_ = false;
};

}  // namespace gpuwhy::run
