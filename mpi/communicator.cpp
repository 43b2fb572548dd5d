#include "upsweep/mpi/communicator.hpp"

#include <fmt/format.h>

#include "ranks.hpp"
#include "runtime/runtime.hpp"
#include "upsweep/mpi/operation.hpp"

namespace upsweep::mpi {
namespace {

bool opens_as_gpu(const char* kind, int ordinal) {
  try {
    return runtime_of(Device(fmt::format("{}:{}", kind, ordinal))).beats_cpu();
  } catch (const std::exception&) {
    return false;
  }
}

/// Opening a GPU takes some of its memory. So each rank of a machine tries only the one with its own number, and they
/// pool what they find.
std::string local_device_name(const detail::Ranks& ranks) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.handle, MPI_COMM_TYPE_SHARED, ranks.rank, MPI_INFO_NULL, &machine);
  int rank = 0, size = 0;
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_size(machine, &size);
  std::string name = "cpu";
  for (const char* kind : {"cuda", "vulkan"}) {
    const int own = opens_as_gpu(kind, rank) ? rank : -1;
    std::vector<int> ordinals(size);
    MPI_Allgather(&own, 1, MPI_INT, ordinals.data(), 1, MPI_INT, machine);
    std::erase(ordinals, -1);
    if (ordinals.empty()) continue;
    name = fmt::format("{}:{}", kind, own >= 0 ? own : ordinals[rank % ordinals.size()]);
    break;
  }
  MPI_Comm_free(&machine);
  return name;
}

}  // namespace

Communicator::Communicator(MPI_Comm parent) : ranks_(new detail::Ranks(parent)) {
  auto& ranks = static_cast<detail::Ranks&>(*ranks_.get());
  const std::string name = local_device_name(ranks);
  together([&] { ranks.device.emplace(name); });
}

Communicator::Communicator(MPI_Comm parent, const Device& device) : ranks_(new detail::Ranks(parent)) {
  static_cast<detail::Ranks&>(*ranks_.get()).device = device;
}

const detail::Ranks& ranks_of(const Communicator& communicator) {
  return static_cast<const detail::Ranks&>(*communicator.ranks_.get());
}

int Communicator::rank() const { return ranks_of(*this).rank; }
int Communicator::size() const { return ranks_of(*this).size; }
const Device& Communicator::device() const { return ranks_of(*this).device.value(); }

void Communicator::together(detail::Callback<> work) const {
  detail::failing_together(*this, [&] {
    work();
    device().synchronize();
    ranks_of(*this).agree("the end of together()");
  });
}

}  // namespace upsweep::mpi
