// How the typed operations describe themselves to the library. Nothing here is for users.
//
// An operation walks its views and tells a Call what it meets. The first walk only gathers a key and the arguments.
// If no program is known under that key, a second walk builds one.
#pragma once

#include <optional>

#include "upsweep/array/array.hpp"
#include "upsweep/base/callback.hpp"
#include "upsweep/base/operator.hpp"
#include "upsweep/dsl/lambda.hpp"
#include "upsweep/ops/options.hpp"

namespace upsweep::detail {

/// A user's lambda, with its types as data.
struct Lambda {
  const void* function;
  void (*call)(const void* function, std::span<const Value> operands, std::span<Value> result);
  const Layout* operands;
  const Layout* result;
  HostCall on_host = nullptr;
  std::uint64_t origin = 0;  ///< This tells apart the lambdas that share one `call`.
};

template <class Result, class... Argument, class F>
Lambda lambda_of(const F& function) {
  return {&function, call_traced<F, Result, Argument...>, &layout_of<std::tuple<Argument...>>(), &layout_of<Result>(),
          host_call<F, Result, Argument...>()};
}

/// A host element, with its type as data.
struct Element {
  const Layout* layout;
  const void* bytes;
};

template <class T>
Element element_of(const T& value) {
  return {&layout_of<T>(), &value};
}

/// A stack machine. Each step pushes a source or a sink, after popping those that it is made of.
class Call {
 public:
  virtual void read(const Memory& memory) = 0;
  virtual void broadcast(const Memory& scalar, std::size_t size) = 0;
  virtual void constant(Element value, std::size_t size) = 0;
  virtual void positions(std::size_t size) = 0;
  virtual void zip(std::size_t count) = 0;
  virtual void map(const Lambda& lambda) = 0;
  virtual void take(const Memory& count) = 0;
  // These read their `source` out of order, so they walk it themselves.
  virtual void aside(Callback<> source) = 0;  ///< Leaves it as it is.
  virtual void gather(Callback<> source, Element fill) = 0;
  virtual void strided(Callback<> source, std::size_t step, std::size_t size) = 0;
  virtual void reversed(Callback<> source) = 0;
  virtual void shifted(Callback<> source, std::int64_t distance, Element fill) = 0;

  virtual void write(const Memory& memory) = 0;
  virtual void discard(std::size_t fields) = 0;
  virtual void unzip(std::size_t count) = 0;
  virtual void into(const Lambda& lambda) = 0;

  // The operation's other parts.
  virtual void combine(Op op, const Layout& accumulator) = 0;
  virtual void combine(const Lambda& lambda, Element identity, bool commutative) = 0;
  virtual void init(Element value) = 0;
  virtual void predicate(const Lambda& lambda) = 0;
  virtual void size(std::size_t value) = 0;
  virtual void width(std::size_t value) = 0;  ///< A size by which rows are aligned.
  virtual void update(const Memory& memory) = 0;

 protected:
  ~Call() = default;
};

using Walk = Callback<Call&>;

enum class Reduction : std::uint8_t { reduce, count_nonzero, popcount, any, all, argmin, argmax };
enum class Compaction : std::uint8_t { select, nonzero, partition };

/// What the host knows of a view.
struct Extent {
  std::size_t size;
  std::optional<Device> device;
  std::optional<Scalar<std::int64_t>> count;  ///< Ends it sooner.
};

/// The extent of views that are read side by side. Throws if they differ.
Extent common_extent(std::initializer_list<std::optional<Extent>> extents);

/// The device that was asked for, or else that of the data, or else the best.
Device choose_device(const std::optional<Device>& asked, const std::optional<Device>& input,
                     const std::optional<Device>& output = {});

struct Cuts;

// `size` is the input's. The walk pushes the input, a mask if there is one, the output, and a count if there is one.
void run_copy(const Device& device, std::size_t size, Walk walk);
void run_scan(const Device& device, const Extent& input, bool exclusive, bool reverse, const Cuts& cuts,
              ScanStrategy strategy, Walk walk);
void run_reduction(const Device& device, const Extent& input, Reduction which, const Cuts& cuts,
                   ReduceStrategy strategy, Walk walk);
void run_compaction(const Device& device, std::size_t size, Compaction which, ScanStrategy strategy, Walk walk);

}  // namespace upsweep::detail
