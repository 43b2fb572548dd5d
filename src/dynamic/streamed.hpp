// A request whose long arrays stay on the host, and go through the device in chunks.
#pragma once

#include "dynamic/request.hpp"
#include "upsweep/array/chunks.hpp"

namespace upsweep::dynamic {

struct HostTensor {
  Type type() const { return memory.layout->types[0]; }

  detail::HostMemory memory;
  Shape shape;
};

/// The arrays that are cut into chunks.
inline constexpr std::array streamed_roles{Role::x, Role::keep, Role::weights, Role::values};

/// Whether it can be streamed, given a flat input and a built-in operator.
bool streams(const OpSpec& operation);
/// Whether its results come chunk by chunk, or else all at the end.
bool streams_results(const OpSpec& operation);

class StreamedRequest {
 public:
  /// `call` has a device, and no operand in a streamed role. Throws for any bad argument.
  StreamedRequest(const Call& call, const Results& out, const ByRole<HostTensor>& inputs, std::size_t budget,
                  std::function<void(std::size_t done)> progress);

  Type result_type() const { return of_nothing_[0].type(); }

  /// Runs an operation that streams its results, and returns how many there were.
  std::size_t run(const detail::Consume& consume) const;
  /// Runs any other operation.
  Results run() const;

 private:
  std::size_t room_;  ///< No more results than this are given.
  detail::Feed feed_;
  Results of_nothing_;  ///< These are the results for an empty input.
};

}  // namespace upsweep::dynamic
