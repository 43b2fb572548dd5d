// The C++ surface of release 0.1. Every later version must compile and pass this file UNEDITED: a change that needs an
// edit here breaks users' programs. Pin what a later release adds in a new file.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <source_location>

#include "upsweep/cuda.hpp"
#include "upsweep/kernels.hpp"
#include "upsweep/reference.hpp"
#include "upsweep/streamed.hpp"
#include "upsweep/upsweep.hpp"

#ifdef SURFACE_HAS_MPI
#include "upsweep/mpi.hpp"
#endif
#ifdef SURFACE_HAS_VULKAN
#include "upsweep/vulkan.hpp"
#endif

using namespace upsweep;

namespace {

using Numbers = std::initializer_list<double>;
using Location = std::source_location;
using Ints = Array<int>;
using Longs = Array<std::int64_t>;
using Count = Scalar<std::int64_t>;

int passed = 0, failed = 0;

void holds(bool condition, Location location = Location::current()) {
  ++(condition ? passed : failed);
  if (!condition) std::printf("line %u fails\n", location.line());
}

template <class T>
void is(const std::vector<T>& actual, Numbers expected, Location location = Location::current()) {
  bool same = actual.size() == expected.size();
  for (std::size_t i = 0; same && i < actual.size(); ++i) same = static_cast<double>(actual[i]) == expected.begin()[i];
  holds(same, location);
}

/// The type of the elements is pinned too.
template <class T = int>
void is(const std::type_identity_t<Array<T>>& actual, Numbers expected, Location location = Location::current()) {
  is(actual.to_vector(), expected, location);
}

template <class T = int>
void is(const std::type_identity_t<Counted<T>>& actual, Numbers expected, Location location = Location::current()) {
  is(actual.to_vector(), expected, location);
}

void throws(ErrorKind kind, const std::function<void()>& work, Location location = Location::current()) {
  try {
    work();
    holds(false, location);
  } catch (const Error& error) {
    const std::runtime_error& base = error;
    holds(error.kind() == kind && std::string_view(base.what()).find("\nFix: ") != std::string_view::npos, location);
  }
}

template <class T>
struct Pair {
  T first;
  T second;
};

struct Plain {
  int whole;
  float part;
};

constexpr auto odd = [](auto value) { return value % 2 == 1; };
constexpr auto twice = [](auto value) { return 2 * value; };
const auto last_nonzero = monoid([](auto earlier, auto later) { return where(later != 0, later, earlier); }, 0);

struct Surface {
  Device device{"cpu"};
  Device checker{"check"};
  Ints x{device, {3, 1, 4, 1, 5, 2}};
  Ints mask{device, {1, 0, 0, 2, 1, 0}};
  Ints keys{device, {7, 7, 8, 8, 8, 7}};
  Ints offsets{device, {0, 2, 2, 6}};
  Ints halves{device, {0, 1, 3}};
  Ints indices{device, {2, 0, 2, 9, -1, 1}};
  Axis rows{{2, 3}, 1};
  Ints out{device, 6};
  Ints other{device, 6};
  Longs positions{device, 6};
  Count count{device};

  void devices_and_arrays() const {
    holds(device.name() == "cpu" && !device.description().empty() && device == x.device() && device != checker);
    const std::vector<Device> all_devices = devices();
    holds(all_devices.front() == Device::best() && all_devices.size() >= 2);
    holds(device.target().serial && Device::check({.subgroup_size = 4}, 7).target().subgroup_size == 4);
    is(sort(x, {.strategy = SortStrategy::reduce_then_scan}), {1, 1, 2, 3, 4, 5});
    device.synchronize();
    device.free_scratch();
    holds(device.scratch_bytes() == 0);

    std::vector<int> host{1, 2, 3};
    const Array from_vector(device, host);
    is(Ints(device, std::span<const int>(host)), {1, 2, 3});
    holds(from_vector.size() == 3 && from_vector.slice(1).data() == from_vector.data() + 1);
    from_vector.slice(1, 2).write(std::vector{8, 9});
    from_vector.read(host);
    is(host, {1, 8, 9});
    scan(wrap(host), wrap(device, host.data(), host.size()));
    is(host, {1, 9, 18});
    is(copy(wrap(std::as_const(host))), {1, 9, 18});

    const Scalar<int> total = reduce(x);
    const Reduced<int> reduced = reduce(x);
    holds(total.get() == 16 && reduced.get() == 16 && Scalar<int>(x.slice(2, 1)).get() == 4);
    is(Counted<int>{x, Count(device, 2)}.trimmed(), {3, 1});
    is<float16>(scan(Array<float16>(device, {float16(1.5f), float16(2.0f)})), {1.5, 3.5});
    is<bfloat16>(scan(Array<bfloat16>(device, {bfloat16(1.5f), bfloat16(2.0f)})), {1.5, 3.5});

    const Recording recording(device, [&] { scan(from_vector, out.slice(0, 3)); });
    from_vector.write(std::vector{2, 2, 2});
    recording.replay();
    is(out.slice(0, 3), {2, 4, 6});
  }

