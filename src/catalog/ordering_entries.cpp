// The fixtures of the operations that order or match keys.
#include "catalog/fixtures.hpp"

namespace upsweep::catalog::fixtures {
namespace {

/// Floats with many ties, both zeros, both infinities, and NaNs of both signs.
Make awkward(Type type, const Keywords& keywords = {}) {
  return [=](std::size_t size, Random& random) {
    const Numbers special{0.0, -0.0, infinity, -infinity, not_a_number, -not_a_number};
    Numbers values(size);
    for (double& value : values) {
      value =
          random() % 4 == 0 ? special[random() % special.size()] : (static_cast<double>(random() % 2001) - 1000) / 7;
    }
    return on(HostArray::of(type, values), keywords);
  };
}

/// Repeats elements into runs whose lengths follow a power law.
Make in_runs(const Make& make) {
  return [=](std::size_t size, Random& random) {
    Problem problem = make(size, random);
    HostArray& x = *problem.arrays[Role::x];
    for (std::size_t first = 0, end = 0; first < size; first = end) {
      end = std::min(first + size / (random() % size + 1), size);
      for (std::size_t i = first + 1; i < end; ++i) x.set(i, x.bits(first));
    }
    return problem;
  };
}

Entry sort_entry() {
  Numbers rising(4099), shuffled(4099);
  for (std::size_t i = 0; i < rising.size(); ++i) {
    rising[i] = static_cast<double>(i);
    shuffled[i] = static_cast<double>(7919 * i % 4099);
  }
  const std::vector<std::string_view> forced{"chained", "reduce_then_scan"};
  return {"sort",
          references::sort,
          {{on(words({3, 1, most, 1, 5})), {1, 1, 3, 5, most}}, {on(words({})), {}}, {on(words(shuffled)), rising}},
          {{"u32", flat(Type::u32), any_type, true, forced},
           {"f32 pairs, descending",
            beside(awkward(Type::f32, {.descending = true}), Role::values, Type::u16, 0, 65535), any_type},
           {"the top bits of i64", flat(Type::i64, {.bits = BitRange{53, 64}}), fixed, false, forced},
           {"by offsets", by_offsets(flat(Type::i16)), any_type, false, forced}}};
}

Entry argsort_entry() {
  const Numbers special{not_a_number, 0.0, infinity, -not_a_number, -0.0, -infinity, 1};
  return {"argsort",
          references::argsort,
          {{on(HostArray::of(Type::f32, special)), {5, 1, 4, 6, 2, 0, 3}}},
          {{"f32", awkward(Type::f32), any_type},
           {"along a middle axis",
            along_axis(awkward(Type::f16, {.descending = true}), 2),
            any_type,
            false,
            {"chained", "reduce_then_scan"}}}};
}

Entry top_k_entry() {
  const auto best = [](const Make& make, std::size_t one_in, std::size_t most_k = ~std::size_t{0}) -> Make {
    return [=](std::size_t size, Random& random) {
      Problem problem = make(size, random);
      problem.keywords.k = std::min({size / one_in + 1, most_k, size});
      return problem;
    };
  };
  return {"top_k",
          references::top_k,
          {{on(HostArray::of(Type::f32, Numbers{3, 9, 4, 9}), {.k = 3}), {9, 9, 4, 1, 3, 2}}},
          {{"f32", best(awkward(Type::f32), 7), any_type},
           {"the least along the last axis", best(along_axis(flat(Type::i8, {.smallest = true}), 1), 16), any_type},
           {"a few by offsets", best(by_offsets(awkward(Type::f32)), 9, 5), any_type}}};
}

Entry kth_entry() {
  const auto at = [](const Make& make, std::size_t one_in) -> Make {
    return [=](std::size_t size, Random& random) {
      Problem problem = make(std::max<std::size_t>(size, 1), random);
      problem.keywords.at = {Number::of(u64{size / one_in})};
      return problem;
    };
  };
  const Problem known = on(HostArray::of(Type::f32, Numbers{3, 9, 4, 9}), {.at = {Number::of(3)}});
  return {
      "kth",
      references::kth,
      {{known, {9, 3}}, {with(known, Role::weights, words({2, 1, 2, 0})), {4, 2}}},
      {{"f32", at(awkward(Type::f32), 3), any_type},
       {"the greatest by weights and offsets",
        at(beside(by_offsets(flat(Type::i16, {.descending = true})), Role::weights, Type::f32, 0, 3), 9), any_type}}};
}

Entry quantile_entry() {
  const Keywords quartiles{.at = {Number::of(0.25), Number::of(1.0)}};
  return {"quantile",
          references::quantile,
          {{on(words({8, 2, 4}), quartiles), {3, 8}}},
          {{"f32 along the last axis", along_axis(flat(Type::f32, quartiles), 1), fixed},
           {"i16 by offsets", by_offsets(flat(Type::i16, {.at = {Number::of(0.5)}})), fixed}}};
}

Entry find_entry() {
  const auto late = [](std::size_t size, Random& random) {
    Numbers mask(size);
    for (int i = 0; i < 2 && size > 0; ++i) mask[random() % size] = 1;
    return with(flat(Type::u32)(size, random), Role::keep, HostArray::of(Type::u8, mask));
  };
  return {"find",
          references::find,
          {{with(on(words({7, 8, 9})), Role::keep, words({0, 5, 1})), {1}},
           {with(on(words({7})), Role::keep, words({0})), {-1}}},
          {{"u32", late, any_type, true}}};
}

/// Gives each key a map as its value, and composes those.
Make with_maps(const Make& keys) {
  return [=](std::size_t size, Random& random) {
    Problem problem = keys(size, random);
    problem.keywords.monoid = references::composition();
    return with(problem, Role::values, noise(Type::u64, {size}, random));
  };
}

Entry reduce_by_key_entry() {
  return {"reduce_by_key",
          references::reduce_by_key,
          {{with(on(words({7, 7, 8, 7})), Role::values, words({1, 2, 3, 4})), {7, 8, 7, 3, 3, 4}}},
          {{"u32", beside(in_runs(flat(Type::u32)), Role::values, Type::u32, 0, 1 << 30), any_type, true},
           {"not commutative", with_maps(in_runs(awkward(Type::f32))), fixed, false, {"one_group"}}}};
}

Entry searchsorted_entry() {
  const auto among = [](const Make& keys, const Make& queries) -> Make {
    return [=](std::size_t size, Random& random) {
      Problem problem = keys(size, random);
      problem.arrays[Role::x] = references::sort(problem)[0];
      return with(problem, Role::queries, *queries(size / 2 + 1, random).arrays[Role::x]);
    };
  };
  return {
      "searchsorted",
      references::searchsorted,
      {{with(on(words({10, 20, 20, 30})), Role::queries, words({20, 25, 5, 99})), {1, 3, 0, 4}},
       {with(on(words({})), Role::queries, words({7})), {0}}},
      {{"u32", among(flat(Type::u32), flat(Type::u32)), fixed},
       {"f64 in f32, from the right", among(awkward(Type::f32, {.side = Side::right}), awkward(Type::f64)), fixed}}};
}

/// Keys are drawn from so many of those that `make` gives.
Make among_few(const Make& make, std::size_t groups) {
  return [=](std::size_t size, Random& random) {
    Problem problem = make(size, random);
    HostArray& x = *problem.arrays[Role::x];
    for (std::size_t i = groups; i < size; ++i) x.set(i, x.bits(random() % groups));
    return problem;
  };
}

/// Deals the keys out to the input and the other, and sorts both if they are to be merged.
Make dealt(const Make& make, bool sorts) {
  return [=](std::size_t size, Random& random) {
    Problem problem = make(size, random);
    const HostArray all = *problem.arrays[Role::x];
    std::array<std::vector<u64>, 2> hands;
    const u64 one_in = random() % 4 + 2;
    for (std::size_t i = 0; i < size; ++i) hands[random() % one_in == 0 ? 1 : 0].push_back(all.bits(i));
    for (const Role role : {Role::other, Role::x}) {
      const std::vector<u64>& hand = hands[role == Role::x ? 0 : 1];
      HostArray keys(all.type, {hand.size()});
      for (std::size_t i = 0; i < hand.size(); ++i) keys.set(i, hand[i]);
      problem.arrays[role] = sorts ? references::sort(on(keys, problem.keywords))[0] : keys;
    }
    return problem;
  };
}

Problem on_both(const Numbers& x, const Numbers& other, Keywords keywords = {}) {
  return with(on(words(x), std::move(keywords)), Role::other, words(other));
}

Entry merge_entry() {
  const Make with_values = [](std::size_t size, Random& random) {
    const Problem keys = dealt(awkward(Type::f32, {.descending = true}), true)(size, random);
    return with(with(keys, Role::values, noise(Type::u16, keys.arrays[Role::x]->shape, random)), Role::other_values,
                noise(Type::u16, keys.arrays[Role::other]->shape, random));
  };
  return {"merge",
          references::merge,
          {{on_both({1, 4, 4}, {0, 4, most}), {0, 1, 4, 4, 4, most}}},
          {{"u32", dealt(flat(Type::u32), true), fixed, true}, {"f32 pairs, descending", with_values, fixed}}};
}

/// The operations share all their code, so each takes other keys.
Entry set_entry(std::string_view name, Answer (*reference)(const Problem&), const Numbers& result, const Make& keys) {
  return {name,
          reference,
          {{on_both({1, 2, 2, 2, 5}, {2, 2, 3}), result}},
          {{"with repeats", dealt(in_runs(keys), true), fixed}}};
}

Entry group_by_entry() {
  const auto summed = [](const Make& keys) { return beside(keys, Role::values, Type::u32, 0, 1 << 30); };
  return {"group_by",
          references::group_by,
          {{with(on(words({most, 0, most, 7})), Role::values, words({1, 2, 3, 4})), {0, 7, most, 2, 4, 4}}},
          {{"few groups", summed(among_few(flat(Type::u32), 21)), any_type},
           {"many groups", summed(flat(Type::u32)), any_type},
           {"not commutative", with_maps(among_few(awkward(Type::f32), 9)), fixed, false, {"automatic", "sort"}}}};
}

Entry unique_entry() {
  const std::vector<std::string_view> forced{"one_group", "chained", "reduce_then_scan"};
  const Keywords with_all{.return_inverse = true, .return_counts = true};
  return {"unique",
          references::unique,
          {{on(HostArray::of(Type::f32, Numbers{3, 1, 3, 2})), {1, 2, 3}}},
          {{"f32", awkward(Type::f32), any_type},
           {"with the inverse and counts", among_few(flat(Type::u32, with_all), 30), any_type, false, forced}}};
}

Entry join_entry() {
  // A few keys are common on both sides, and the pairs are still about as many as the keys.
  const Make skewed = [](std::size_t size, Random& random) {
    Problem problem = on(between(Type::u32, {size}, 0, static_cast<i64>(size), random), {.how = JoinKind::left});
    for (std::size_t i = 0; i * i < 4 * size && i < size; ++i) problem.arrays[Role::x]->set(random() % size, i % 3);
    return problem;
  };
  return {"join",
          references::join,
          {{on_both({7, 8, 9}, {9, 7, 9}, {.how = JoinKind::left}), {0, 1, 2, 2, 1, -1, 0, 2}}},
          {{"left, skewed", dealt(skewed, false), fixed}}};
}

}  // namespace

std::vector<Entry> ordering_entries() {
  return {sort_entry(),
          argsort_entry(),
          top_k_entry(),
          kth_entry(),
          quantile_entry(),
          find_entry(),
          reduce_by_key_entry(),
          {"run_lengths",
           references::run_lengths,
           {{on(words({7, 7, 8, 7})), {7, 8, 7, 2, 1, 1}}},
           {{"u32", in_runs(flat(Type::u32)), any_type}}},
          searchsorted_entry(),
          merge_entry(),
          set_entry("set_union", references::set_union, {1, 2, 2, 2, 3, 5}, flat(Type::u32)),
          set_entry("set_intersection", references::set_intersection, {2, 2}, awkward(Type::f32)),
          set_entry("set_difference", references::set_difference, {1, 2, 5}, flat(Type::u8, {.descending = true})),
          set_entry("set_symmetric_difference", references::set_symmetric_difference, {1, 2, 3, 5}, flat(Type::i64)),
          group_by_entry(),
          unique_entry(),
          join_entry(),
          {"isin",
           references::isin,
           {{on_both({7, 8, 9}, {9, 7, 9}), {1, 0, 1}}},
           {{"f32", dealt(awkward(Type::f32), false), fixed}}}};
}

}  // namespace upsweep::catalog::fixtures
