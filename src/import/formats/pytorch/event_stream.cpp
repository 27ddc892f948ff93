#include "import/formats/pytorch/event_stream.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/text.hpp"
#include "import/formats/pytorch/event.hpp"
#include "import/formats/pytorch/json_text.hpp"

namespace gpuwhy::pytorch {
namespace {

// Reading and the sink are serial, and more threads than this would only wait for them.
constexpr unsigned kMaxThreads = 16;

// A lost disk block reads as zeros. Mending across it would make one event of the ends of two.
constexpr std::string_view kHole("\0\0\0\0\0\0\0\0", 8);

// The careful way through a chunk: one event at a time, so that damage costs no other event.
class Salvager {
 public:
  Salvager(StreamSummary& summary, const EventSink& sink) : summary_(summary), sink_(sink) {}

  void read(const Chunk& chunk) {
    std::string_view text = chunk.text();
    while (!summary_.array_closed) {
      text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,"), text.size()));
      if (text.empty()) return;
      summary_.array_closed = text.front() == ']' && closes_array(text);
      text.remove_prefix(summary_.array_closed ? 1 : take_event(text, chunk.last));
    }
    if (!summary_.events_after_array) {
      summary_.events_after_array = find_member(text, "traceEvents") != kNowhere || find_member(text, "ph") != kNowhere;
    }
    if (summary_.trailer.size() < kMaxEventBytes) summary_.trailer += text;
  }

 private:
  // A bracket left over from a damaged event is followed by a comma and more events instead.
  // With no comma, the object that follows is another trace, unless it is an event.
  static bool closes_array(std::string_view text) {
    const std::size_t next = text.find_first_not_of(" \t\r\n,}]");
    if (next == kNowhere || find_event(text, next) != next) return true;
    if (contains(text.substr(0, next), ",")) return false;
    return find_member(text.substr(next, find_event(text, next + 1) - next), "ph") == kNowhere;
  }

  // Returns the length of what it took.
  std::size_t take_event(std::string_view text, bool last_chunk) {
    const std::optional<std::size_t> length = container_length(text);
    if (length && deliver(text.substr(0, *length))) return *length;

    const std::string_view damaged = text.substr(0, find_event(text, 1));
    if (damaged.size() > kMaxEventBytes) refuse_size();
    const std::string_view before_hole = damaged.substr(0, damaged.find(kHole));
    if (const std::optional<Mended> mended = mend_object(before_hole); mended && deliver(mended->json)) {
      ++summary_.mended;
      return mended->length;
    }
    if (length && *length <= damaged.size()) {
      ++summary_.lost;
      summary_.lost_bytes += *length;
      return *length;
    }
    if (last_chunk && damaged.size() == text.size()) {
      summary_.ends_mid_event = true;
      summary_.trailer = damaged;  // the end of the array may be hidden in it
    } else {
      ++summary_.lost;
      summary_.lost_bytes += damaged.size();
    }
    return damaged.size();
  }

  bool deliver(std::string_view event) {
    array_.assign("[").append(event).append("]").append(kPadding, ' ');
    if (!parser_.parse(std::string_view(array_).substr(0, event.size() + 2))) return false;
    sink_(parser_.events());
    return true;
  }

  StreamSummary& summary_;
  const EventSink& sink_;
  EventParser parser_;
  std::string array_;
};

// Each thread reads a chunk, parses it, and waits for its turn to hand the events on. Memory is one chunk per thread.
class Pipeline {
 public:
  Pipeline(ChunkReader& reader, const EventSink& sink) : reader_(reader), sink_(sink), salvager_(summary_, sink) {}

  StreamSummary run() {
    // A small trace ends within these, and is not worth starting threads for.
    const bool more = work(2);
    std::vector<std::thread> threads;
    const unsigned count = more ? std::min(std::thread::hardware_concurrency(), kMaxThreads) : 0;
    while (threads.size() + 1 < count && start_thread(threads)) {
    }
    work(kNowhere);
    for (std::thread& thread : threads) thread.join();
    if (failure_) std::rethrow_exception(failure_);
    return std::move(summary_);
  }

 private:
  // False if the system allows no more threads; those that started then do the work.
  bool start_thread(std::vector<std::thread>& threads) {
    try {
      threads.emplace_back([this] { work(kNowhere); });
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  // False once there is nothing left to do.
  bool work(std::size_t most_chunks) {
    try {
      Chunk chunk;
      EventParser parser;
      for (std::size_t i = 0; i < most_chunks; ++i) {
        if (!process(chunk, parser)) return false;
      }
      return true;
    } catch (...) {
      const std::scoped_lock lock(read_mutex_, turn_mutex_);
      if (!failure_) failure_ = std::current_exception();
      turn_changed_.notify_all();
      return false;
    }
  }

  bool process(Chunk& chunk, EventParser& parser) {
    std::unique_lock reading(read_mutex_);
    if (failure_ || !reader_.next(chunk)) return false;
    const std::size_t ticket = tickets_++;
    reading.unlock();

    const bool sound = !chunk.last && parser.parse(chunk.as_array());

    std::unique_lock handing_on(turn_mutex_);
    turn_changed_.wait(handing_on, [&] { return turn_ == ticket || failure_; });
    if (failure_) return false;
    if (sound && !summary_.array_closed) {
      sink_(parser.events());
    } else {
      salvager_.read(chunk);
    }
    ++turn_;
    turn_changed_.notify_all();
    return true;
  }

  ChunkReader& reader_;
  const EventSink& sink_;
  StreamSummary summary_;
  Salvager salvager_;

  std::mutex read_mutex_;
  std::size_t tickets_ = 0;
  std::mutex turn_mutex_;
  std::condition_variable turn_changed_;
  std::size_t turn_ = 0;
  std::exception_ptr failure_;  // written under both locks
};

}  // namespace

StreamSummary stream_events(ChunkReader& reader, const EventSink& sink) { return Pipeline(reader, sink).run(); }

}  // namespace gpuwhy::pytorch
