// Sees a struct, tuple, pair or std::array as the flat list of its scalars, with no macro or registration.
// It makes no tuples of references, which would cost users' files much of their compile time.
#pragma once

#include <array>
#include <tuple>
#include <utility>

#include "upsweep/base/math.hpp"

namespace upsweep::detail {

/// Whether a T is one field. Traced values add themselves.
template <class T>
constexpr bool is_leaf = ScalarType<T>;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return member_count<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

/// Calls `visit` with all the direct members of `object`.
template <class T, class Visit>
auto with_members(T& object, const Visit& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (TupleLike<Plain>) {
    return [&]<std::size_t... i>(std::index_sequence<i...>) {
      return visit(std::get<i>(object)...);
    }(std::make_index_sequence<std::tuple_size_v<Plain>>{});
  } else if constexpr (!std::is_aggregate_v<Plain>) {
    static_assert(std::is_aggregate_v<Plain>,
                  "An element is a number, or a plain struct, tuple or std::array of them. "
                  "Fix: remove pointers, constructors and private members.");
    static int stand_in = 0;  // Spares the user pages of further errors.
    return visit(stand_in);
  } else {
    constexpr std::size_t count = member_count<Plain>();
    static_assert(count >= 1 && count <= 12, "A struct has 1 to 12 members. Fix: nest structs, or use std::array.");
#define UPSWEEP_MEMBERS(n, ...)   \
  if constexpr (count == (n)) {   \
    auto& [__VA_ARGS__] = object; \
    return visit(__VA_ARGS__);    \
  }
    UPSWEEP_MEMBERS(1, a)
    UPSWEEP_MEMBERS(2, a, b)
    UPSWEEP_MEMBERS(3, a, b, c)
    UPSWEEP_MEMBERS(4, a, b, c, d)
    UPSWEEP_MEMBERS(5, a, b, c, d, e)
    UPSWEEP_MEMBERS(6, a, b, c, d, e, f)
    UPSWEEP_MEMBERS(7, a, b, c, d, e, f, g)
    UPSWEEP_MEMBERS(8, a, b, c, d, e, f, g, h)
    UPSWEEP_MEMBERS(9, a, b, c, d, e, f, g, h, i)
    UPSWEEP_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
    UPSWEEP_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
    UPSWEEP_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef UPSWEEP_MEMBERS
  }
}

template <class... T>
struct List {
  static constexpr std::size_t size = sizeof...(T);

  template <class... More>
  List<T..., More...> operator+(List<More...>) const;
};

struct ListTypes {
  template <class... Member>
  List<Member...> operator()(Member&... /*members*/) const {
    return {};
  }
};

template <class T>
using MembersOf = decltype(with_members(std::declval<T&>(), ListTypes{}));

template <class T, bool = is_leaf<std::remove_const_t<T>>>
struct Flattened {
  using type = List<T>;
};
template <class T>
struct Flattened<T, false> {
  template <class... Member>
  static auto join(List<Member...>) -> decltype((List<>{} + ... + typename Flattened<Member>::type{}));
  using type = decltype(join(MembersOf<T>{}));
};

/// The types of the leaves of a T, in the order of declaration.
template <class T>
using FieldsOf = typename Flattened<T>::type;

template <class T>
constexpr std::size_t field_count = FieldsOf<T>::size;

/// Appends the address of every leaf of `object`.
template <class T>
void locate_fields(const T& object, const void**& next) {
  if constexpr (is_leaf<T>) {
    *next++ = &object;
  } else {
    with_members(object, [&](const auto&... member) { (detail::locate_fields(member, next), ...); });
  }
}

/// Hands out the leaves of an object, in turn.
template <std::size_t count>
class FieldCursor {
 public:
  template <class T>
  explicit FieldCursor(const T& object) {
    const void** next = addresses_.data();
    detail::locate_fields(object, next);
  }

  template <class Field>
  Field& next() {
    return const_cast<Field&>(*static_cast<const Field*>(addresses_[taken_++]));
  }

 private:
  std::array<const void*, count> addresses_{};
  std::size_t taken_ = 0;
};

/// Calls `visit` on each leaf of `object`.
template <class Visit, class T>
void for_each_field(const Visit& visit, T& object) {
  if constexpr (is_leaf<std::remove_const_t<T>>) {
    visit(object);
  } else {
    with_members(object, [&](auto&... member) { (detail::for_each_field(visit, member), ...); });
  }
}

/// Calls `visit` on the first leaves of both, then on the second, and so on. They may be nested in different ways.
template <class Visit, class A, class B>
void for_each_field(const Visit& visit, A& a, B& b) {
  static_assert(field_count<A> == field_count<B>,
                "These elements have different numbers of fields. Fix: convert one with map() or into().");
  if constexpr (is_leaf<std::remove_const_t<A>> && is_leaf<std::remove_const_t<B>>) {
    visit(a, b);
  } else if constexpr (field_count<A> == field_count<B>) {
    [&]<class... X, class... Y>(List<X...>, List<Y...>) {
      FieldCursor<sizeof...(X)> left(a), right(b);
      (visit(left.template next<X>(), right.template next<Y>()), ...);
    }(FieldsOf<A>{}, FieldsOf<B>{});
  }
}

/// Casts field by field.
template <class To, class From>
To convert(const From& from) {
  To to{};
  for_each_field([]<class Field>(Field& target, const auto& source) { target = cast<Field>(source); }, to, from);
  return to;
}

template <template <class> class Leaf, class T>
struct Rebind;

template <template <class> class Leaf, class... Member>
List<typename Rebind<Leaf, Member>::type...> rebind_members(List<Member...>);

template <class... Member>
std::tuple<Member...> as_tuple(List<Member...>);

template <template <class> class Leaf, class T>
using ReboundMembers = decltype(rebind_members<Leaf>(MembersOf<T>{}));

/// T with each scalar S replaced by Leaf<S>. A struct template whose parameters give the types of all its members
/// keeps their names. Any other struct cannot hold the new types, so it becomes a tuple.
template <template <class> class Leaf, class T>
struct Rebind {
  using type = decltype(as_tuple(ReboundMembers<Leaf, T>{}));
};
template <template <class> class Leaf, ScalarType T>
struct Rebind<Leaf, T> {
  using type = Leaf<T>;
};
template <template <class> class Leaf, template <class...> class Struct, class... Member>
struct Rebind<Leaf, Struct<Member...>> {
  using Named = Struct<typename Rebind<Leaf, Member>::type...>;
  using Wanted = ReboundMembers<Leaf, Struct<Member...>>;
  using type = std::conditional_t<std::is_same_v<MembersOf<Named>, Wanted>, Named, decltype(as_tuple(Wanted{}))>;
};
template <template <class> class Leaf, class Member, std::size_t count>
struct Rebind<Leaf, std::array<Member, count>> {
  using type = std::array<typename Rebind<Leaf, Member>::type, count>;
};

template <class T>
using WidenedScalar = std::conditional_t<HalfType<T>, float, T>;

template <class Fields>
constexpr bool has_halves = false;
template <class... Field>
constexpr bool has_halves<List<Field...>> = (HalfType<Field> || ...);

/// The type in which elements of type T accumulate: 16-bit floats widen to float.
template <class T>
using Widened = std::conditional_t<has_halves<FieldsOf<T>>, typename Rebind<WidenedScalar, T>::type, T>;

}  // namespace upsweep::detail
