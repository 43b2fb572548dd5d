// Inside a CUDA application: its streams, memory, allocator and graphs.
#include <cuda_runtime_api.h>

#include <barrier>
#include <thread>

#include "../support.hpp"
#include "catalog/conformance.hpp"
#include "upsweep/cuda.hpp"

namespace upsweep::test {
namespace {

#define CUDA_OK(call) EXPECT_EQ(call, cudaSuccess)

using Graph = std::shared_ptr<CUgraphExec_st>;

class Stream {
 public:
  Stream() : handle_(create(), cudaStreamDestroy) {}
  operator cudaStream_t() const { return handle_.get(); }

  /// Holds up what follows for a tenth of a second.
  void dawdle() const {
    CUDA_OK(
        cudaLaunchHostFunc(*this, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }, nullptr));
  }

  /// Only the executable outlives this.
  Graph capture(const std::function<void()>& work) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t made = nullptr;
    CUDA_OK(cudaStreamBeginCapture(*this, cudaStreamCaptureModeGlobal));
    EXPECT_NO_THROW(work());
    CUDA_OK(cudaStreamEndCapture(*this, &graph));
    CUDA_OK(cudaGraphInstantiate(&made, graph));
    CUDA_OK(cudaGraphDestroy(graph));
    return {made, cudaGraphExecDestroy};
  }
  void launch(const Graph& graph) const { CUDA_OK(cudaGraphLaunch(graph.get(), *this)); }

 private:
  static cudaStream_t create() {
    cudaStream_t stream = nullptr;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
  }

  std::shared_ptr<CUstream_st> handle_;
};

/// An application's allocator, with a budget.
struct Budget final : std::pmr::memory_resource {
  explicit Budget(cudaStream_t on) : stream(on) {}

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* address = nullptr;
    if (taken + bytes > most || cudaMallocAsync(&address, bytes, stream) != cudaSuccess) throw std::bad_alloc();
    taken += bytes;
    return address;
  }
  void do_deallocate(void* address, std::size_t bytes, std::size_t /*alignment*/) override {
    CUDA_OK(cudaFreeAsync(address, stream));
    taken -= bytes;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  cudaStream_t stream;
  std::size_t most = 1 << 30;
  std::size_t taken = 0;
};

constexpr int many = 1 << 20;

class Application : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("UPSWEEP_TEST_CUDA") == nullptr) GTEST_SKIP() << "UPSWEEP_TEST_CUDA is not set";
  }
};

TEST_F(Application, WorkFollowsASlowProducerAndDoesNotWaitForIt) {
  const Stream stream;
  const Device device = cuda::adopt(stream);
  void* bytes = nullptr;
  CUDA_OK(cudaMalloc(&bytes, many));
  const Array<u8> theirs = wrap(device, static_cast<u8*>(bytes), many);
  for (int round = 0; round < 3; ++round) {
    CUDA_OK(cudaMemsetAsync(bytes, 0, many, stream));
    stream.dawdle();
    CUDA_OK(cudaMemsetAsync(bytes, 1, many, stream));
    const auto total = count_nonzero(sort(theirs));
    EXPECT_TRUE(round == 0 || cudaStreamQuery(stream) == cudaErrorNotReady) << "only the first call compiles";
    EXPECT_EQ(total.get(), many);
  }

  // And the reverse.
  std::vector<u8> seen(many);
  stream.dawdle();
  copy(constant(u8{7}, many), theirs);
  CUDA_OK(cudaMemcpyAsync(seen.data(), bytes, many, cudaMemcpyDeviceToHost, stream));
  CUDA_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(std::ranges::count(seen, 7), many);
  CUDA_OK(cudaFree(bytes));
}

TEST_F(Application, AFaultStallsNoOtherStreamAndStaysOnItsOwn) {
  const Stream stream, other;
  const Device device = cuda::adopt(stream), bystander = cuda::adopt(other);
  const Array<int> values(device, {1, 2}), offsets(device, {0, 9});
  const auto fail = [&] {
    return error_of(ErrorKind::trap, [&] { reduce(values, {.offsets = offsets}).to_vector(); });
  };
  fail();
  for (int i = 0; i < 5; ++i) other.dawdle();
  EXPECT_TRUE(mentions(fail(), {"past the end"}));
  EXPECT_EQ(cudaStreamQuery(other), cudaErrorNotReady);
  EXPECT_EQ(reduce(values).get(), 3);
  bystander.synchronize();
}

TEST_F(Application, ManyThreadsAndStreamsAtOnce) {
  std::barrier start(8);
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 8; ++id) {
    threads.emplace_back([&, id] {
      const Stream stream;
      const Device device = cuda::adopt(stream);
      start.arrive_and_wait();
      std::vector<Scalar<int>> highest;
      for (int size = many; size < many + 50; ++size)
        highest.emplace_back(
            reduce(sort(scan(constant(id, size), {.device = device}), {.descending = true}).slice(0, 1)));
      for (int i = 0; i < 50; ++i) EXPECT_EQ(highest[i].get(), id * (many + i));
    });
  }
}

