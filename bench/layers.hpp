// Whole layers in f32, each as its formula and as a serial loop.
#pragma once

#include "harness.hpp"

namespace bench {

/// A layer whose inputs and output are on a device.
struct Placed {
  Work work;
  Work spoil;
  std::function<std::vector<float>()> results;
};

struct Layer {
  std::function<Placed(const upsweep::Device&)> ours;
  std::function<void(float* out)> serial_loop;
  std::size_t results;
};

struct NamedLayer {
  std::string name;
  Layer (*make)(std::size_t batch);  ///< A batch of 1 suits a CPU, and one of 8 a GPU.
};
std::vector<NamedLayer> layers();

/// Whether no result differs by more than a small share of the largest.
bool are_close(const std::vector<float>& actual, const std::vector<float>& expected);

}  // namespace bench
