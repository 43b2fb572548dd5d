// The transfers that the operations are made of. They only move bytes, through the host: all arithmetic is done by the
// operations of one device, in an order that MPI has no say in.
#pragma once

#include "array/memory.hpp"
#include "array/op_spec.hpp"
#include "ranks.hpp"
#include "upsweep/mpi/operation.hpp"

namespace upsweep::detail {

using Bytes = std::vector<std::byte>;
/// A number for each rank.
using Lengths = std::vector<std::size_t>;

/// One call of an operation on all ranks. Each transfer starts with a vote, and so must the call end.
class Collective {
 public:
  /// `call` spells out all that must be the same on every rank.
  Collective(const Ranks& ranks, Device on, std::string call)
      : rank(ranks.rank), size(ranks.size), device(std::move(on)), ranks_(ranks), call_(std::move(call)) {}

  /// Waits for the device first, so that a trap counts.
  void agree() const;

  /// Every rank's elements, in order of rank.
  Memory gather(const Memory& own, const Lengths& lengths) const;
  /// The same for a few numbers from each.
  Lengths gather(const Lengths& own) const;
  /// Overwrites the elements with those of rank 0.
  void broadcast(const Memory& memory) const;

  /// Sends each rank its piece. Returns those that came, in order of rank.
  Memory exchange(const std::vector<Memory>& pieces, const Lengths& incoming) const;
  /// The `incoming` of that.
  Lengths announce(const std::vector<Memory>& pieces) const;

  Memory allocate(const Layout& layout, std::size_t length) const { return Memory::allocate(device, layout, length); }

  const int rank;
  const int size;
  const Device device;

 private:
  Bytes gather(Bytes own, const Lengths& lengths, std::size_t element_bytes) const;

  const Ranks& ranks_;
  std::string call_;
};

/// 0, and the sum after each length.
Lengths starts_of(const Lengths& lengths);
/// Piece i is from starts[i] up to starts[i + 1].
std::vector<Memory> split(const Memory& memory, const Lengths& starts);

/// Waits, if there is a count on the device.
std::size_t length_of(const Node& input, const Device& device);
/// Checks this rank's call and allocates its outputs. The last step would do so too, but by then other ranks have
/// written theirs.
void prepare(const Ranks& ranks, Call& call);
Bytes download(const Memory& memory);

/// Gives what travels between ranks, so that 16-bit floats are rounded only once.
const Layout& total_layout(const Call& call);
/// Spells out the call's operator and initial value. A monoid goes by the hash of its traced code.
std::string spell_operator(const Call& call);

/// Throws if an option is `given` that has no meaning across ranks.
void refuse_option(bool given, std::string_view operation, std::string_view option);

}  // namespace upsweep::detail
