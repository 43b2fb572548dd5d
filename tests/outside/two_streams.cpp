// Makes one call on two streams in turn. The streams are made up, so only the stand-in driver can run this.
#include <array>

#include "upsweep/cuda.hpp"

int main() {
  const auto stream = [](std::uintptr_t handle) {
    return upsweep::cuda::adopt(reinterpret_cast<CUstream_st*>(handle));
  };
  const std::array devices{stream(0x100), stream(0x200)};
  for (const int turn : {0, 1, 0}) upsweep::copy(upsweep::counting<int>(9), upsweep::Array<int>(devices[turn], 9));
}
