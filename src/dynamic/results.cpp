#include "dynamic/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/refuse.hpp"

namespace upsweep::dynamic {

Type sum_type(Type type) { return is_float(type) ? type : integer_type(8, is_signed(type) || type == Type::boolean); }

Types result_types(const Request& request, Types natural, std::size_t first) {
  for (std::size_t i = 0; i < natural.size(); ++i) {
    Type& type = natural[i];
    if (request.keywords.narrow && upsweep::size_of(type) == 8) {
      type = is_float(type) ? Type::f32 : integer_type(4, is_signed(type));
    }
    if (first + i < request.out.size()) type = request.out[first + i].type();
    type = request.keywords.dtype.value_or(type);
  }
  return natural;
}

void require_no_truncation(const Types& given, Type slots, std::string_view role) {
  if (is_float(slots) || std::ranges::none_of(given, is_float)) return;
  throw Error(ErrorKind::type,
              fmt::format("{} of {} would be truncated in slots of {}", role, name_of(given), name_of(slots)),
              fmt::format("make the slots floats, or convert the {} to integers first.", role));
}

Types joined(Types first, const Types& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensor allocate(const Request& request, Type type, const Shape& shape) {
  return request.allocate ? Tensor{request.allocate(type, shape), shape}
                          : Tensor::allocate(request.device, type, shape);
}

Results outputs(const Request& request, const Types& types, const Shape& shape, bool flat) {
  Results results = request.out;
  if (results.empty()) {
    for (const Type type : types) results.push_back(allocate(request, type, shape));
  }
  if (results.size() != types.size()) {
    throw Error(ErrorKind::type,
                fmt::format("the result is {}, but out has {} array(s)", name_of(types), results.size()),
                "pass a tuple with an array for each field.");
  }
  for (const Tensor& tensor : results) {
    if (flat ? tensor.memory.size == size_of(shape) : tensor.shape == shape) continue;
    refuse(fmt::format("the result has the shape {}, but out has {}", to_string(shape), to_string(tensor.shape)),
           "pass an array of the result's shape, or none.");
  }
  return results;
}

std::size_t room_for(const Request& request, std::size_t most) {
  return request.keywords.capacity.value_or(request.out.empty() ? most : request.out[0].memory.size);
}

Results counted_outputs(const Request& request, const Types& types, std::size_t room) {
  Results results = outputs(request, types, {room}, true);
  results.push_back(allocate(request, request.keywords.narrow ? Type::i32 : Type::i64, {}));
  return results;
}

void describe_outputs(detail::Call& call, std::span<const Tensor> tensors, std::initializer_list<std::size_t> fields) {
  for (const std::size_t count : fields) describe_outputs(call, tensors.first(count)), tensors = tensors.subspan(count);
  for (const Tensor& tensor : tensors) call.write(tensor.memory);
  if (tensors.size() > 1) call.unzip(tensors.size());
}

}  // namespace upsweep::dynamic