  void scans() const {
    is(scan(x), {3, 4, 8, 9, 14, 16});
    is(scan(x, Op::max), {3, 3, 4, 4, 5, 5});
    is(scan(mask, last_nonzero), {1, 1, 1, 2, 1, 1});
    is(scan(x, {.exclusive = true, .reverse = true, .init = 10, .axis = rows}), {15, 14, 10, 17, 12, 10});
    is(scan(x, {.offsets = halves, .row = 2, .strategy = ScanStrategy::automatic, .device = device}),
       {3, 1, 4, 1, 9, 3});
    is(scan(x, {.keys = keys}), {3, 4, 4, 5, 10, 2});
    for (const auto strategy : {ScanStrategy::one_group, ScanStrategy::chained, ScanStrategy::reduce_then_scan})
      is(scan(Ints(checker, {1, 2, 3}), ScanOptions<int>{.strategy = strategy}), {1, 3, 6});
    scan(x, out, {.exclusive = true});
    is(out, {0, 3, 4, 8, 9, 14});
    scan(x, out, Op::min);
    is(out, {3, 1, 1, 1, 1, 1});
  }

  void reductions() const {
    is(reduce(x, Op::add), {16});
    is(reduce(x, Op::mul), {120});
    is(reduce(x, Op::min), {1});
    is(reduce(x, Op::max), {5});
    is(reduce(keys.slice(0, 2), Op::bit_and), {7});
    is(reduce(x, Op::bit_or), {7});
    is(reduce(x, Op::bit_xor), {0});
    holds(std::abs(reduce(Array<double>(device, {0.0, 0.0}), Op::logaddexp).get() - 0.693147) < 1e-6);
    is(reduce(x, monoid([](auto a, auto b) { return a + b; }, 0, {.commutative = true})), {16});
    is(reduce(x, ReduceOptions<int>{.init = 10, .axis = Axis({2, 3}, -2)}), {14, 16, 16});
    is(reduce(x, {.offsets = halves, .row = 2, .strategy = ReduceStrategy::tree, .device = device}), {3, 1, 9, 3});
    reduce(x, out.slice(0, 1), {.strategy = ReduceStrategy::atomic});
    reduce(x, out.slice(1, 3), Op::add, {.offsets = offsets});
    is(out.slice(0, 4), {16, 4, 0, 12});

    is<std::int64_t>(count_nonzero(mask, NamedReduceOptions{.axis = rows}), {1, 2});
    is<std::int64_t>(popcount(x), {8});
    is<bool>(any(mask, {.offsets = halves, .row = 2, .strategy = ReduceStrategy::automatic, .device = device}),
             {1, 0, 1, 1});
    is<bool>(all(mask), {0});
    is<std::int64_t>(argmin(x, {.offsets = offsets}), {1, -1, 3});
    argmax(x, count);
    holds(count.get() == 4);
  }

  void compactions() const {
    const SelectOptions options{.strategy = ScanStrategy::one_group, .device = device};
    is(select(x, odd), {3, 1, 1, 5});
    select(x, mask, out.slice(0, 2), count, options);
    is(out.slice(0, 2), {3, 1});
    holds(count.get() == 3);
    is<std::int64_t>(nonzero(mask, options), {0, 3, 4});
    nonzero(x, positions, count);
    is<std::int64_t>(positions, {0, 1, 2, 3, 4, 5});
    const Partitioned<Ints> parts = partition(x, mask, options);
    is(parts.items, {3, 1, 5, 1, 4, 2});
    holds(parts.count.get() == 3);
    partition(x, odd, out, count);
    is(out, {3, 1, 1, 5, 4, 2});
  }

