#include "ops/binning.hpp"

#include <algorithm>

#include "ops/derived_sources.hpp"
#include "ops/tuning.hpp"

namespace upsweep {
namespace {

Locate one_by_one(const std::function<Value(Value)>& locate) {
  return [locate](std::vector<Value> samples) {
    std::ranges::transform(samples, samples.begin(), locate);
    return samples;
  };
}

/// A binary search for each sample's last edge that is not above it. They step together, so their loads overlap.
Locate search(const Source& edges, Value bins) {
  const Value lowest = edges.at(0)[0], highest = edges.at(bins)[0];
  return [=](const std::vector<Value>& samples) {
    std::vector<Variable> found;
    for (std::size_t k = 0; k < samples.size(); ++k) found.emplace_back(Value::from_bits(bins.type(), 0));
    Variable span(bins);
    const auto halve = [&] {
      const Value half = span / 2;
      for (std::size_t k = 0; k < samples.size(); ++k) {
        found[k] += where(edges.at(found[k] + half)[0] <= samples[k].as(lowest.type()), half, 0U);
      }
      span -= half;
    };
    while_([&] { return span > 1; }, halve);
    std::vector<Value> result;
    for (const Value sample : samples) {
      const Value x = sample.as(lowest.type());
      result.push_back(where(x >= lowest && x <= highest, found[result.size()].get(), bins));
    }
    return result;
  };
}

}  // namespace

Binning integer_bins(const Target& target, Type sample, const Size& bins) {
  if (is_float(sample)) {
    throw Error(ErrorKind::type, fmt::format("bincount takes integers or bool, not {}", name_of(sample)),
                "use histogram, or convert them to integers first.");
  }
  // Either way, a negative sample lands past the last bin.
  const Type wide = size_of(sample) <= 4 ? tuning::count_type(target, bins) : Type::u64;
  return {.prepare = [wide] { return one_by_one([wide](Value x) { return x.as(wide); }); },
          .most = is_signed(sample) ? ~u64{0} : detail::identity_bits(Op::min, sample)};
}

Binning even_bins(const Supplier& range, const Size& bins) {
  const auto prepare = [=] {
    const Record ends = range().as({Type::f64, Type::f64});
    const Value width = ends[1] - ends[0];
    trap_if(global_index() == 0 && !(width >= 0 && width - width == 0), "a histogram's range has a width of {}", width);
    const Value slack = where(width == 0, 0.5, 0.0), low = ends[0] - slack, high = ends[1] + slack;
    const Value count = cast<double>(Value(bins)), step = (high - low) / count, scale = count / (high - low);
    // The estimate may be one off, so it is checked against the edges, which round as numpy.linspace's do.
    return one_by_one([=](Value sample) {
      const Value x = cast<double>(sample);
      const Value estimate = minimum(floor((x - low) * scale), count - 1);
      const Value too_high = x < estimate * step + low;
      const Value too_low = x >= (estimate + 1) * step + low && estimate != count - 1;
      return where(x >= low && x <= high, cast<u64>(estimate - too_high + too_low), bins);
    });
  };
  return {.prepare = prepare};
}

Binning bins_between(const Target& target, Type sample, const Source& edges, const Size& bins) {
  // Comparing in f32 gives what f64 would, if both sides fit.
  const auto fits_f32 = [](Type type) { return type == Type::f32 || size_of(type) <= 2; };
  const Type type = fits_f32(sample) && fits_f32(scalar_type(edges, "a histogram's edges")) ? Type::f32 : Type::f64;
  const Source wide = edges.as({type});
  const u32 cached = tuning::cached_edges(target, edges.capacity(), type);
  const auto prepare = [=] {
    const Value count = Value(bins).as(tuning::count_type(target, edges.capacity()));
    if (cached == 0) return search(wide, count);
    const Buffer shared = Buffer::shared("edges", Layout::of({type}), cached);
    for_(lane_index(), count + 1, [&](Value i) { shared.store(i, wide.at(i)); }, {.step = group_size()});
    barrier();
    return search(shared, count);
  };
  return {.prepare = prepare, .shared_bytes = cached * size_of(type)};
}

Program check_edges_program(const Target& target, const Source& edges) {
  const auto check = [&](Value i) {
    const Value before = edges.at(maximum(i, u64{1}) - 1)[0];
    trap_if(!(before <= edges.at(i)[0]), "edge {} of a histogram is NaN, or below the one before", i);
    return Record(i);
  };
  return copy_program(target, Source::generate(edges.capacity(), check), Sink::discard());
}

}  // namespace upsweep
