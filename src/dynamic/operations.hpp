// Every operation by its name.
#pragma once

#include "dynamic/request.hpp"

namespace upsweep::dynamic {

/// A tensor for each field of the result, and then the count if the operation has one. That stays on the device.
using Results = std::vector<Tensor>;

enum class Count : u8 {
  none,
  ends_results,    ///< Those past it are unspecified.
  divides_results  ///< Those before it were kept.
};

/// How the results of an input's chunks make that of the whole.
enum class Streaming : u8 {
  none,
  scan,       ///< Each starts from the total so far.
  selection,  ///< One after another.
  positions,  ///< The same, each moved by the start of its chunk.
  reduce,     ///< As for scan.
  sum,        ///< For bool, that is whether any holds.
  product,    ///< For bool, whether all do.
  bins,       ///< Each is added to those so far.
};

struct Operation {
  /// Throws if the request names a strategy that the operation does not have.
  Results operator()(const Request& request) const;
  /// The position of the strategy that the keywords force.
  std::size_t strategy_of(const Keywords& keywords) const;
  bool ends_at_count() const { return count == Count::ends_results; }

  std::string_view name;
  std::vector<std::string_view> strategies;  ///< In the order of their enumeration, so "automatic" is first.
  Results (*run)(const Request& request, std::size_t strategy);
  std::optional<Role> needs{};  ///< The array that goes with the input, unless a predicate stands for it.
  Count count = Count::none;
  Streaming streaming = Streaming::none;
  bool updates = false;  ///< Whether it must be given an `out`, in which its indices name slots.
};

std::span<const Operation> operations();
const Operation& operation_named(std::string_view name);

}  // namespace upsweep::dynamic