  void histograms() const {
    const Ints three = out.slice(0, 3);
    is<std::int64_t>(bincount(x, 3, {.axis = rows}), {0, 1, 0, 0, 1, 1});
    bincount(x, three);
    bincount(
        x, keys, three,
        HistogramOptions{
            .accumulate = true, .deterministic = true, .strategy = HistogramStrategy::automatic, .device = device});
    is(three, {0, 17, 8});
    for (const auto strategy :
         {HistogramStrategy::private_copies, HistogramStrategy::global_atomics, HistogramStrategy::lane_per_bin})
      is<std::int64_t>(bincount(x, 3, {.strategy = strategy}), {0, 2, 1});
    is<std::int64_t>(histogram(x, 2, {.low = 1, .high = 5}), {3, 3});
    is<std::int64_t>(histogram(x, halves), {0, 4});
    histogram(x, Range{0, 6}, three);
    is(three, {2, 2, 2});
    histogram(x, offsets, keys, three);
    is(three, {15, 0, 30});
  }

  void sorts() const {
    is(sort(x, SortOptions{.descending = true, .bits = BitRange{.low = 0, .high = 1}, .axis = rows}),
       {3, 1, 4, 1, 5, 2});
    is(sort(x, {.offsets = offsets, .strategy = SortStrategy::automatic, .device = device}), {1, 3, 1, 2, 4, 5});
    is(sort(Ints(checker, {2, 1}), {.strategy = SortStrategy::chained}), {1, 2});
    const Sorted<Ints, Ints> sorted = sort(keys, x);
    is(sorted.keys, {7, 7, 7, 8, 8, 8});
    is(sorted.values, {3, 1, 2, 4, 1, 5});
    sort_into(x, out);
    is(out, {1, 1, 2, 3, 4, 5});
    sort_into(x, keys, out, other);
    is(other, {7, 8, 7, 7, 8, 8});
    is<std::int64_t>(argsort(x), {1, 3, 5, 0, 2, 4});
    argsort(keys, positions);
    is<std::int64_t>(positions, {0, 1, 5, 2, 3, 4});
    const TopK<int> best = top_k(x, 2);
    is(best.values, {5, 4});
    is<std::int64_t>(best.positions, {4, 2});
    top_k(x, 3, out, positions, TopKOptions{.largest = false, .axis = rows, .device = device});
    is<std::int64_t>(positions, {1, 0, 2, 0, 2, 1});
  }

  void runs() const {
    const KeyedOptions options{.strategy = ScanStrategy::one_group, .device = device};
    const KeyedResults<int, int> groups = reduce_by_key(keys, x, options);
    is(groups.keys, {7, 8, 7});
    is(groups.results, {4, 10, 2});
    is(reduce_by_key(keys, x, Op::max).results, {3, 5, 2});
    reduce_by_key(keys, x, out.slice(0, 3), out.slice(3), count);
    is(out, {7, 8, 7, 4, 10, 2});
    reduce_by_key(keys, x, out.slice(0, 3), out.slice(3), count, Op::max, options);
    is(out, {7, 8, 7, 3, 5, 2});
    const RunLengths<int> lengths = run_lengths(keys, options);
    is(lengths.values, {7, 8, 7});
    is<std::int64_t>(lengths.counts, {2, 3, 1});
    run_lengths(mask, out, positions, count);
    holds(count.get() == 5);
    is(unique(x, options), {1, 2, 3, 4, 5});
    unique(keys, out, count);
    is(Counted<int>{out, count}, {7, 8});
    is<std::int64_t>(searchsorted(offsets, x, {.side = Side::left}), {3, 1, 3, 1, 3, 1});
    searchsorted(offsets, x, positions, SearchOptions{.side = Side::right, .device = device});
    is<std::int64_t>(positions, {3, 1, 3, 1, 3, 3});
    is(repeat(x, mask), {3, 1, 1, 5});
    is(repeat(x, mask, RepeatOptions{.capacity = 2, .strategy = ScanStrategy::automatic, .device = device}), {3, 1});
    repeat(keys, mask, out, count);
    is(Counted<int>{out, count}, {7, 8, 8, 8});
  }

