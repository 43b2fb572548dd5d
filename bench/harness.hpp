// What every benchmark case shares: timing beside a peer, and reporting.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "upsweep/upsweep.hpp"

namespace bench {

using Work = std::function<void()>;

/// One way to do a case's work without Upsweep. The fastest of a case's peers counts.
struct Peer {
  std::string name;
  Work work;
  std::function<bool()> correct;  ///< Judges what the work has just written.
};

struct Measurement {
  double ms;
  std::string peer;
  double peer_ms;
  bool correct;
  double bytes = 0;  ///< The least that the work must move, if that is what bounds it.
};

struct Case {
  std::string name;
  double must;  ///< The least acceptable value of the peer's time over ours.
  std::function<Measurement()> run;
};

struct Suite {
  std::vector<Case> cases;
  std::function<double()> copy_bytes_per_ms;
  std::vector<Case> sweep{};  ///< Over lengths and widths. These run on request.
};

Suite cuda_suite(const upsweep::Device& device);
Suite vulkan_suite(const upsweep::Device& device);
Suite cpu_suite(const upsweep::Device& device);

constexpr int repeats = 21;
double median(std::vector<double> times);

/// Returns the milliseconds that the work takes.
using Timer = std::function<double(const Work&)>;
double host_ms(const Work& work);
double median_ms(const Timer& timer, const Work& work);

/// Times our work and the peers' in turns, so that a change in the machine's state hits all alike. `spoil` fills the
/// output with junk before each side's result is checked. From five turns on, they stop once `patience_ms` is up.
Measurement compare(const Timer& timer, const Peer& ours, const std::vector<Peer>& peers, const Work& spoil,
                    double bytes, double patience_ms = HUGE_VAL);

/// The same ones on every call.
std::vector<std::uint32_t> random_words(std::size_t count);

/// The default input of the tokenizer.
std::string standard_headers();

/// Offsets that cover `size` elements, in segments whose lengths are uniform from 0 to twice `mean`.
std::vector<int> uniform_offsets(std::size_t size, std::size_t mean);
/// The same with Pareto lengths: at least 2, with exponent 1.1, and at most 10^8.
std::vector<int> power_law_offsets(std::size_t size);

}  // namespace bench
