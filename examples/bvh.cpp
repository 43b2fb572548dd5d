// Builds a bounding volume hierarchy over points, and counts those in some boxes with it. Every inner node finds its
// children from the sorted Morton codes alone, and the boxes are then fitted from the leaves up: Karras, "Maximizing
// Parallelism in the Construction of BVHs, Octrees, and k-d Trees", 2012.
#include <upsweep/upsweep.hpp>

#include <algorithm>
#include <cstdio>
#include <random>

using namespace upsweep;

namespace {

template <class F>
struct Point {
  F x, y, z;
};

template <class P>
struct Box {
  P low, high;
};

template <class I>
struct Children {
  I left, right;
};

using Bounds3 = Box<Point<float>>;
constexpr int none = -1;

/// Of n points, the nodes below n - 1 are inner ones, and the others are leaves. The root is node 0.
struct Hierarchy {
  Array<Children<int>> children;
  Array<int> parents;
  Array<Bounds3> boxes;
};

const auto joined = [](auto a, auto b) {
  return Box{Point{minimum(a.low.x, b.low.x), minimum(a.low.y, b.low.y), minimum(a.low.z, b.low.z)},
             Point{maximum(a.high.x, b.high.x), maximum(a.high.y, b.high.y), maximum(a.high.z, b.high.z)}};
};

const auto meet = [](auto a, auto b) {
  return a.low.x <= b.high.x && b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y &&
         a.low.z <= b.high.z && b.low.z <= a.high.z;
};

/// Interleaves ten bits of each coordinate of a point in the unit cube.
const auto morton_code = [](auto point) {
  const auto spread = [](auto coordinate) {
    const auto cell = clip(cast<unsigned>(coordinate * 1024), 0U, 1023U);
    auto bits = cell & 1U;
    for (int bit = 1; bit < 10; ++bit) bits |= (cell >> bit & 1U) << 3 * bit;
    return bits;
  };
  return spread(point.x) << 2 | spread(point.y) << 1 | spread(point.z);
};

/// Inner node i covers a range of the codes that has i at one end. It splits that where their first bit differs.
const auto link_node = [](auto i, auto codes, auto children, auto parents) {
  const auto leaves = cast<int>(codes.size());
  // Equal codes are told apart by their positions.
  const auto common_bits = [&](auto j) {
    const auto differing = cast<std::uint64_t>(codes[i] ^ codes[j]) << 32 | cast<unsigned>(i ^ j);
    return where(j >= 0 && j < leaves, leading_zeros(differing), -1);
  };
  const auto direction = sign(common_bits(i + 1) - common_bits(i - 1));
  // This gives how far from i the codes share more than so many bits with its own.
  const auto reach = [&](auto bits) {
    const auto shares = [&](auto distance) { return common_bits(i + distance * direction) > bits; };
    const auto beyond = loop(shares, [](auto distance) { return 2 * distance; }, 1);
    const auto halve = [&](auto state) {
      const auto [distance, step] = state;
      return std::pair{distance + where(shares(distance + step), step, 0), step / 2};
    };
    return loop([](auto state) { return state.second > 0; }, halve, std::pair{0, beyond / 2}).first;
  };
  const auto end = i + reach(common_bits(i - direction)) * direction;
  const auto split = i + reach(common_bits(end)) * direction + minimum(direction, 0);
  const auto left = split + where(split == minimum(i, end), leaves - 1, 0);
  const auto right = split + 1 + where(split + 1 == maximum(i, end), leaves - 1, 0);
  children[i] = Children{left, right};
  parents[left] = i;
  parents[right] = i;
};

/// Each leaf climbs. The first to reach a node stops there, and the second, who knows both boxes, goes on.
const auto fit_boxes = [](auto leaf, auto point, auto children, auto parents, auto boxes, auto arrivals) {
  boxes[leaf] = Box{point, point};
  const auto is_second = [&](auto node) { return atomic(arrivals, node, 1) == 1; };  // Above the root it gives 0.
  const auto fit = [&](auto node) {
    boxes[node] = joined(boxes[children[node].left], boxes[children[node].right]);
    return parents[node];
  };
  loop(is_second, fit, parents[leaf]);
};

Hierarchy build(const Array<Point<float>>& points) {
  const Device& device = points.device();
  const std::size_t inner = points.size() - 1, nodes = inner + points.size();
  const auto sorted = sort(map(morton_code, points), points);
  const Hierarchy tree{{device, inner}, copy(constant(none, nodes), {device}), {device, nodes}};
  for_each(link_node, counting<int>(inner), table(sorted.keys), writable(tree.children), writable(tree.parents));
  for_each(fit_boxes, counting<int>(points.size(), cast<int>(inner)), sorted.values, table(tree.children),
           table(tree.parents), writable(tree.boxes), writable(copy(constant(0, inner), {device})));
  return tree;
}

/// Walks the tree with no stack: after a subtree comes the sibling of the nearest left child at or above it.
const auto count_inside = [](auto query, auto children, auto parents, auto boxes) {
  const auto after = [&](auto node) {
    const auto is_right = [&](auto child) { return child > 0 && children[parents[child]].right == child; };
    const auto left = loop(is_right, [&](auto child) { return parents[child]; }, node);
    return where(left == 0, none, children[parents[left]].right);
  };
  const auto visit = [&](auto state) {
    const auto node = state.first;
    const auto is_hit = meet(query, boxes[node]), is_leaf = node >= children.size();
    const auto next = cond(is_hit && !is_leaf, [&] { return children[node].left; }, [&] { return after(node); });
    return std::pair{next, state.second + (is_hit && is_leaf)};
  };
  using Int = decltype(cast<int>(query.low.x));
  return loop([](auto state) { return state.first != none; }, visit, std::pair<Int, Int>{0, 0}).second;
};

}  // namespace

int main(int argc, char** argv) try {
  const Device device = argc > 1 ? Device(argv[1]) : Device::best();
  std::mt19937 random(1);
  const auto anywhere = [&] {
    std::uniform_real_distribution<float> unit;
    return Point{unit(random), unit(random), unit(random)};
  };
  std::vector<Point<float>> points(20'000);
  std::ranges::generate(points, anywhere);
  std::fill_n(points.begin(), 50, points.back());
  std::vector<Bounds3> queries(300);
  for (Bounds3& query : queries) {
    const Point a = anywhere(), b = anywhere();
    query = joined(Box{a, a}, Box{b, b});
  }

  const Hierarchy tree = build(Array(device, points));
  const std::vector<int> counts =
      copy(map(count_inside, Array(device, queries), table(tree.children), table(tree.parents), table(tree.boxes)))
          .to_vector();

  std::vector<int> expected;
  for (const Bounds3& query : queries)
    expected.push_back(
        cast<int>(std::ranges::count_if(points, [&](Point<float> p) { return meet(query, Box{p, p}); })));
  std::printf("%zu boxes over %zu points on %s: %s brute force\n", queries.size(), points.size(), device.name().c_str(),
              counts == expected ? "the same counts as" : "OTHER counts than");
  return counts == expected ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