  void moves() const {
    const Ints slots(device, {10, 20, 30, 40});
    scatter(x, indices, slots);
    is(slots, {1, 2, 4, 40});
    for (const auto strategy : {ScatterStrategy::automatic, ScatterStrategy::direct, ScatterStrategy::by_window})
      scatter(x, indices, slots, {.op = Op::add, .strategy = strategy});
    is(slots, {4, 8, 25, 40});
    scatter(mask, indices, slots, last_nonzero);
    is(slots, {4, 8, 1, 40});
    scatter(x, halves, slots, ScatterOptions{.unique = true, .bounds = Bounds::drop, .deterministic = true, .row = 2});
    is(slots, {3, 1, 4, 1});
    is(gather(x, indices), {4, 3, 4, 0, 0, 1});
    gather(x, halves, out, GatherOptions<int>{.fill = -1, .bounds = Bounds::drop, .row = 2, .device = device});
    is(out, {3, 1, 4, 1, -1, -1});
  }

  void views() const {
    static_assert(Input<Ints> && Output<Ints> && Operator<Op> && std::is_same_v<ElementOf<Ints>, int>);
    is(copy(map([](auto a, auto b, auto c) { return a * b + c; }, x, 10, reduce(x))), {46, 26, 56, 26, 66, 36});
    is(copy(counting<int>(3, 5), CopyOptions{.device = device}), {5, 6, 7});
    is(copy(constant(7, 2)), {7, 7});
    is(copy(gathered(x, indices, -1)), {4, 3, 4, -1, -1, 1});
    is(copy(shifted(reversed(strided(x, 2)), 1, -1)), {-1, 5, 4});
    is(scan(take(x, Count(device, 2))), {3, 4});
    copy(zip(x, keys), unzip(into(out, twice), discard));
    is(out, {6, 2, 8, 2, 10, 4});

    const auto named = [](auto pair) { return pair.first - pair.second; };
    is(copy(map(named, Array<Pair<int>>(device, {{5, 2}, {1, 1}}))), {3, 0});
    const auto unnamed = [](auto plain) {
      const auto [whole, part] = plain;
      return whole + part;
    };
    is<float>(copy(map(unnamed, Array<Plain>(device, {{1, 0.5f}, {2, 0.25f}}))), {1.5, 2.25});
  }

  void functions() const {
    const auto of_integer = [](auto i) {
      return std::array{minimum(i, 5),      maximum(i, 5),
                        upsweep::abs(-i),   count_ones(i),
                        leading_zeros(i),   trailing_zeros(i),
                        (i << 2) / 5 % 4,   ((~i & 7) | 16) ^ (i >> 1),
                        cast<int>(i * 0.3), where((i < 0 || i >= 12) && !(i <= 3) && i > 1, i + 1, i - 1)};
    };
    const auto integers = copy(map(of_integer, constant(12, 1))).to_vector()[0];
    is(std::vector(integers.begin(), integers.end()), {5, 12, 12, 2, 28, 2, 1, 21, 3, 13});

    const auto of_real = [](auto r) {
      trap_if(isnan(r), "not a number");
      const auto zero = r - r;
      return std::array{sqrt(r),        floor(r),
                        ceil(r),        trunc(-r),
                        rint(r),        exp(zero),
                        expm1(zero),    log(r / r),
                        log1p(zero),    sin(zero),
                        cos(zero),      tanh(zero),
                        pow(r, zero),   fmod(r, 2.0),
                        fma(r, r, 1.0), reinterpret<double>(reinterpret<std::int64_t>(r) + (std::int64_t{1} << 52))};
    };
    const auto reals = copy(map(of_real, constant(2.25, 1))).to_vector()[0];
    is(std::vector(reals.begin(), reals.end()), {1.5, 2, 3, -2, 2, 1, 0, 0, 0, 0, 1, 0, 1, 0.25, 6.0625, 4.5});
  }

  void errors() const {
    throws(ErrorKind::argument, [&] { scan(x, halves); });
    throws(ErrorKind::argument, [&] { scan(x, Ints(checker, 6)); });
    throws(ErrorKind::type, [&] { (void)reduce(x, Op::logaddexp); });
    throws(ErrorKind::memory, [&] { (void)Ints(device, std::size_t{1} << 50); });
    throws(ErrorKind::device, [] { (void)Device("cuda:99"); });
    throws(ErrorKind::device, [] { (void)Device("vulkan:99"); });
    throws(ErrorKind::device, [] { (void)cuda::adopt(nullptr, cuda::Options{.gpu = 99, .memory = nullptr}); });
    throws(ErrorKind::trap, [&] { (void)reduce(x, {.offsets = indices}).to_vector(); });
    throws(ErrorKind::index, [&] { (void)gather(x, indices, {.bounds = Bounds::raise}); });
    throws(ErrorKind::kernel,
           [&] { Executable(device, kernel("waits", device.target(), {.group_size = 2}, [] { barrier(); })).run({}); });
    throws(ErrorKind::check, [&] {
      const auto racy = [] { Buffer::shared("slot", layout_of<int>(), 1).store(0, lane_index()); };
      Executable(checker, kernel("racy", checker.target(), {.group_size = 2}, racy)).run({});
    });
    is(reduce(x), {16});
  }

