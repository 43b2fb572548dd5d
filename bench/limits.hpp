// The limits on start-up time and scratch. Each is measured in a fresh process.
#pragma once

#include <string>
#include <vector>

#include "upsweep/upsweep.hpp"

namespace bench {

struct Limit {
  std::string name;
  double value;
  double most;
  std::string unit;
};

/// Measures the limits whose names contain `filter`.
std::vector<Limit> measure_limits(const upsweep::Device& device, const std::string& filter);

/// The fresh process's part: makes one first call of `operation`, and prints what it cost.
void probe(const std::string& device_name, const std::string& operation);

}  // namespace bench
