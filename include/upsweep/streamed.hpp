// Operations on host data of any size, which passes through a device a chunk at a time. Each returns when it is done.
#pragma once

#include "upsweep/array/chunks.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::streamed {

/// The elements of a binary file, which must not change meanwhile. Its pages leave memory once they have been used.
template <class T>
class MappedFile {
 public:
  using value_type = T;

  /// The elements start `offset` bytes in, and go on to the end.
  explicit MappedFile(const std::string& path, std::size_t offset = 0)
      : memory_(detail::HostMemory::map(path, layout_of<T>(), offset)) {}

  std::size_t size() const { return memory_.size; }

  // For the library.
  friend const detail::HostMemory& host_memory_of(const MappedFile& file) { return file.memory_; }

 private:
  detail::HostMemory memory_;
};

/// An output that is called with the results from position `first` on, a chunk at a time, on the caller's thread.
template <class T>
using Consumer = std::function<void(std::size_t first, std::span<const T> results)>;

}  // namespace upsweep::streamed

namespace upsweep::detail {

template <class T>
concept HostRange = requires(T& range) { std::span(range); };
template <HostRange T>
using HostElement = typename decltype(std::span(std::declval<T&>()))::value_type;

template <class T>
struct HostView : HostNode {
  using value_type = T;
};

template <HostRange In>
HostView<HostElement<In>> host_view(const In& input) {
  const std::span items(input);
  return {{HostMemory{&layout_of<HostElement<In>>(), items.data(), items.size()}}};
}
template <class T>
HostView<T> host_view(const streamed::MappedFile<T>& file) {
  return {{host_memory_of(file)}};
}
template <class T>
HostView<T> host_view(const HostView<T>& view) {
  return view;
}

template <class T>
concept HostInput = requires(const T& input) { detail::host_view(input); };

/// An argument of map() is a host input, or else as it is for arrays.
template <class T>
auto host_argument(const T& argument) {
  if constexpr (HostInput<T>) {
    return detail::host_view(argument);
  } else {
    static_assert(!Container<T>, "The elements do not lie side by side. Fix: copy them into a std::vector of numbers.");
    return HostView<typename Operand<T>::Element>{{.node = Operand<T>::node(argument)}};
  }
}

template <class In>
using StreamedElement = typename decltype(detail::host_argument(std::declval<In>()))::value_type;

template <class T>
struct DrainOf : Drain {
  using value_type = T;
};

template <HostRange Out>
DrainOf<HostElement<Out>> drain_of(Out& output) {
  const std::span<HostElement<Out>> items(output);
  return {{&layout_of<HostElement<Out>>(), items.data(), items.size()}};
}
template <class T>
DrainOf<T> drain_of(const streamed::Consumer<T>& consumer) {
  const auto consume = [&consumer](std::size_t first, const void* items, std::size_t count) {
    consumer(first, {static_cast<const T*>(items), count});
  };
  return {{.layout = &layout_of<T>(), .consume = consume}};
}

template <class T>
concept HostOutput = requires(T& output) { detail::drain_of(output); };
template <HostOutput Out>
using DrainedElement = typename decltype(detail::drain_of(std::declval<Out&>()))::value_type;

template <class In, class Options>
Feed feed_for(const OpSpec& spec, const In& input, const Options& options) {
  Feed feed{Call(spec, options), options.budget, {{Role::x, detail::host_view(input)}}};
  feed.call.device = choose_device(options.device);
  return feed;
}

template <class In, class Out>
std::size_t stream_into(const Feed& feed, Out& output) {
  static_assert(field_count<StreamedElement<In>> == field_count<DrainedElement<Out>>,
                "The output's elements have other fields than the input's. Fix: convert them with map().");
  return stream_results(feed, detail::drain_of(output));
}

/// `Result` if that is not void, and otherwise the input's element, unless a monoid brings its own type.
template <class Result, class In, class Combine>
using StreamedTotal = Accumulator<Combine, std::conditional_t<std::is_void_v<Result>, StreamedElement<In>, Result>>;

template <class In, class Weights, class By, class Counts, class Options>
void count_streamed(const In& input, const Weights& weights, const By& by, Counts& output, const Options& options) {
  using Count = HostElement<Counts>;
  const std::span<Count> counts(output);
  Feed feed = detail::feed_for(std::is_same_v<By, IntegerBins> ? bincount_spec : histogram_spec, input, options);
  const Device& device = *feed.call.device;
  if constexpr (HostInput<Weights>) feed.operands.emplace_back(Role::weights, detail::host_view(weights));
  if constexpr (HostRange<By>) feed.call.with(Role::edges, Array(device, std::span<const HostElement<By>>(by)));
  if constexpr (std::is_same_v<By, Range>) feed.call.keywords.range = by;
  const std::vector<Count> zeros(options.accumulate ? 0 : counts.size());
  const Array<Count> sums(device, options.accumulate ? std::span<const Count>(counts) : std::span(zeros));
  feed.call.into(node_of(sums));
  stream_total(feed);
  sums.read(counts);
}

}  // namespace upsweep::detail

