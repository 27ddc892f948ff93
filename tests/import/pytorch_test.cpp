#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/formats/pytorch/tokens.hpp"
#include "import/formats/pytorch/trace.hpp"
#include "import/import.hpp"
#include "support/paths.hpp"

namespace gpuwhy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string span(std::string_view category, std::string_view name, int pid, int tid, int ts, int dur,
                 std::string_view args = "") {
  return fmt::format(R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
                     category, name, pid, tid, ts, dur, args);
}

Recording read(const std::vector<std::string>& events, std::string_view header = "") {
  return import_bytes("test", fmt::format(R"({{{}"traceEvents":[{}]}})", header, join(events, ",")), {});
}

const HostCall& launch_of(const Recording& recording, const Gpu& gpu, std::size_t event) {
  return recording.hosts.at(gpu.host).calls.at(gpu.events.at(event).launch);
}

std::string_view operator_of(const Recording& recording, const Gpu& gpu, std::size_t event) {
  return recording.names[recording.hosts.at(gpu.host).ranges.at(launch_of(recording, gpu, event).range).name];
}

TEST(PytorchTime, IsExactAtEpochMicroseconds) {
  EXPECT_EQ(pytorch::parse_microseconds("1712867402348628.123"), 1712867402348628123);
  EXPECT_EQ(pytorch::parse_microseconds("1.7128674023486281e+15"), 1712867402348628100);
  EXPECT_EQ(pytorch::parse_microseconds("2.9999999999999996 \n"), 3000);
  EXPECT_EQ(pytorch::parse_microseconds("5e-03"), 5);
  EXPECT_EQ(pytorch::parse_microseconds("\"-1.5\""), -1500);
  for (const char* text : {"", "null", "NaN", "1e400", "18446744073709551615", "1.2.3"}) {
    EXPECT_EQ(pytorch::parse_microseconds(text), std::nullopt) << text;
  }
}

TEST(PytorchTrace, JoinsAKernelToItsLaunchOperatorAndShapes) {
  const Recording recording = read({
      span("kernel", "gemm", 0, 7, 30, 5,
           R"("correlation":9,"stream":7,"grid":[4,2,1],"block":[128,1,1],"registers per thread":32)"),
      span("user_annotation", "ProfilerStep#3", 50, 50, 1, 99),
      span("python_function", "train.py(12): forward", 50, 50, 5, 50),
      span("cpu_op", "aten::cat", 50, 50, 10, 20,
           R"("Input Dims":[[[2,3],[4]],[8,16],[]],"Input type":["TensorList","float","Scalar"],)"
           R"("Input Strides":[[[3,1],[1]],[16,1],[]],"Concrete Inputs":["","","-1"])"),
      span("cuda_driver", "cuLaunchKernel", 50, 50, 12, 3, R"("correlation":9)"),
  });
  const Gpu& gpu = recording.gpus.at(0);
  EXPECT_THAT(recording.warnings.texts(), IsEmpty());
  EXPECT_EQ(recording.geometries.at(gpu.events[0].geometry), (Geometry{{4, 2, 1}, {128, 1, 1}, 32}));
  const std::vector<HostRange>& ranges = recording.hosts.at(0).ranges;
  const HostRange& op = ranges.at(launch_of(recording, gpu, 0).range);
  const OperatorInputs& inputs = recording.inputs.at(op.inputs);
  EXPECT_THAT(inputs.at(0).list_dims, ElementsAre(ElementsAre(2, 3), ElementsAre(4)));
  EXPECT_THAT(inputs.at(1).dims, ElementsAre(8, 16));
  EXPECT_THAT(inputs.at(1).strides, ElementsAre(16, 1));
  EXPECT_EQ(inputs.at(1).type, "float");
  EXPECT_EQ(inputs.at(2).value, "-1");
  EXPECT_EQ(ranges.at(op.parent).kind, RangeKind::python);
  EXPECT_EQ(ranges.at(ranges.at(op.parent).parent).kind, RangeKind::step);
}