  void streaming() const {
    const std::vector<int> values{3, 1, 4, 1, 5, 2};
    std::vector<int> results(6), bins(3);
    streamed::scan(values, results, Op::add,
                   {.exclusive = true, .reverse = true, .init = 1, .device = device, .budget = 1 << 20});
    is(results, {14, 13, 9, 8, 3, 1});
    const streamed::Consumer<int> consumer = [&](std::size_t first, std::span<const int> chunk) {
      for (const int value : chunk) results[first++] = value;
    };
    streamed::scan(values, consumer);
    is(results, {3, 4, 8, 9, 14, 16});
    holds(streamed::reduce(values, Op::max, {.init = 9, .device = device, .budget = streamed::default_budget}) == 9);
    holds(streamed::select(streamed::map(twice, values), values, results, {.device = device, .budget = 1 << 20}) == 6);
    is(results, {6, 2, 8, 2, 10, 4});
    streamed::bincount(values, bins);
    streamed::bincount(values, values, bins,
                       {.accumulate = true, .deterministic = true, .device = device, .budget = 1 << 20});
    is(bins, {0, 4, 3});
    streamed::histogram(values, Range{0, 6}, bins);
    is(bins, {2, 2, 2});
    streamed::histogram(values, std::vector{0, 2, 4, 6}, values, bins);
    is(bins, {2, 5, 9});

    std::ofstream("surface.bin") << "-zzz";
    const streamed::MappedFile<std::uint8_t> file("surface.bin", 1);
    holds(file.size() == 3 && streamed::reduce<int>(file) == 366);
    std::remove("surface.bin");
  }

  /// The first results of a program from the buffers `in` and `by` to `result` and `number`.
  std::vector<int> results_of(const Program& program, const Ints& input, const Ints& second, std::size_t size) const {
    out.write(std::vector<int>(6));
    std::vector<Argument> arguments;
    for (const auto& buffer : program.buffers()) {
      if (buffer == in.id()) arguments.emplace_back(in, input);
      if (buffer == by.id()) arguments.emplace_back(by, second);
      if (buffer == result.id()) arguments.emplace_back(result, out);
      if (buffer == number.id()) arguments.emplace_back(number, count);
    }
    Executable(device, program).run(arguments);
    return out.slice(0, size).to_vector();
  }
  void gives(const Program& program, const Ints& second, Numbers expected,
             Location location = Location::current()) const {
    is(results_of(program, x, second, expected.size()), expected, location);
  }

  Buffer in = Buffer::input("in", layout_of<int>(), 6, 16);
  Buffer by = Buffer::input("by", layout_of<int>(), Size::parameter("n", {.most = 8, .multiple_of = 1}));
  Buffer result = Buffer::output("result", Layout::of({Type::i32}), 6);
  Buffer number = Buffer::output("number", layout_of<std::int64_t>(), 1);

