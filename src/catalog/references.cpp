// The references of the operations that accumulate or move elements.
#include "catalog/references.hpp"

#include "catalog/widest.hpp"

namespace upsweep::catalog::references {
namespace {

/// `init`, or else a built-in operator's identity in the accumulator's own type.
template <class T>
std::optional<T> start_of(const Problem& problem) {
  if (problem.keywords.monoid || !problem.keywords.init.empty()) return first_of<T>(problem.keywords.init);
  const Type type = accumulator_of(problem);
  return first_of<T>({dynamic::Number{type, detail::identity_bits(problem.keywords.op.value_or(Op::add), type)}});
}

/// `flat(input, results, segments)` fills a vector of T with one result for each column of each segment.
template <class T, class In, class Flat>
HostArray reduced(const Problem& problem, Type type, const Flat& flat) {
  const Shape shape = reduced_shape(problem);
  std::vector<T> results(dynamic::element_count(shape));
  flat(input_of(problem).values<In>(), results, segments_of(problem));
  return HostArray::of(type, results, shape);
}

template <class T, class In, class Each>
Answer reduced_each(const Problem& problem, const Each& each) {
  return {reduced<T, In>(problem, type_of<T>, [&](const auto& input, auto& results, const auto& segments) {
    reference::reduce_each(input, results, segments, each);
  })};
}

}  // namespace

detail::Node composition() { return detail::operator_node<u64, u64>(compose); }

Answer scan(const Problem& problem) {
  return with_operator(problem, [&]<class T>(T, const auto& op) {
    std::vector<T> values = input_of(problem).values<T>();
    reference::scan(values, values, segments_of(problem), op,
                    {problem.keywords.exclusive, problem.keywords.reverse, start_of<T>(problem)});
    return HostArray::of(accumulator_of(problem), values, shape_of(problem));
  });
}

Answer reduce(const Problem& problem) {
  return with_operator(problem, [&]<class T>(T, const auto& op) {
    return reduced<T, T>(problem, accumulator_of(problem), [&](const auto& input, auto& results, const auto& segments) {
      reference::reduce(input, results, segments, op, {start_of<T>(problem)});
    });
  });
}

Answer count_nonzero(const Problem& problem) {
  return reduced_each<i64, double>(problem, [](const auto& x, i64& result) { reference::count_nonzero(x, result); });
}

Answer popcount(const Problem& problem) {
  return reduced_each<i64, u64>(problem, [](const auto& x, i64& result) { reference::popcount(x, result); });
}

Answer any(const Problem& problem) {
  return reduced_each<bool, double>(problem, [](const auto& x, bool& result) { reference::any(x, result); });
}

Answer all(const Problem& problem) {
  return reduced_each<bool, double>(problem, [](const auto& x, bool& result) { reference::all(x, result); });
}

Answer argmin(const Problem& problem) {
  return {reduced<i64, double>(problem, Type::i64, [](auto&&... given) { reference::argmin(given...); })};
}

Answer argmax(const Problem& problem) {
  return {reduced<i64, double>(problem, Type::i64, [](auto&&... given) { reference::argmax(given...); })};
}

Answer select(const Problem& problem) {
  std::vector<u64> positions = positions_below(input_of(problem).size());
  i64 count = 0;
  reference::select(positions, array_of(problem, Role::keep).values<double>(), positions, count);
  positions.resize(count);
  return {picked(input_of(problem), positions)};
}

Answer nonzero(const Problem& problem) {
  std::vector<i64> positions(input_of(problem).size());
  i64 count = 0;
  reference::nonzero(input_of(problem).values<double>(), positions, count);
  return {counted(Type::i64, positions, count)};
}

Answer partition(const Problem& problem) {
  std::vector<u64> positions(input_of(problem).size());
  i64 count = 0;
  reference::partition(positions_below(positions.size()), array_of(problem, Role::keep).values<double>(), positions,
                       count);
  return {picked(input_of(problem), positions), HostArray::of(Type::i64, std::vector{count}, Shape())};
}

Answer histogram(const Problem& problem) {
  const dynamic::Keywords& keywords = problem.keywords;
  const HostArray& x = input_of(problem);
  const auto &given_weights = problem.arrays[Role::weights], &given_edges = problem.arrays[Role::edges];
  std::vector<double> edges = given_edges ? given_edges->values<double>() : std::vector<double>();
  if (keywords.range) edges = reference::even_edges(*keywords.bins, *keywords.range);
  const std::size_t bins = edges.empty() ? *keywords.bins : edges.size() - 1;

  const Axis axis(shape_of(problem), keywords.axis.value_or(0));
  const Shape shape = reduced_shape(problem, bins);
  std::vector<double> sums =
      problem.out ? problem.out->values<double>() : std::vector<double>(dynamic::element_count(shape));
  const std::vector<double> samples = x.values<double>();
  const std::vector<double> weights = given_weights ? given_weights->values<double>() : std::vector(x.size(), 1.0);
  for (std::size_t line = 0; line < axis.outer() * axis.inner(); ++line) {
    const auto at = [&](std::size_t length, std::size_t i) {
      return (line / axis.inner() * length + i) * axis.inner() + line % axis.inner();
    };
    std::vector<double> own_samples, own_weights, own_sums(bins);
    for (std::size_t i = 0; i < axis.length(); ++i) {
      own_samples.push_back(samples[at(axis.length(), i)]);
      own_weights.push_back(weights[at(axis.length(), i)]);
    }
    if (edges.empty()) {
      reference::bincount(HostArray::of(Type::i64, own_samples).values<i64>(), own_weights, own_sums);
    } else {
      reference::histogram(own_samples, edges, own_weights, own_sums);
    }
    for (std::size_t bin = 0; bin < bins; ++bin) sums[at(bins, bin)] += own_sums[bin];
  }
  const Type natural = problem.out ? problem.out->type : given_weights ? summed(given_weights->type) : Type::i64;
  return {HostArray::of(keywords.dtype.value_or(natural), sums, shape)};
}

Answer scan_states(const Problem& problem) {
  const HostArray& transitions = array_of(problem, Role::transitions);
  const std::optional<HostArray>& outputs = problem.arrays[Role::outputs];
  const dynamic::Keywords& keywords = problem.keywords;
  const std::vector<u64> symbols = input_of(problem).values<u64>();
  std::vector<u64> states(symbols.size());
  reference::scan_states(symbols, transitions.shape[0], transitions.values<u64>(), states,
                         {keywords.exclusive || outputs, keywords.init.empty() ? 0 : keywords.init[0].bits});
  if (!outputs) return {HostArray::of(transitions.shape[0] <= 256 ? Type::u8 : Type::i32, states)};
  for (std::size_t i = 0; i < states.size(); ++i) states[i] = states[i] * transitions.shape[1] + symbols[i];
  return {picked(*outputs, states)};
}

Answer repeat(const Problem& problem) {
  const std::vector<i64> counts = array_of(problem, Role::counts).values<i64>();
  i64 count = 0;
  reference::reduce(counts, count);
  std::vector<u64> sources(count);
  reference::repeat(positions_below(counts.size()), counts, sources, count);
  return {picked(input_of(problem), sources)};
}

Answer scatter(const Problem& problem) {
  const HostArray& out = problem.out.value();
  if (problem.keywords.monoid) {
    std::vector<u64> slots = out.values<u64>();
    reference::scatter(input_of(problem).values<u64>(), array_of(problem, Role::indices).values<u64>(), slots, compose,
                       {.row = row_of(out)});
    return {HostArray::of(out.type, slots, out.shape)};
  }
  return with_widest(out.type, [&]<class T>(T) {
    std::vector<T> slots = out.values<T>();
    reference::scatter(input_of(problem).values<T>(), array_of(problem, Role::indices).values<u64>(), slots,
                       {problem.keywords.op, row_of(out)});
    return HostArray::of(out.type, slots, out.shape);
  });
}

Answer gather(const Problem& problem) {
  const HostArray &x = input_of(problem), &indices = array_of(problem, Role::indices);
  Shape shape = x.shape;
  shape[0] = indices.size();
  return with_widest(x.type, [&]<class T>(T) {
    std::vector<T> result(dynamic::element_count(shape));
    reference::gather(x.values<T>(), indices.values<u64>(), result,
                      {first_of<T>(problem.keywords.fill).value_or(0), row_of(x)});
    return HostArray::of(x.type, result, shape);
  });
}

Answer copy(const Problem& problem) {
  const HostArray& x = input_of(problem);
  return with_widest(x.type, [&]<class T>(T) {
    return HostArray::of(problem.keywords.dtype.value_or(x.type), x.values<T>(), x.shape);
  });
}

}  // namespace upsweep::catalog::references
