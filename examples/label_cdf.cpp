// The cumulative distribution of labels over four million bins, as one program: Upsweep's bincount and scan, fused
// with a kernel of our own. The counts live in scratch, and nothing waits between the steps.
#include <upsweep/kernels.hpp>
#include <upsweep/reference.hpp>

#include <cstdio>
#include <random>

using namespace upsweep;

int main() try {
  constexpr std::uint32_t bins = 4'000'000;
  const Device device = Device::best();
  const Target& target = device.target();

  const Buffer labels = Buffer::input("labels", layout_of<std::uint32_t>(), Size::parameter("n"), 16);
  const Buffer counts = Buffer::scratch("counts", layout_of<std::int64_t>(), bins);
  const Buffer cdf = Buffer::output("cdf", layout_of<double>(), bins);
  const Program normalise = kernel("normalise", target, {.groups = ceil_div(Size(bins), 256), .group_size = 256}, [&] {
    const Value bin = global_index();
    if_(bin < bins, [&] { cdf.store(bin, cast<double>(counts.load(bin)) / counts.load(bins - 1)); });
  });
  const Executable program(device,
                           fuse({bincount_program(target, labels, counts),
                                 scan_program(target, counts, counts, Monoid(Op::add, {Type::i64})), normalise}));

  std::mt19937 random(1);
  std::vector<std::uint32_t> values(10'000'000);
  for (std::uint32_t& value : values) value = static_cast<std::uint32_t>(random() % (1 + random() % bins));
  const Array<double> result(device, bins);
  program.run({{labels, Array(device, values)}, {cdf, result}});

  std::vector<double> expected(bins);
  reference::bincount(values, expected);
  reference::scan(expected, expected);
  for (double& share : expected) share /= static_cast<double>(values.size());
  const std::vector<double> shares = result.to_vector();
  std::printf("on %s, %.1f%% of the labels lie in the lower half of the bins; this %s the serial loop\n",
              device.name().c_str(), 100 * shares[bins / 2 - 1], shares == expected ? "matches" : "DIFFERS FROM");
  return shares == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