  void builders() const {
    const Target& target = device.target();
    const Monoid add(Op::add, {Type::i32});
    const Supplier ten = [] { return Record{Value(10)}; };
    const Sink nowhere = Sink::discard();
    const Segments lines{.axis = AxisSizes{.outer = 2, .length = 3}};

    gives(scan_program(target, in, result, add,
                       {.exclusive = true, .reverse = true, .init = ten, .segments = lines, .strategy = {}}),
          x, {15, 14, 10, 17, 12, 10});
    gives(scan_program(target, in, result, Monoid(last_nonzero), {.segments = {.keys = by}}), keys, {3, 1, 4, 1, 5, 2});
    gives(reduce_program(target, in, result, add,
                         {.init = ten, .segments = {.offsets = by, .row = 2}, .strategy = ReduceStrategy::tree}),
          halves, {13, 11, 19, 13});
    gives(count_nonzero_program(target, in, result, {.segments = lines, .strategy = {}}), x, {3, 3});
    gives(popcount_program(target, in, result), x, {8});
    gives(any_program(target, in, result), x, {1});
    gives(all_program(target, in, result), x, {1});
    gives(argmin_program(target, in, result), x, {1});
    gives(argmax_program(target, in, result), x, {4});
    gives(select_program(target, in, {.mask = by}, result, number, {.strategy = {}}), mask, {3, 1, 5});
    gives(nonzero_program(target, by, result, number), mask, {0, 3, 4});
    const Keep large{.predicate = [](const Record& item) { return item[0] > 3; }};
    gives(partition_program(target, in, large, result, number), x, {4, 5, 3, 1, 1, 2});

    gives(bincount_program(target, in, result,
                           {.weights = by,
                            .axis = HistogramAxis{.length = 3, .inner = 1, .bins = 3},
                            .accumulate = true,
                            .deterministic = true,
                            .strategy = {}}),
          keys, {0, 7, 0, 0, 8, 7});
    gives(even_histogram_program(target, in, [] { return Record{0.0, 12.0}; }, result), x, {2, 2, 2, 0, 0, 0});
    gives(histogram_program(target, in, by, result), Ints(device, {0, 2, 5, 6, 7, 8, 9}), {2, 3, 1});
    gives(scatter_program(
              target, in, by, result,
              {.op = Op::add, .unique = false, .bounds = {}, .deterministic = true, .row = {}, .strategy = {}}),
          indices, {1, 2, 7});
    gives(scatter_program(target, in, by, result, add), indices, {1, 2, 7});
    gives(gather_program(target, in, by, result, {.fill = ten, .bounds = Bounds::drop, .row = 2}), halves,
          {3, 1, 4, 1, 10, 10});

    gives(sort_program(target, in, result, {.descending = true, .bits = {}, .segments = lines, .strategy = {}}), x,
          {4, 3, 1, 5, 2, 1});
    gives(sort_program(target, by, in, Sink::unzip({nowhere, result})), keys, {3, 1, 2, 4, 1, 5});
    gives(argsort_program(target, in, result), x, {1, 3, 5, 0, 2, 4});
    gives(top_k_program(target, in, 1, Sink::unzip({result, nowhere}), {.largest = true, .segments = lines}), x,
          {4, 5});
    gives(reduce_by_key_program(target, by, in, nowhere, result, number, add, {.strategy = {}}), keys, {4, 10, 2});
    gives(run_lengths_program(target, by, nowhere, result, number), keys, {2, 3, 1});
    gives(unique_program(target, in, result, number), x, {1, 2, 3, 4, 5});
    gives(searchsorted_program(target, by, in, result, {.side = Side::right}), offsets, {3, 1, 3, 1, 3, 3});
    gives(repeat_program(target, in, by, result, number, {.strategy = {}}), mask, {3, 1, 1, 5});

    const Buffer totals =
        Buffer::scratch("totals", layout_of<int>(), ceil_div(in.size(), scan_block_size(target, add)));
    gives(fuse({scan_blocks_program(target, in, result, totals, add, {.exclusive = true}),
                scan_totals_program(target, totals, add), add_offsets_program(target, in, result, totals, add)}),
          x, {0, 3, 4, 8, 9, 14});

    const Transform sum = [](const Record& two) { return Record(two[0] + two[1]); };
    const Source positions_source = Source::generate(3, [](Value i) { return Record(i); }).as({Type::i32});
    const Source moved = Source(in).strided(2).reversed().shifted([] { return Value(std::int64_t{1}); }, ten);
    gives(copy_program(target, Source::zip({moved, positions_source}).map(sum), result), x, {10, 6, 6});
    count.write(std::vector<std::int64_t>{3});
    gives(copy_program(target, Source(in).gather(by, ten).take(number), result), indices, {4, 3, 4, 0});
    gives(copy_program(target, Source(in).rows(2), Sink(result).after(2, sum)), x, {4, 5, 7});
    const auto store = [&](Value i, const Record& item) { result.store(5 - i, item); };
    gives(copy_program(target, in, Sink::generate(6, {Type::i32}, store)), x, {2, 5, 1, 4, 1, 3});
  }