TEST(PytorchTrace, NamesTheKernelOfARocmLaunch) {
  const Recording recording = read({
      span("cuda_runtime", "hipLaunchKernel", 50, 50, 1, 3, R"x("correlation":9,"kernel":"void f<\"a\">(int)")x"),
      span("kernel", R"(void f<\"a\">(int))", 0, 7, 30, 5, R"("correlation":9)"),
  });
  EXPECT_EQ(launch_of(recording, recording.gpus.at(0), 0).kernel, recording.gpus[0].events[0].name);
}

TEST(PytorchTrace, KeepsTheWorkThatInductorStates) {
  const std::string shapes = R"("Input Dims":[[8,8],[8,8]],"Input type":["c10::BFloat16","float"],)";
  const Recording recording = read({
      span("cpu_op", "triton_tem_fused_mm_0", 50, 50, 1, 2, shapes + R"("kernel_flop":1024,"kernel_num_gb":3.84e-07)"),
      span("cpu_op", "triton_poi_fused_add_1", 50, 50, 4, 2, shapes + R"("kernel_flop":0,"kernel_num_gb":0.5)"),
      span("cpu_op", "triton_tem_fused_convolution_2", 50, 50, 7, 2, R"("kernel_flop":7)"),
      span("cpu_op", "triton_poi_fused_add_3", 50, 50, 10, 2, shapes + R"("kernel_flop":"None","kernel_num_gb":-1)"),
      span("kernel", "k", 0, 7, 30, 5),
  });
  const auto work = [&](std::size_t op) { return recording.stated.at(recording.hosts.at(0).ranges.at(op).inputs); };
  EXPECT_EQ(recording.stated.size(), 3);
  EXPECT_EQ(work(0).flops, 1024);
  EXPECT_DOUBLE_EQ(work(0).bytes.value_or(0), 384);
  EXPECT_EQ(work(0).precision, Precision::fp16);
  EXPECT_EQ(work(1).math, StatedWork::Math::none);
  EXPECT_EQ(work(1).bytes, 5e8);
  EXPECT_EQ(work(2).math, StatedWork::Math::convolution);
}

TEST(PytorchTrace, KeepsACollectivesGroupAndPeer) {
  const Recording recording = read({span(
      "kernel", "ncclDevKernel_SendRecv", 0, 9, 20, 5,
      R"("Collective name":"send","In msg nelems":10,"Out msg nelems":5,"dtype":"Float","Group size":4,"Dst Rank":0,)"
      R"("Process Group Name":"3","Process Group Description":"mesh_pp","Process Group Ranks":"[0, 2, 4, 6]")")});
  const Collective& send = recording.collectives.at(0);
  EXPECT_THAT((std::array{recording.names[send.group], recording.names[send.purpose], recording.names[send.ranks]}),
              ElementsAre("3", "mesh_pp", "[0, 2, 4, 6]"));
  EXPECT_EQ(std::tuple(send.group_size, send.peer, send.in_bytes, send.out_bytes), std::tuple(4, 0, 40, 20));
}

