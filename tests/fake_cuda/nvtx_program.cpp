// A program for the fake GPU that uses NVTX as XLA, NCCL and serving engines do. It follows the script that it is
// given, in which a zero byte ends each word and an empty word each step. tests/cli/nvtx_script.py writes those.
//
//   domain NAME               uses this one from here on       string KEY TEXT   registers it
//   schema ID NAME TYPE ...   registers a layout               flood COUNT SIZE  registers strings that it never uses
//   push KEY [ID VALUE ...]   with a payload of that layout    pop [ID VALUE ...]
//   start KEY, end            a range with an identity         plain TEXT        pushes a range with its text
//   launch KERNEL NS          capture 1, capture 0, replay     profile           starts a profiler of its own
//   held                      prints whether it still has the handle of XLA's domain
#include <cuda.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>

#include "fake_gpu.hpp"

extern "C" void fake_launch(const char* kernel, int nanoseconds, unsigned grid);
extern "C" void fake_capture(bool begins);
extern "C" void fake_replay();

namespace fake_cuda {
namespace {

using Words = std::vector<std::string>;

nvtxDomainHandle_t volatile xla_domain = nullptr;

class Script {
 public:
  void perform(const Words& words) {
    const std::string& verb = words[0];
    if (verb == "domain") choose(words[1]);
    if (verb == "string") strings_[words[1]] = nvtxDomainRegisterStringA(domain_, words[2].c_str());
    if (verb == "schema") add_schema(words);
    if (verb == "flood") flood(std::stoi(words[1]), std::string(std::stoi(words[2]), 'x'));
    if (verb == "push" || verb == "start" || verb == "plain") begin(words);
    if (verb == "pop" && words.size() == 1) nvtxDomainRangePop(domain_);
    if (verb == "pop" && words.size() > 1) nvtxRangePopPayload(domain_, payload(words, 1), 1);
    if (verb == "end") nvtxDomainRangeEnd(domain_, started_);
    if (verb == "launch") fake_launch(words[1].c_str(), std::stoi(words[2]), 1056);
    if (verb == "capture") fake_capture(words[1] == "1");
    if (verb == "replay") fake_replay();
    if (verb == "profile") start_profiler(true);
    if (verb == "held") std::puts(xla_domain != nullptr ? "held" : "none");
  }

 private:
  struct Schema {
    std::uint64_t id = 0;
    std::vector<nvtxPayloadSchemaEntry_t> entries;
  };

  void choose(const std::string& name) {
    const auto [entry, fresh] = domains_.try_emplace(name);
    if (fresh) entry->second = nvtxDomainCreateA(name.c_str());
    if (fresh && name == "TSL") xla_domain = entry->second;
    domain_ = entry->second;
  }

  void flood(int count, const std::string& text) const {
    for (int i = 0; i < count; ++i) nvtxDomainRegisterStringA(domain_, (std::to_string(i) + text).c_str());
  }

  // Each entry gets eight bytes. NCCL chooses its ids. XLA takes those that it is given, and lists entries out of
  // order.
  void add_schema(const Words& words) {
    Schema& schema = schemas_[words[1]];
    for (std::size_t i = 2; i < words.size(); i += 2) {
      nvtxPayloadSchemaEntry_t& entry = schema.entries.emplace_back();
      entry.name = words[i].c_str();
      entry.type = std::stoull(words[i + 1]);
      entry.offset = (i - 2) * 4;
    }
    std::vector<nvtxPayloadSchemaEntry_t> listed = schema.entries;
    const bool is_chosen = domain_ != xla_domain;
    if (!is_chosen) std::reverse(listed.begin(), listed.end());
    nvtxPayloadSchemaAttr_t attributes{};
    attributes.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                           NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES;
    attributes.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
    attributes.entries = listed.data();
    attributes.numEntries = listed.size();
    attributes.fieldMask |= is_chosen ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0;
    attributes.schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + schemas_.size();
    const std::uint64_t given = nvtxPayloadSchemaRegister(domain_, &attributes);
    schema.id = is_chosen ? attributes.schemaId : given;
  }

  const nvtxPayloadData_t* payload(const Words& words, std::size_t at) {
    const Schema& schema = schemas_.at(words[at]);
    values_.clear();
    for (const std::string& word : Words(words.begin() + static_cast<int>(at) + 1, words.end())) {
      const std::uint64_t type = schema.entries[values_.size()].type;
      values_.push_back(type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE
                            ? reinterpret_cast<std::uintptr_t>(strings_.at(word))
                            : std::stoull(word));
      if (type == NVTX_PAYLOAD_ENTRY_TYPE_INT) values_.back() |= std::uint64_t{0xBAD} << 32;  // its padding
    }
    return &(data_ = {schema.id, values_.size() * sizeof values_[0], values_.data()});
  }

  void begin(const Words& words) {
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = words[0] == "plain" ? NVTX_MESSAGE_TYPE_ASCII : NVTX_MESSAGE_TYPE_REGISTERED;
    if (words[0] == "plain") attributes.message.ascii = words[1].c_str();
    if (words[0] != "plain") attributes.message.registered = strings_.at(words[1]);
    if (words.size() > 2) {
      attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
      attributes.reserved0 = 1;
      attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(payload(words, 2));
    }
    if (words[0] == "start") started_ = nvtxDomainRangeStartEx(domain_, &attributes);
    if (words[0] != "start") nvtxDomainRangePushEx(domain_, &attributes);
  }

  nvtxDomainHandle_t domain_ = nullptr;
  nvtxRangeId_t started_ = 0;
  std::map<std::string, nvtxDomainHandle_t> domains_;
  std::map<std::string, nvtxStringHandle_t> strings_;
  std::map<std::string, Schema> schemas_;
  std::vector<std::uint64_t> values_;
  nvtxPayloadData_t data_{};
};

}  // namespace
}  // namespace fake_cuda

int main(int /*argc*/, char** argv) {
  cuInit(0);
  std::ifstream file(argv[1]);
  fake_cuda::Script script;
  fake_cuda::Words words;
  for (std::string word; std::getline(file, word, '\0');) {
    if (!word.empty()) {
      words.push_back(word);
      continue;
    }
    script.perform(words);
    words.clear();
  }
  // The fake GPU runs behind the host, and work that starts after the program has ended is not recorded.
  usleep(200'000);
}