namespace upsweep::streamed {

/// The bytes that the buffers of a call may take, on the host and the device together.
inline constexpr std::size_t default_budget = std::size_t{256} << 20;

/// A std::vector, a std::span or the like, a MappedFile, or what map() gives.
template <class T>
concept Input = detail::HostInput<T>;
/// A std::vector, a std::span or the like, or a Consumer.
template <class T>
concept Output = detail::HostOutput<T>;
/// A Range, or rising edges on the host, one more than there are bins.
template <class T>
concept BinEdges = std::is_same_v<T, Range> || detail::HostRange<T>;

// The options mean what they do for arrays. Without a device, the work runs on the best.

template <class T>
struct ScanOptions {
  bool exclusive = false;
  bool reverse = false;  ///< A Consumer then gets the last chunk first.
  std::optional<T> init{};
  std::optional<Device> device{};
  std::size_t budget = default_budget;
};

template <class T>
struct ReduceOptions {
  std::optional<T> init{};
  std::optional<Device> device{};
  std::size_t budget = default_budget;
};

struct SelectOptions {
  std::optional<Device> device{};
  std::size_t budget = default_budget;
};

struct HistogramOptions {
  bool accumulate = false;
  bool deterministic = false;
  std::optional<Device> device{};
  std::size_t budget = default_budget;
};

struct GroupOptions {
  bool deterministic = false;
  std::optional<Device> device{};
  std::size_t budget = default_budget;  ///< The groups take memory besides this.
};

template <class Key, class Result>
struct Groups {
  std::vector<Key> keys;
  std::vector<Result> results;
};

/// As upsweep::map(), of host inputs, scalars and tables. It runs on the device, and refers to vectors without copying
/// them. An Array or a view is not cut into chunks, so it is refused unless the host's inputs are one chunk of its
/// length.
template <class F, class... Argument>
auto map(F function, const Argument&... arguments) {
  static_assert((Input<Argument> || ...), "No argument has a length. Fix: pass at least one vector, span or file.");
  auto bound = detail::bound_to_tables(std::move(function), arguments...);
  using Result = typename detail::HostResult<decltype(bound), detail::StreamedElement<Argument>...>::type;
  return detail::HostView<Result>{
      {.node = detail::owning_function_node<Result, detail::StreamedElement<Argument>...>(std::move(bound)),
       .arguments = {detail::host_argument(arguments)...}}};
}

/// Returns input[0] op input[1] op ... A built-in operator accumulates in `Result`, if that is given.
template <class Result = void, Input In, Operator Combine>
[[nodiscard]] auto reduce(const In& input, const Combine& op,
                          const ReduceOptions<detail::StreamedTotal<Result, In, Combine>>& options = {}) {
  using T = detail::StreamedTotal<Result, In, Combine>;
  detail::Feed feed = detail::feed_for(detail::reduce_spec, input, options);
  const Scalar<std::conditional_t<std::is_void_v<Result>, T, Result>> total(*feed.call.device);
  feed.call.with(detail::Role::op, detail::operator_node<detail::StreamedElement<In>, T>(op));
  feed.call.into(detail::output_node<T>(total));
  detail::stream_total(feed);
  return total.get();
}

template <class Result = void, Input In>
[[nodiscard]] auto reduce(const In& input, const ReduceOptions<detail::StreamedTotal<Result, In, Op>>& options = {}) {
  return streamed::reduce<Result>(input, Op::add, options);
}

/// output[i] = input[0] op ... op input[i]. The output may be the input itself.
template <Input In, Output Out, Operator Combine>
void scan(const In& input, Out&& output, const Combine& op,
          const ScanOptions<detail::Accumulator<Combine, detail::DrainedElement<Out>>>& options = {}) {
  using T = detail::Accumulator<Combine, detail::DrainedElement<Out>>;
  detail::Feed feed = detail::feed_for(detail::scan_spec, input, options);
  feed.call.with(detail::Role::op, detail::operator_node<detail::StreamedElement<In>, T>(op));
  detail::stream_into<In>(feed, output);
}

template <Input In, Output Out>
void scan(const In& input, Out&& output, const ScanOptions<detail::DrainedElement<Out>>& options = {}) {
  streamed::scan(input, output, Op::add, options);
}

/// Writes in order the elements that a mask or a predicate keeps. Returns their true number, even if it passes the end
/// of the output.
template <Input In, class Keep, Output Out>
std::size_t select(const In& input, const Keep& keep, Out&& output, const SelectOptions& options = {}) {
  detail::Feed feed = detail::feed_for(detail::select_spec, input, options);
  if constexpr (Input<Keep>) {
    feed.operands.emplace_back(detail::Role::keep, detail::host_view(keep));
  } else {
    feed.operands.push_back({detail::Role::keep, {.node = detail::keep_node<detail::StreamedElement<In>>(keep)}});
  }
  return detail::stream_into<In>(feed, output);
}

// As for arrays. The output is on the host, and is not touched unless all goes well.

template <Input In, detail::HostRange Counts>
void bincount(const In& input, Counts&& counts, const HistogramOptions& options = {}) {
  detail::count_streamed(input, detail::Unweighted{}, detail::IntegerBins{}, counts, options);
}

template <Input In, Input Weights, detail::HostRange Sums>
void bincount(const In& input, const Weights& weights, Sums&& sums, const HistogramOptions& options = {}) {
  detail::count_streamed(input, weights, detail::IntegerBins{}, sums, options);
}

template <Input In, BinEdges Edges, detail::HostRange Counts>
void histogram(const In& samples, const Edges& edges, Counts&& counts, const HistogramOptions& options = {}) {
  detail::count_streamed(samples, detail::Unweighted{}, edges, counts, options);
}

template <Input In, BinEdges Edges, Input Weights, detail::HostRange Sums>
void histogram(const In& samples, const Edges& edges, const Weights& weights, Sums&& sums,
               const HistogramOptions& options = {}) {
  detail::count_streamed(samples, weights, edges, sums, options);
}

/// The distinct keys, sorted, and the combination of each one's values. A built-in operator accumulates in `Result`, if
/// that is given.
template <class Result = void, Input Keys, Input Values, Operator Combine>
[[nodiscard]] auto group_by(const Keys& keys, const Values& values, const Combine& op,
                            const GroupOptions& options = {}) {
  using Key = detail::StreamedElement<Keys>;
  using T = detail::StreamedTotal<Result, Values, Combine>;
  using Total = std::conditional_t<std::is_void_v<Result>, T, Result>;
  detail::Feed feed = detail::feed_for(detail::group_by_spec, keys, options);
  feed.operands.emplace_back(detail::Role::values, detail::host_view(values));
  feed.call.with(detail::Role::op, detail::operator_node<detail::StreamedElement<Values>, T>(op));
  const detail::Groups groups = detail::stream_groups(feed);
  const Array<Total> totals(groups.totals.device, groups.totals.size);
  detail::Call(detail::copy_spec).of(detail::Node::array(groups.totals)).run_into<T>(totals);
  return Groups<Key, Total>{Array<Key>(groups.keys).to_vector(), totals.to_vector()};
}

template <class Result = void, Input Keys, Input Values>
[[nodiscard]] auto group_by(const Keys& keys, const Values& values, const GroupOptions& options = {}) {
  return streamed::group_by<Result>(keys, values, Op::add, options);
}

}  // namespace upsweep::streamed
