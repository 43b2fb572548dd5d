// The references of the operations that order or match keys.
#include "catalog/widest.hpp"

namespace upsweep::catalog::references {
namespace {

reference::SortOptions order_of(const Problem& problem) { return {problem.keywords.descending, problem.keywords.bits}; }

std::vector<double> reals_of(const std::vector<dynamic::Number>& numbers) {
  std::vector<double> reals;
  for (const dynamic::Number& each : numbers) reals.push_back(first_of<double>({each}).value());
  return reals;
}

/// Gives both inputs one after the other, in the type of the first.
HostArray concatenated(const Problem& problem, Role first, Role second) {
  HostArray both = array_of(problem, first);
  std::ranges::copy(array_of(problem, second).bytes, std::back_inserter(both.bytes));
  both.shape = {both.size()};
  return both;
}

/// `combine` is that of the reference, on keys of any type.
template <class Combine>
Answer combined_sets(const Problem& problem, const Combine& combine) {
  const HostArray &a = input_of(problem), &b = array_of(problem, Role::other);
  return with_widest(a.type, [&]<class T>(T) {
    std::vector<T> kept(a.size() + b.size());
    i64 count = 0;
    combine(a.values<T>(), b.values<T>(), kept, count, reference::MergeOptions{problem.keywords.descending});
    return counted(a.type, kept, count);
  });
}

/// Calls `visit` on the keys of both inputs, which are all integers or all read as doubles.
template <class Visit>
Answer with_both_keys(const Problem& problem, const Visit& visit) {
  const HostArray &x = input_of(problem), &other = array_of(problem, Role::other);
  if (x.type == other.type && !is_float(x.type)) return visit(x.values<i64>(), other.values<i64>());
  return visit(x.values<double>(), other.values<double>());
}

}  // namespace

Answer sort(const Problem& problem) {
  const HostArray& keys = input_of(problem);
  std::vector<u64> sources = positions_below(keys.size());
  Answer answer = with_widest(keys.type, [&]<class T>(T) {
    std::vector<T> sorted = keys.values<T>();
    reference::sort_into(sorted, sources, sorted, sources, segments_of(problem), order_of(problem));
    return picked(keys, sources, shape_of(problem));
  });
  if (const auto& values = problem.arrays[Role::values]) answer.push_back(picked(*values, sources, answer[0].shape));
  return answer;
}

Answer argsort(const Problem& problem) {
  const HostArray& keys = input_of(problem);
  return with_widest(keys.type, [&]<class T>(T) {
    std::vector<i64> positions(keys.size());
    reference::argsort(keys.values<T>(), positions, segments_of(problem), order_of(problem));
    return HostArray::of(Type::i64, positions, shape_of(problem));
  });
}

Answer top_k(const Problem& problem) {
  const dynamic::Keywords& keywords = problem.keywords;
  const HostArray& x = input_of(problem);
  const std::size_t k = keywords.k.value();
  const Shape shape = reduced_shape(problem, k);
  std::vector<i64> positions(dynamic::element_count(shape));
  Answer answer = with_widest(x.type, [&]<class T>(T) {
    std::vector<T> best(positions.size());
    reference::top_k(x.values<T>(), k, best, positions, segments_of(problem), !keywords.smallest);
    return HostArray::of(x.type, best, shape);
  });
  answer.push_back(HostArray::of(Type::i64, positions, shape));
  return answer;
}

Answer kth(const Problem& problem) {
  const HostArray& x = input_of(problem);
  const Shape shape = reduced_shape(problem);
  std::vector<i64> positions(dynamic::element_count(shape));
  const auto &places = problem.arrays[Role::queries], &weights = problem.arrays[Role::weights];
  const std::vector<double> k =
      places ? places->values<double>() : std::vector(positions.size(), reals_of(problem.keywords.at)[0]);
  Answer answer = with_widest(x.type, [&]<class T>(T) {
    std::vector<T> found(positions.size());
    reference::kth(x.values<T>(), k, found, positions, segments_of(problem), problem.keywords.descending,
                   weights ? std::optional(weights->values<double>()) : std::nullopt);
    return HostArray::of(x.type, found, shape);
  });
  answer.push_back(HostArray::of(Type::i64, positions, shape));
  return answer;
}

Answer quantile(const Problem& problem) {
  const HostArray& x = input_of(problem);
  const std::vector<double> q = reals_of(problem.keywords.at);
  Shape shape = reduced_shape(problem);
  if (q.size() != 1) shape.insert(shape.begin(), q.size());
  std::vector<double> found(dynamic::element_count(shape));
  reference::quantile(x.values<double>(), q, found, segments_of(problem));
  return {HostArray::of(is_float(x.type) ? x.type : Type::f64, found, shape)};
}

Answer find(const Problem& problem) {
  return {
      HostArray::of(Type::i64, std::vector{reference::find(array_of(problem, Role::keep).values<double>())}, Shape())};
}

Answer run_lengths(const Problem& problem) {
  const HostArray& x = input_of(problem);
  std::vector<i64> lengths(x.size());
  i64 count = 0;
  Answer answer = with_widest(x.type, [&]<class T>(T) {
    std::vector<T> values(x.size());
    reference::run_lengths(x.values<T>(), values, lengths, count);
    return counted(x.type, values, count);
  });
  answer.push_back(counted(Type::i64, lengths, count));
  return answer;
}

Answer reduce_by_key(const Problem& problem) {
  const Answer runs = run_lengths(problem);
  // Each run's start stands for its key, of whatever type.
  std::vector<i64> starts;
  for (const i64 length : runs[1].values<i64>()) starts.insert(starts.end(), length, std::ssize(starts));
  const Answer totals = with_operator(problem, [&]<class T>(T, const auto& op) {
    std::vector<T> results(runs[0].size());
    i64 count = 0;
    reference::reduce_by_key(starts, array_of(problem, Role::values).values<T>(), std::vector<i64>(), results, count,
                             op);
    return counted(accumulator_of(problem), results, count);
  });
  return {runs[0], totals[0]};
}

Answer group_by(const Problem& problem) {
  Problem sorted = problem;
  const Answer pairs = sort(problem);
  sorted.arrays[Role::x] = pairs[0];
  sorted.arrays[Role::values] = pairs[1];
  return reduce_by_key(sorted);
}

Answer unique(const Problem& problem) {
  Problem sorted = problem, places = problem;
  sorted.arrays[Role::x] = sort(problem)[0];
  const Answer runs = run_lengths(sorted);
  Answer answer{runs[0]};
  places.arrays[Role::other] = runs[0];
  if (problem.keywords.return_inverse) answer.push_back(join(places)[1]);
  if (problem.keywords.return_counts) answer.push_back(runs[1]);
  return answer;
}

Answer join(const Problem& problem) {
  return with_both_keys(problem, [&](const auto& left, const auto& right) {
    std::vector<i64> on_left, on_right;
    i64 count = 0;
    reference::join(left, right, on_left, on_right, count, {problem.keywords.how});
    on_left.resize(count);
    on_right.resize(count);
    reference::join(left, right, on_left, on_right, count, {problem.keywords.how});
    return Answer{HostArray::of(Type::i64, on_left), HostArray::of(Type::i64, on_right)};
  });
}

Answer isin(const Problem& problem) {
  return with_both_keys(problem, [&](const auto& x, const auto& among) {
    std::vector<u8> found(x.size());
    reference::isin(x, among, found);
    return Answer{HostArray::of(Type::boolean, found, input_of(problem).shape)};
  });
}

Answer merge(const Problem& problem) {
  Problem both = problem;
  both.arrays[Role::x] = concatenated(problem, Role::x, Role::other);
  if (problem.arrays[Role::values]) both.arrays[Role::values] = concatenated(problem, Role::values, Role::other_values);
  return sort(both);
}

Answer set_union(const Problem& problem) {
  return combined_sets(problem, [](auto&&... given) { reference::set_union(given...); });
}

Answer set_intersection(const Problem& problem) {
  return combined_sets(problem, [](auto&&... given) { reference::set_intersection(given...); });
}

Answer set_difference(const Problem& problem) {
  return combined_sets(problem, [](auto&&... given) { reference::set_difference(given...); });
}

Answer set_symmetric_difference(const Problem& problem) {
  return combined_sets(problem, [](auto&&... given) { reference::set_symmetric_difference(given...); });
}

Answer searchsorted(const Problem& problem) {
  const HostArray& queries = array_of(problem, Role::queries);
  std::vector<i64> positions(queries.size());
  reference::searchsorted(input_of(problem).values<double>(), queries.values<double>(), positions,
                          {problem.keywords.side});
  return {HostArray::of(Type::i64, positions, queries.shape)};
}

}  // namespace upsweep::catalog::references
