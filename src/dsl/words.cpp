#include "dsl/words.hpp"

#include <algorithm>
#include <optional>

#include "base/scalars.hpp"

namespace upsweep {
namespace {

Type unsigned_type(Type type) { return integer_type(size_of(type)); }

Value raw_bits(Value value) {
  return value.type() == Type::boolean ? value.as(Type::u8) : value.bits_as(unsigned_type(value.type()));
}

/// Gathers the bytes that `pieces`, which lie at `offsets`, have in common with a `type` at `offset`.
Value assemble(Type type, u32 offset, std::span<const Value> pieces, std::span<const u32> offsets) {
  std::optional<Value> bits;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Value piece = pieces[i];
    if (offsets[i] >= offset + size_of(type) || offsets[i] + size_of(piece.type()) <= offset) continue;
    if (piece.type() == type) return piece;
    Value part = raw_bits(piece);
    if (offsets[i] < offset) part = part >> 8 * (offset - offsets[i]);
    part = part.as(unsigned_type(type));
    if (offsets[i] > offset) part = part << 8 * (offsets[i] - offset);
    bits = (bits ? *bits | part : part).as(unsigned_type(type));
  }
  if (!bits) return Value::from_bits(type, 0);
  return type == Type::boolean ? bits->as(type) : bits->bits_as(type);
}

}  // namespace

Type word_type(const Layout& layout) {
  const Type widest = std::ranges::max(layout.types, {}, size_of);
  const bool uniform = std::ranges::count(layout.types, widest) == std::ssize(layout.types);
  return uniform && widest != Type::boolean ? widest : unsigned_type(widest);
}

std::vector<Value> to_words(const Record& record, const Layout& layout, Type word) {
  const Record fields = record.as(layout.types);
  std::vector<Value> words;
  for (u32 offset = 0; offset < layout.size; offset += size_of(word)) {
    words.push_back(assemble(word, offset, fields, layout.offsets));
  }
  return words;
}

Record from_words(std::span<const Value> words, const Layout& layout) {
  std::vector<u32> offsets;
  for (u32 i = 0; i < words.size(); ++i) offsets.push_back(i * size_of(words[0].type()));
  Record record;
  for (const Type type : layout.types) record.push_back(assemble(type, layout.offsets[record.size()], words, offsets));
  return record;
}

Buffer declare_buffer(std::string name, const Layout& layout, const Size& size, ir::Access access, ir::Storage storage,
                      u32 alignment) {
  if (layout.types.empty()) {
    throw Error(ErrorKind::type, "the elements of '" + name + "' have no fields", "give its layout at least one.");
  }
  const Type word = word_type(layout);
  const u32 usable = std::clamp(std::bit_floor(alignment), size_of(word), 16U);
  return Buffer(std::make_shared<const ir::BufferInfo>(
      ir::BufferInfo{std::move(name), layout, word, size, access, storage, usable}));
}

}  // namespace upsweep
