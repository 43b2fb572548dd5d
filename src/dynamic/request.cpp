#include "dynamic/request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include "base/refuse.hpp"

namespace upsweep::dynamic {

std::size_t size_of(std::span<const std::size_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), u64{1}, saturating_product);
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

const Layout& layout_for(const Types& types) {
  if (types.size() == 1) return visit_type(types[0], []<class T>(T) -> const Layout& { return layout_of<T>(); });
  static auto& known = *new std::map<Types, Layout>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto found = known.find(types);
  return found != known.end() ? found->second : known.emplace(types, Layout::of(types)).first->second;
}

Tensor Tensor::allocate(const Device& device, Type type, const Shape& shape, std::size_t offset) {
  const std::size_t size = size_of(shape);
  return {detail::Memory::allocate(device, layout_for({type}), offset + size).slice(offset, size), shape};
}

Operand Operand::of(const Tensor& tensor) {
  return {{tensor.type()}, tensor.shape, [memory = tensor.memory](detail::Call& call) { call.read(memory); }};
}

Constant::Constant(const std::vector<Number>& numbers, const Types& types, std::string_view role)
    : layout_(&layout_for(types)), bytes_(layout_->size) {
  if (numbers.size() != 1 && numbers.size() != types.size()) {
    throw Error(ErrorKind::type,
                fmt::format("{} has {} field(s), for elements of {}", role, numbers.size(), name_of(types)),
                "pass one number for each field.");
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    const auto [type, given] = numbers[i % numbers.size()];
    const u64 bits = cast_bits(types[i], type, given);
    const auto as_real = [](Type from, u64 value) {
      return visit_type(from, [&]<class T>(T) { return static_cast<long double>(detail::from_bits<T>(value)); });
    };
    if (!is_float(types[i]) && as_real(types[i], bits) != as_real(type, given)) {
      refuse(fmt::format("{} is {}, which {} cannot hold", role, scalar_to_string(type, given), name_of(types[i])),
             "pass a number of that type, or choose another dtype.");
    }
    std::memcpy(&bytes_[layout_->offsets[i]], &bits, upsweep::size_of(types[i]));
  }
}

std::size_t choice_named(std::string_view name, std::span<const std::string_view> choices, std::string_view what) {
  const auto found = std::ranges::find(choices, name);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  refuse(fmt::format("there is no {} called '{}'", what, name),
         fmt::format("use one of {}.", fmt::join(choices, ", ")));
}

Op op_named(std::string_view name) { return static_cast<Op>(choice_named(name, op_names, "operator")); }

Type type_named(std::string_view name) {
  constexpr std::array<std::string_view, 13> long_names{"bool",     "int8",    "int16",  "int32",  "int64",
                                                        "uint8",    "uint16",  "uint32", "uint64", "float16",
                                                        "bfloat16", "float32", "float64"};
  for (std::size_t i = 0; i < long_names.size(); ++i) {
    if (name == name_of(static_cast<Type>(i))) return static_cast<Type>(i);
  }
  return static_cast<Type>(choice_named(name, long_names, "type"));
}

Bounds bounds_named(std::string_view name) {
  constexpr std::array<std::string_view, 2> names{"drop", "raise"};
  return static_cast<Bounds>(choice_named(name, names, "way to treat bounds"));
}

Side side_named(std::string_view name) {
  constexpr std::array<std::string_view, 2> names{"left", "right"};
  return static_cast<Side>(choice_named(name, names, "side"));
}

}  // namespace upsweep::dynamic
