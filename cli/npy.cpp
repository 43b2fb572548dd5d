#include "npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/refuse.hpp"
#include "text.hpp"

namespace upsweep::cli {
namespace {

using catalog::HostArray;
using catalog::Shape;

[[noreturn]] void refuse_as_damaged(const std::string& what) { refuse(what, "save it again with numpy.save."); }

std::string code_of(Type type) {
  return fmt::format("{}{}",
                     type == Type::boolean ? 'b'
                     : is_float(type)      ? 'f'
                     : is_signed(type)     ? 'i'
                                           : 'u',
                     size_of(type));
}

struct Header {
  std::optional<Type> type;
  bool big_endian = false;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

/// Reads the Python dictionary that describes an array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        parse_type();
      } else if (key == "shape") {
        parse_shape();
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True") || (expect("False"), false);
      } else {
        refuse_as_damaged(fmt::format("its header has the unknown key {}", quoted(key)));
      }
      take(",");
    }
    if (!header_.type || !header_.shape || !header_.fortran_order)
      refuse_as_damaged("its header lacks the type, order or shape");
    return header_;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void damaged() const { refuse_as_damaged(fmt::format("its header is damaged at {}", quoted(rest_))); }

  void expect(std::string_view token) {
    if (!take(token)) damaged();
  }

  std::string_view string() {
    const std::size_t end = rest_.find(take("\"") ? '"' : (expect("'"), '\''));
    if (end == std::string_view::npos) damaged();
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  void parse_type() {
    if (take("[")) refuse("it holds records", "save one field of them, such as array['name'].");
    const std::string_view given = string();
    header_.big_endian = given.starts_with('>');
    for (u8 i = 0; i <= static_cast<u8>(Type::f64); ++i) {
      const auto type = static_cast<Type>(i);
      if (type != Type::bf16 && given.substr(given.find_first_of("<>|=") == 0 ? 1 : 0) == code_of(type))
        header_.type = type;
    }
    if (!header_.type) {
      refuse(fmt::format("its type is {}", quoted(given)), "save bool, integers, or floats of up to 64 bits.");
    }
  }

  void parse_shape() {
    Shape& shape = header_.shape.emplace();
    expect("(");
    while (!take(")")) {
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), shape.emplace_back());
      if (error != std::errc()) damaged();
      rest_ = {end, rest_.end()};
      take("L"), take(",");  // Python 2 marked long integers.
    }
  }

  std::string_view rest_;
  Header header_;
};

/// The file has the first axis running fastest.
void transpose_from(std::string_view data, HostArray& array) {
  const Shape& shape = array.shape;
  const std::size_t width = size_of(array.type);
  Shape index(shape.size()), steps(shape.size(), width);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) steps[axis] = steps[axis - 1] * shape[axis - 1];
  for (std::size_t to = 0, from = 0; to < array.bytes.size(); to += width) {
    std::memcpy(&array.bytes[to], &data[from], width);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += steps[axis];
      if (++index[axis] < shape[axis]) break;
      from -= std::exchange(index[axis], 0) * steps[axis];
    }
  }
}

}  // namespace

NpyContents open_npy(std::string_view file) {
  const auto take = [&](std::size_t bytes) {
    if (bytes > file.size()) refuse("it is cut off inside its header", "copy or save the file again.");
    return std::exchange(file, file.substr(bytes)).substr(0, bytes);
  };
  if (take(npy_magic.size()) != npy_magic) refuse_as_damaged("it does not start as a .npy file does");
  const int version = static_cast<u8>(take(2)[0]);
  if (version < 1 || version > 3)
    refuse_as_damaged(fmt::format("it is version {} of the .npy format, not 1 to 3", version));
  u32 header_bytes = 0;
  const std::string_view length = take(version == 1 ? 2 : 4);
  std::memcpy(&header_bytes, length.data(), length.size());
  const Header header = HeaderParser(take(header_bytes)).parse();

  const std::size_t width = size_of(*header.type),
                    claimed = saturating_product(dynamic::element_count(*header.shape), width);
  if (claimed != file.size()) {
    refuse(fmt::format("its header claims {} of the shape {}, which is {} bytes, but {} follow", name_of(*header.type),
                       dynamic::shape_text(*header.shape), claimed, file.size()),
           claimed > file.size() ? "the file is truncated; copy or save it again." : "save one array in each file.");
  }
  return {*header.type, *header.shape, file, header.big_endian, *header.fortran_order};
}

HostArray parse_npy(std::string_view file) {
  const auto [type, shape, data, big_endian, fortran_order] = open_npy(file);
  HostArray array(type, shape);
  if (fortran_order) {
    transpose_from(data, array);
  } else {
    std::ranges::copy(std::as_bytes(std::span(data)), array.bytes.begin());
  }
  for (std::size_t i = 0; big_endian && i < data.size(); i += size_of(type))
    std::ranges::reverse(std::span(array.bytes).subspan(i, size_of(type)));
  return array;
}

std::string npy_header(Type type, const Shape& shape) {
  if (type == Type::bf16) refuse("the .npy format has no bf16", "pass --dtype f32, or write a .raw file.");
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 size_of(type) == 1 ? '|' : '<', code_of(type), dynamic::shape_text(shape));
  // The data starts at a multiple of 64 bytes.
  const std::size_t length_bytes = text.size() < 65'000 ? 2 : 4, before = npy_magic.size() + 2 + length_bytes;
  text.resize(round_up<std::size_t>(before + text.size() + 1, 64) - before, ' ');
  text.back() = '\n';
  std::string start = fmt::format("{}{:c}{:c}", npy_magic, length_bytes / 2, 0);
  for (std::size_t i = 0; i < length_bytes; ++i) start.push_back(static_cast<char>(text.size() >> 8 * i));
  return start + text;
}

}  // namespace upsweep::cli
