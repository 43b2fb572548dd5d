// How the streamed operations take host data through a device. Nothing here is for users.
#pragma once

#include <functional>
#include <string>

#include "upsweep/array/call.hpp"

namespace upsweep::detail {

/// Elements on the host, with their type as data.
struct HostMemory {
  /// All that follows the first `offset` bytes of a file.
  static HostMemory map(const std::string& path, const Layout& layout, std::size_t offset);
  /// Takes these elements out of the process's memory, if they are in a file. They can still be read.
  void drop_pages(std::size_t first, std::size_t count) const;

  const Layout* layout;
  const void* address;
  std::size_t size;
  std::optional<Shared> mapping{};  ///< Elements that are in a file have this.
};

/// An operand of a streamed call. It is a column on the host, a map of other such operands, or else just a node.
struct HostNode {
  std::optional<HostMemory> column{};
  Node node{};  ///< This is the function of the arguments, if there are any.
  std::vector<HostNode> arguments{};
};

/// A call whose long operands stay on the host.
struct Feed {
  Call call;  ///< This has a device, and the operands that are the same for all chunks.
  std::size_t budget;
  std::vector<std::pair<Role, HostNode>> operands;
  std::function<void(std::size_t done)> progress{};  ///< This is told how many elements are through.
};

/// Takes the results from position `first` on. They last until it returns.
using Consume = std::function<void(std::size_t first, const void* items, std::size_t count)>;

/// Where results go: to `consume` if there is one, and otherwise to the `size` elements at `address`.
struct Drain {
  const Layout* layout;
  void* address = nullptr;
  std::size_t size = 0;
  Consume consume{};
};

/// Hands `work` the call for each chunk in turn, or for an empty one if there is none, and waits. With a drain, that
/// call has outputs for it. Returns the number of results.
std::size_t pump(const Feed& feed, const std::optional<Drain>& drain, Callback<Call&, std::size_t /*first*/> work);

/// Distinct keys in order, and their totals.
struct Groups {
  Memory keys;
  Memory totals;
};

/// Runs a call of group_by or reduce_by_key on its device, into arrays of just the length of its results. It waits.
Groups groups_of(Call call, const Layout& totals);

/// Runs a scan or a selection, and returns the number of its results.
std::size_t stream_results(const Feed& feed, const Drain& drain);
/// Runs a reduction into the call's output, or adds the counts of a histogram to that.
void stream_total(const Feed& feed);
/// Runs group_by, whose totals have floats in place of 16-bit ones.
Groups stream_groups(const Feed& feed);

}  // namespace upsweep::detail
