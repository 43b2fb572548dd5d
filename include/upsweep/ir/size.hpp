#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace upsweep {

/// What a size parameter promises. Builders choose schedules by it, and a run that breaks it is refused.
struct SizeFacts {
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t multiple_of = 1;
};

/// A number that the host works out for each run from the program's parameters: a length, or a count of groups.
/// Arithmetic saturates, and a division by 0 gives 0.
/// Copies of a parameter are the same parameter; two with one name are not.
class Size {
 public:
  template <std::integral Integer>
  Size(Integer constant) : Size(from_constant(static_cast<std::uint64_t>(constant))) {}

  static Size parameter(std::string name, SizeFacts facts = {});

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend Size operator/(const Size& a, const Size& b);
  friend Size ceil_div(const Size& a, const Size& b);
  friend Size minimum(const Size& a, const Size& b);
  friend Size maximum(const Size& a, const Size& b);

  /// What holds for every value of the parameters.
  SizeFacts facts() const;
  bool is_constant() const;
  bool same_as(const Size& other) const { return node_ == other.node_; }
  /// For the library. Whether both are the same expression of the same parameters.
  bool is_written_like(const Size& other) const;
  std::string to_string() const;

  /// With each of `parameters` standing for the value at its position.
  std::uint64_t evaluate(std::span<const Size> parameters, std::span<const std::uint64_t> values) const;

 private:
  friend struct Program;
  friend class SizeTable;
  struct Node;
  explicit Size(Node node);
  static Size from_constant(std::uint64_t constant);
  /// Appends the parameters that this size depends on, unless `parameters` has them.
  void collect_parameters(std::vector<Size>& parameters) const;

  std::shared_ptr<const Node> node_;
};

}  // namespace upsweep