TEST_F(Application, ItsAllocatorGetsBackAllThatWasTakenWhenMemoryRunsOut) {
  const Stream stream;
  Budget budget(stream);
  {
    const Device device = cuda::adopt(stream, {.memory = &budget});
    const Array<int> keys = copy(counting<int>(many), {device});
    EXPECT_EQ(budget.taken, many * sizeof(int));
    budget.most = 5 * many * sizeof(int) / 2;
    EXPECT_TRUE(mentions(error_of(ErrorKind::memory, [&] { (void)sort(keys); }), {"cuda has no room"}));
    EXPECT_EQ(budget.taken, many * sizeof(int));

    sort_into(keys, keys, {.descending = true});
    EXPECT_GT(device.scratch_bytes(), many * sizeof(int));
    EXPECT_EQ(copy(keys).to_vector()[0], many - 1) << "an array displaces the scratch";
  }
  EXPECT_EQ(budget.taken, 0);
}

TEST_F(Application, HostMemoryAndAnotherStreamsArraysAreRefused) {
  const Stream stream;
  const Device device = cuda::adopt(stream);
  std::vector<int> host(4);
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { wrap(device, host.data(), 4); }), {"cuda cannot reach"}));
  const Array<int> elsewhere(Device("cuda"), {1, 2});
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { (void)reduce(elsewhere, {.device = device}); }),
                       {"another cuda", "Fix: order the two streams"}));
  EXPECT_EQ(reduce(wrap(device, elsewhere.data(), 2)).get(), 3);

  const Device per_thread = cuda::adopt(cudaStreamPerThread);
  const Array<int> own(per_thread, {1, 2});
  scan(own, own);
  std::thread([&] {
    EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { scan(own, own); }), {"another thread"}));
  }).join();
  EXPECT_EQ(own.to_vector()[1], 3);
}

TEST_F(Application, AGraphLargerThanTheWarmUpReplaysOnNewDataAndLengths) {
  constexpr std::size_t size = 100'000;
  const Stream stream, other;
  const Device device = cuda::adopt(stream);
  const Array<u32> in(device, random_words(size)), sums(device, size);
  const Scalar<i64> length(device, 2500);
  const auto chain = [&](std::size_t most) { scan(sort(take(in.slice(0, most), length)), sums.slice(0, most)); };
  chain(2500);
  const Graph graph = stream.capture([&] {
    chain(size);
    EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { device.synchronize(); }), {"being recorded or captured"}));
    EXPECT_TRUE(
        mentions(error_of(ErrorKind::argument, [&] { length.write(std::vector<i64>{1}); }), {"between replays"}));
  });

  // The graph runs on another stream, beside calls that need scratch and state too.
  const Array<u32> ones = copy(constant(1U, many), {device});
  for (const std::size_t used : {size, std::size_t{0}, size / 3, size}) {
    std::vector<u32> words = random_words(size, used);
    in.write(words), length.write(std::vector{static_cast<i64>(used)});
    device.free_scratch();
    for (int i = 0; i < 20; ++i) other.launch(graph), (void)sort(scan(ones));
    CUDA_OK(cudaStreamSynchronize(other));
    words.resize(used);
    std::ranges::sort(words);
    reference::scan(words, words);
    EXPECT_TRUE(same(sums.slice(0, used).to_vector(), words));
  }
}

TEST_F(Application, AGraphTakesARecordingAndOutlivesItsDevice) {
  const Stream stream;
  const Array<int> values(Device("cuda"), {1, 1, 1});
  const Graph orphan = stream.capture([&] {
    const Device device = cuda::adopt(stream);
    copy(gathered(scan(wrap(device, values.data(), 3)), Array<int>(device, {2, 1, 0})), wrap(device, values.data(), 3));
  });
  const Device device = cuda::adopt(stream);
  const Array<int> same_values = wrap(device, values.data(), 3);
  const Recording recording(device, [&] { scan(same_values, same_values); });
  stream.launch(orphan);
  stream.launch(stream.capture([&] { recording.replay(); }));
  EXPECT_EQ(same_values.to_vector(), (std::vector{3, 5, 6}));
}

/// Between them they take 400 GiB.
TEST_F(Application, GraphsAndDevicesGiveTheirMemoryBack) {
  const Stream stream;
  const Array<u32> keys(Device("cuda"), 1 << 27);
  for (int i = 0; i < 400; ++i) {
    const Device device = cuda::adopt(stream);
    stream.capture([&] { (void)sort(wrap(device, keys.data(), keys.size())); });
    device.synchronize();
  }
}

class Captured : public Application, public testing::WithParamInterface<std::string_view> {};

TEST_P(Captured, MatchesTheReference) {
  const Stream stream;
  const catalog::Defer capture = [&](const auto& call) {
    return [&, graph = stream.capture(call)] { stream.launch(graph); };
  };
  const std::vector<catalog::Variant> all = catalog::variants();
  const catalog::Verdict verdict =
      conform(*std::ranges::find(all, GetParam(), &catalog::Variant::id), cuda::adopt(stream), capture);
  EXPECT_GT(verdict.cases, 0);
  EXPECT_EQ(verdict.failures, std::vector<std::string>());
}

std::vector<std::string_view> operation_names() {
  std::vector<std::string_view> names;
  for (const dynamic::OpSpec* operation : dynamic::operations()) names.push_back(operation->name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, Captured, testing::ValuesIn(operation_names()),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace upsweep::test
