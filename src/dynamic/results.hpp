// The types of results, and the tensors that take them.
#pragma once

#include "dynamic/operations.hpp"

namespace upsweep::dynamic {

/// The type of a sum or product: as in NumPy, 64 bits for integers and bool.
Type sum_type(Type type);

/// The dtype, or else the types of `out`, or else `natural`. `first` is the position of the first among the results.
Types result_types(const Request& request, Types natural, std::size_t first = 0);
Types joined(Types first, const Types& second);

/// Throws if floats would go into slots that are not floats. `role` says what they are.
void require_no_truncation(const Types& given, Type slots, std::string_view role);

/// The request's `out`, or new tensors. An `out` for a flat result may have any shape of that size.
Results outputs(const Request& request, const Types& types, const Shape& shape, bool flat);
Tensor allocate(const Request& request, Type type, const Shape& shape);

/// The length of results that end at a count: the capacity, or else that of `out`, or else `most`.
std::size_t room_for(const Request& request, std::size_t most);
/// Flat outputs of that length, and then a count.
Results counted_outputs(const Request& request, const Types& types, std::size_t room);

/// Pushes a sink for each record of so many `fields`, and one for those that are left. Each deals its fields out to the
/// next of `tensors`.
void describe_outputs(detail::Call& call, std::span<const Tensor> tensors,
                      std::initializer_list<std::size_t> fields = {});

}  // namespace upsweep::dynamic