TEST(PytorchTrace, DescribesCopiesCollectivesGraphsAndMemory) {
  const Recording recording = read({
      span("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 0, 7, 10, 5, R"("bytes":4096)"),
      span("kernel", "ncclDevKernel", 0, 9, 20, 5,
           R"("Collective name":"allgather","In msg nelems":10,"Out msg nelems":80,"dtype":"BFloat16")"),
      span("cuda_runtime", "cudaGraphLaunch", 50, 50, 25, 1, R"("correlation":4)"),
      span("kernel", "replayed", 0, 7, 30, 5, R"("correlation":4)"),
      R"({"ph":"i","name":"[memory]","pid":50,"args":{"Device Id":0,"Total Reserved":900,"Total Allocated":700}})",
      R"({"ph":"i","name":"[memory]","pid":50,"args":{"Device Id":-1,"Total Reserved":5000,"Total Allocated":5000}})",
      R"({"ph":"i","name":"[OutOfMemory]","pid":50,"args":{"Device Id":0,"Total Reserved":800}})",
  });
  const Gpu& gpu = recording.gpus.at(0);
  EXPECT_EQ(gpu.events.at(0).kind, EventKind::copy_to_device);
  EXPECT_TRUE(gpu.events.at(0).pageable);
  EXPECT_EQ(gpu.events.at(0).bytes, 4096);
  EXPECT_EQ(recording.names[recording.collectives.at(gpu.events.at(1).collective).name], "allgather");
  EXPECT_EQ(gpu.events.at(1).bytes, 160);
  EXPECT_TRUE(gpu.events.at(2).in_graph);
  ASSERT_TRUE(gpu.allocator);
  EXPECT_EQ(gpu.allocator->peak_reserved_bytes, 900);
  EXPECT_EQ(gpu.allocator->peak_allocated_bytes, 700);
  EXPECT_EQ(gpu.allocator->failures, 1);
}

TEST(PytorchTrace, PicksTheDeviceThatRanFromAMixedNode) {
  const Recording recording =
      read({span("kernel", "k", 1, 7, 10, 5, R"("device":1)")},
           R"("deviceProperties":[{"id":0,"name":"Tesla T4","numSms":40},{"id":1,"name":"NVIDIA L4","numSms":58}],)"
           R"("distributedInfo":{"rank":3,"world_size":8},)");
  EXPECT_EQ(recording.gpus.at(0).device.name, "NVIDIA L4");
  EXPECT_EQ(recording.gpus.at(0).device.sms, 58);
  EXPECT_EQ(recording.gpus.at(0).rank, 3);
  EXPECT_EQ(recording.world_size, 8);
}

TEST(PytorchTrace, KeepsMergedRanksApartThoughTheirIdsCollide) {
  for (const int offset : {1, 100'000'000}) {
    std::vector<std::string> events;
    for (const int rank : {0, 1}) {
      const int pid = 500 + rank * offset;
      events.push_back(span("cpu_op", fmt::format("op{}", rank), pid, 1, 10 + rank, 20));
      events.push_back(span("cuda_runtime", "cudaLaunchKernel", pid, 1, 12 + rank, 1, R"("correlation":1)"));
      events.push_back(span("kernel", "k", rank * offset, 7, 30, 5, R"("correlation":1)"));
    }
    const Recording recording = read(events);
    ASSERT_EQ(recording.gpus.size(), 2);
    EXPECT_EQ(operator_of(recording, recording.gpus[0], 0), "op0");
    EXPECT_EQ(operator_of(recording, recording.gpus[1], 0), "op1");
    EXPECT_EQ(recording.gpus[1].rank, offset == 1 ? std::nullopt : std::optional(1));
    EXPECT_THAT(recording.warnings.texts(), IsEmpty());
  }
}

// "file:line function|module|pass" of the last range with that name.
std::string site_of(const Recording& recording, std::string_view name) {
  Index index = kNone;
  for (const HostRange& range : recording.hosts.at(0).ranges)
    index = recording.names[range.name] == name ? range.site : index;
  if (index == kNone) return "none";
  const Site& site = recording.sites.at(index);
  constexpr std::array kPasses{"unknown", "forward", "backward", "optimizer"};
  return fmt::format("{}:{} {}|{}|{}", site.file, site.line, site.function, site.module,
                     kPasses.at(static_cast<std::size_t>(site.pass)));
}

TEST(PytorchSites, GiveABackwardOperatorTheCodeAndModuleOfItsForwardOne) {
  const std::vector<std::string> events{
      span("kernel", "gemm", 0, 7, 900, 5),
      span("cpu_op", "autograd::engine::evaluate_function: MmBackward0", 1, 2, 200, 30, R"("Sequence number":0)"),
      span("cpu_op", "aten::bmm", 1, 2, 205, 5),
      span("cpu_op", "ReluBackward1", 1, 2, 240, 5, R"("Sequence number":8)"),
      span("user_annotation", "warm-up", 1, 1, 1, 2),
      span("python_function", "train.py(40): main", 1, 1, 5, 400),
      span("cpu_op", "aten::to", 1, 1, 6, 2, R"("Sequence number":0)"),
      span("python_function", "nn.Module: Block_0", 1, 1, 10, 90),
      span("python_function", "lib/model.py(12): forward", 1, 1, 11, 80),
      span("python_function", "nn.Module: Linear_3", 1, 1, 12, 70),
      span("python_function", "torch/nn/modules/linear.py(124): forward", 1, 1, 13, 60),
      span("cpu_op", "aten::mm", 1, 1, 20, 10, R"("Sequence number":0)"),
      span("user_annotation", "Optimizer.step#SGD.step", 1, 1, 300, 50),
      span("cpu_op", "aten::add_", 1, 1, 310, 10),
  };
  const Recording recording = read(events);
  EXPECT_EQ(recording.framework, Framework::pytorch);
  EXPECT_EQ(site_of(recording, "warm-up"), "none");
  EXPECT_EQ(site_of(recording, "aten::mm"), "lib/model.py:12 forward|Linear_3|forward");
  EXPECT_EQ(site_of(recording, "aten::bmm"), "lib/model.py:12 forward|Linear_3|backward");
  EXPECT_EQ(site_of(recording, "ReluBackward1"), ":0 ||backward");
  EXPECT_EQ(site_of(recording, "aten::add_"), "train.py:40 main||optimizer");
  EXPECT_EQ(std::set(recording.sites.begin(), recording.sites.end()).size(), recording.sites.size());

  // A second thread that uses the same number leaves the node's origin open.
  std::vector<std::string> two_threads = events;
  two_threads.push_back(span("python_function", "other.py(1): run", 1, 3, 10, 50));
  two_threads.push_back(span("cpu_op", "aten::mul", 1, 3, 20, 10, R"("Sequence number":0)"));
  EXPECT_EQ(site_of(read(two_threads), "aten::bmm"), ":0 ||backward");
}

TEST(Framework, ShowsInTheNamesOfKernels) {
  const auto framework_of = [](std::string_view kernel) {
    return import_bytes("test", fmt::format("Name,Calls,TotalDurationNs\n{},2,3000\n", kernel), {}).framework;
  };
  EXPECT_EQ(framework_of("at::native::reduce_kernel"), Framework::pytorch);
  EXPECT_EQ(framework_of("saxpy"), Framework::none);
}

TEST(PytorchTrace, WarnsWhereRanksCannotBeToldApart) {
  const Recording recording = read({span("cuda_runtime", "cudaLaunchKernel", 500, 1, 12, 1, R"("correlation":1)"),
                                    span("cuda_runtime", "cudaLaunchKernel", 501, 1, 13, 1, R"("correlation":1)"),
                                    span("kernel", "k", 0, 7, 30, 5, R"("correlation":1)")});
  EXPECT_THAT(recording.warnings.texts(), ElementsAre(HasSubstr("several processes claim the launch of 1 GPU event")));
}

TEST(PytorchTrace, FindsTheOperatorOfACallFiledUnderAnotherThreadId) {
  const Recording recording =
      read({span("cpu_op", "aten::mm", 50, 50, 10, 20, R"("External id":6)"),
            span("cuda_runtime", "cudaLaunchKernel", 50, -549452224, 12, 1, R"("External id":6,"correlation":1)"),
            span("kernel", "k", 0, 7, 30, 5, R"("correlation":1)")});
  EXPECT_EQ(operator_of(recording, recording.gpus.at(0), 0), "aten::mm");
}

TEST(PytorchTrace, CountsRocmGridsInWorkgroups) {
  const auto blocks = [](std::string_view call, std::string_view sizes) {
    const Recording recording =
        read({span("cuda_runtime", call, 50, 50, 1, 1, fmt::format(R"("correlation":1,{})", sizes)),
              span("kernel", "k", 2, 0, 30, 5, R"("correlation":1)")});
    return recording.geometries.at(recording.gpus.at(0).events.at(0).geometry).blocks();
  };
  EXPECT_EQ(blocks("hipLaunchKernel", R"("grid":[512,1,1],"block":[256,1,1])"), 512);
  EXPECT_EQ(blocks("hipExtModuleLaunchKernel", R"("grid":[512,1,1],"block":[256,1,1])"), 2);
  EXPECT_EQ(blocks("hipLaunchKernel", R"("grid":[256,1,1],"block":[524288,1,1])"), 2048);
}

TEST(PytorchTrace, GivesTheSameEventsWhereverChunksAreCut) {
  std::vector<std::string> events;
  for (int i = 1; i <= 56; ++i) {
    const std::array<std::string_view, 5> names{"plain", R"(},{\"ph\":\"X\"} ])", R"(5" disk)", R"(C:\users\)", "a\nb"};
    const std::string_view args = i % 5 < 2 ? R"("list":[{"name":"a"},{"name":"b"}])" : "";
    events.push_back(span("kernel", names[i % 5], 0, 7, 10 * i, 5, args));
  }
  const std::string text =
      R"({"traceEvents":[)" + join(events, ",") + R"(],"deviceProperties":[{"id":1},{"id":0,"name":"G"}]})";
  for (const std::size_t chunk_bytes : {1, 97, 300, 1000, 100'000}) {
    // Blanks before the events keep them out of the first read, which is the header's.
    const std::string padded = std::string(text).insert(text.find('[') + 1, 5000, ' ');
    const Recording recording = read_pytorch_trace("test", read_from(padded), chunk_bytes);
    const Gpu& gpu = recording.gpus.at(0);
    ASSERT_EQ(gpu.events.size(), 56) << chunk_bytes;
    for (std::size_t i = 0; i < gpu.events.size(); ++i) EXPECT_EQ(gpu.events[i].start, (i + 1) * 10'000);
    EXPECT_EQ(recording.names[gpu.events[0].name], R"(},{"ph":"X"} ])");
    EXPECT_EQ(recording.names[gpu.events[1].name], R"(5" disk)");
    EXPECT_EQ(recording.names[gpu.events[2].name], R"(C:\users\)");
    EXPECT_EQ(gpu.device.name, "G");
    EXPECT_THAT(recording.warnings.texts(), ElementsAre(HasSubstr("mended 33 damaged events")));
  }
}

TEST(PytorchTrace, KeepsEveryWholeEventOfAFileCutAnywhere) {
  std::string text = R"({"traceEvents":[)";
  std::vector<std::size_t> ends;
  for (int i = 1; i <= 3; ++i) {
    ends.push_back((text += span("kernel", "k", 0, 7, 10 * i, 5, R"("grid":[1,1,1])")).size());
    text += ",\n";
  }
  for (std::size_t size = ends.front(); size <= text.size(); ++size) {
    const Recording recording = import_bytes("test", text.substr(0, size), {});
    EXPECT_EQ(recording.gpus.at(0).events.size(), std::upper_bound(ends.begin(), ends.end(), size) - ends.begin());
    EXPECT_THAT(recording.warnings.texts(), ElementsAre(HasSubstr("cut off"))) << size;
  }
}

TEST(PytorchTrace, MatchesTheReferenceTimelineOfEverySample) {
  SKIP_WITHOUT_SHARED();
  const std::string table = read_file(test::shared_path("expected_timeline.csv"));
  for (const std::string_view line : split(trim(table), '\n')) {
    const std::vector<std::string_view> cells = split(line, ',');
    if (cells[1] == "events" || cells[1] == "0") continue;
    Recording recording = std::move(import_paths({test::shared_path(std::string(cells[0]))}, {}).at(0));
    std::vector<GpuEvent>& events = recording.gpus.at(0).events;
    std::sort(events.begin(), events.end(), [](const GpuEvent& a, const GpuEvent& b) { return a.start < b.start; });
    Nanoseconds busy = 0;
    Nanoseconds reached = events.front().start;
    for (const GpuEvent& event : events) {
      busy += std::max<Nanoseconds>(0, event.end - std::max(event.start, reached));
      reached = std::max(reached, event.end);
    }
    EXPECT_EQ(fmt::format("{},{},{},{}", cells[0], events.size(), reached - events.front().start, busy), line);
  }
}

}  // namespace
}  // namespace gpuwhy