  void kernels() const {
    const Target target{.subgroup_size = 2, .forward_progress = false};
    const Device tiny = Device::check(target);
    const Size n = Size::parameter("n"), spare = Size::parameter("spare");
    const Parameter scale("scale", Type::i32);
    const Buffer source = Buffer::input("source", layout_of<int>(), 4, 16);
    const Buffer seen = Buffer::output("seen", layout_of<int>(), n);
    const Buffer cell = Buffer::output("cell", layout_of<int>(), 4, 16);
    const Monoid add(Op::add, {Type::i32});

    const Program program = kernel("tour", target, {.groups = 1, .group_size = 4, .groups_per_processor = 1}, [&] {
      const Buffer staged = Buffer::shared("staged", layout_of<int>(), 4);
      if_(lane_index() == 0, [&] { staged.copy_async(0, source, 0, 4), wait_copies(); }, [] { pause_for(1); });
      barrier();
      subgroup_barrier();
      const Value own = staged.load(lane_index());
      trap_if(own < 0, "{} is negative", own);
      Variable sum(0);
      for_(0, 6, [&](Value i) { sum += i; }, {.step = 2, .unroll = 1});
      while_([&] { return sum < 9; }, [&] { sum = sum + 2; });
      const RecordVariable held(staged.load_record(0));
      const LaneScan lanes = group_scan(own, add);
      const std::vector<Value> facts{global_index() + group_index(),
                                     group_count(),
                                     group_size(),
                                     subgroup_size(),
                                     subgroup_index(),
                                     subgroup_lane(),
                                     sum,
                                     held.get()[0],
                                     own * scale,
                                     (minimum(spare, 5) + maximum(spare, 1) * 2 - 1) / 2,
                                     lanes.exclusive[0],
                                     lanes.inclusive[0],
                                     lanes.total[0],
                                     group_reduce(own, add)[0],
                                     subgroup_scan(own, add).exclusive[0],
                                     subgroup_reduce(own, add)[0],
                                     shuffle(own, 0),
                                     shuffle_up(own, 1),
                                     ballot(own > 3),
                                     match(own)};
      if_(lane_index() == 3, [&] {
        for (std::size_t i = 0; i < facts.size(); ++i) seen.store(i, facts[i]);
        if_(own == 0, [] { trap("zero", 0); });
        cell.store_run(0, source.load_run(0, 4, {.aligned = true, .cache = Cache::streaming}),
                       {.cache = Cache::normal});
        cell.atomic_store(0, cell.atomic_load(1, {.order = Order::acquire}), {.order = Order::release});
        cell.atomic_update(Op::add, 1, 5, {.order = Order::relaxed, .scope = Scope::device});
        cell.atomic_exchange(2, 7, {.order = Order::acquire_release, .scope = Scope::group});
        cell.atomic_cas(3, 1, 8);
      });
    });
    verify(program);
    holds(program.launches.size() == 1 && program.parameters().size() == 3);
    holds(to_string(program).find("tour") != std::string::npos);
    const auto first = program.buffers()[0];
    holds(first->name == "source" && first->layout == layout_of<int>() && first->size.is_constant() &&
          first->access == ir::Access::read_only && seen.id()->access == ir::Access::read_write);

    const Ints facts(tiny, 20), cells(tiny, 4);
    Executable(tiny, program)
        .run({{source, Ints(tiny, {3, 1, 4, 1})}, {seen, facts}, {cell, cells}, {scale, 7}, {spare, 6}});
    is(facts, {3, 1, 4, 2, 1, 1, 10, 3, 7, 8, 8, 9, 9, 9, 4, 5, 4, 4, 1, 2});
    is(cells, {1, 6, 7, 8});
    holds(Layout::of({Type::boolean, Type::i8, Type::i16, Type::i32, Type::i64, Type::u8, Type::u16, Type::u32,
                      Type::u64, Type::f16, Type::bf16, Type::f32, Type::f64})
              .size == 48);
  }

#ifdef SURFACE_HAS_MPI
  void ranks() const {
    const mpi::Communicator world(MPI_COMM_WORLD, device);
    holds(world.rank() == 0 && world.size() == 1 && world.device() == device);
    holds(mpi::Communicator(MPI_COMM_WORLD).size() == 1);
    world.together([&] { is(mpi::scan(world, x, {.exclusive = true}), {0, 3, 4, 8, 9, 14}); });
    mpi::scan(world, x, out, Op::max);
    is(out, {3, 3, 4, 4, 5, 5});
    is(mpi::reduce(world, x, {.offsets = offsets}), {4, 0, 12});
    mpi::reduce(world, x, out.slice(0, 1), Op::max);
    is(out.slice(0, 1), {5});
    const mpi::Part<int> kept = mpi::select(world, x, mask);
    is(kept.items, {3, 1, 5});
    holds(kept.offset == 0 && kept.total == 3);
    is<std::int64_t>(mpi::nonzero(world, mask).items, {0, 3, 4});
    is<std::int64_t>(mpi::bincount(world, x, 3), {0, 2, 1});
    mpi::bincount(world, x, keys, out);
    is(out, {0, 15, 7, 7, 8, 8});
    is(mpi::sort(world, x).items, {1, 1, 2, 3, 4, 5});
    is(mpi::sort(world, keys, x).values.items, {3, 1, 2, 4, 1, 5});
  }
#endif
};

void references() {
  const std::vector x{3, 1, 4, 1, 5, 2}, mask{1, 0, 0, 2, 1, 0}, keys{7, 7, 8, 8, 8, 7}, offsets{0, 2, 2, 6};
  std::vector<int> out(6), other(6), three(3);
  std::int64_t count = 0;
  bool truth = false;

  reference::copy(x, out), is(out, {3, 1, 4, 1, 5, 2});
  reference::scan(x, out, Op::add, {.exclusive = true, .reverse = true, .init = 1}), is(out, {14, 13, 9, 8, 3, 1});
  reference::scan(x, out, reference::Segments::by_keys(keys)), is(out, {3, 4, 4, 5, 10, 2});
  reference::reduce(x, count, Op::add, {.init = 1}), holds(count == 17);
  reference::reduce(x, three, reference::Segments::by_offsets(offsets)), is(three, {4, 0, 12});
  reference::count_nonzero(mask, count), holds(count == 3);
  reference::popcount(x, count), holds(count == 8);
  reference::any(mask, truth), holds(truth);
  reference::all(mask, truth), holds(!truth);
  reference::argmin(x, count), holds(count == 1);
  reference::argmax(x, three, reference::Segments::along(Axis({2, 3}, 0))), is(three, {0, 1, 0});
  reference::select(x, mask, three, count), is(three, {3, 1, 5});
  reference::nonzero(mask, three, count), is(three, {0, 3, 4});
  reference::partition(x, odd, out, count), is(out, {3, 1, 1, 5, 4, 2});
  reference::bincount(x, three), is(three, {0, 2, 1});
  reference::histogram(x, Range{0, 6}, keys, three, {.accumulate = true}), is(three, {15, 16, 17});
  reference::sort_into(x, out, {.descending = true, .bits = BitRange{0, 2}}), is(out, {3, 2, 1, 1, 5, 4});
  reference::sort_into(keys, x, out, other), is(other, {3, 1, 2, 4, 1, 5});
  reference::argsort(x, out), is(out, {1, 3, 5, 0, 2, 4});
  reference::top_k(x, 3, out, other, {.largest = false, .axis = Axis({2, 3}, 1)}), is(other, {1, 0, 2, 0, 2, 1});
  reference::reduce_by_key(keys, x, out, three, count, Op::max), is(three, {3, 5, 2});
  reference::run_lengths(keys, out, three, count), is(three, {2, 3, 1});
  reference::unique(x, three, count), is(three, {1, 2, 3});
  reference::searchsorted(offsets, x, out), is(out, {3, 1, 3, 1, 3, 1});
  reference::repeat(x, mask, three, count), is(three, {3, 1, 1});
  reference::scatter(x, mask, three, {.op = Op::add, .row = 1}), is(three, {10, 9, 2});
  reference::gather(three, x, out, {.fill = -1, .row = 1}), is(out, {-1, 9, -1, 9, -1, 2});
}

#ifdef SURFACE_HAS_VULKAN
// These need an application's device to run, so only their form is pinned.
static_assert(requires(const Device& device, VkBuffer buffer, VkCommandBuffer commands) {
  {
    vulkan::adopt({.physical_device = {}, .device = {}, .created_with = {}, .queue = {}, .queue_family = 0})
  } -> std::same_as<Device>;
  { vulkan::wrap<int>(device, buffer, 6) } -> std::same_as<Ints>;
  vulkan::Recording(device, commands, std::function<void()>());
});
#endif

}  // namespace

int main() try {
  const Surface surface;
  surface.devices_and_arrays();
  surface.scans();
  surface.reductions();
  surface.compactions();
  surface.histograms();
  surface.sorts();
  surface.runs();
  surface.moves();
  surface.views();
  surface.functions();
  surface.errors();
  surface.streaming();
  surface.builders();
  surface.kernels();
  references();
#ifdef SURFACE_HAS_MPI
  MPI_Init(nullptr, nullptr);
  surface.ranks();
  MPI_Finalize();
#endif
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::printf("after %d checks: %s\n", passed + failed, error.what());
  return EXIT_FAILURE;
}
