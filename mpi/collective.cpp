#include "collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "array/call_graph.hpp"
#include "base/refuse.hpp"

namespace upsweep::detail {

void Collective::agree() const {
  device.synchronize();
  ranks_.agree(call_);
}

/// In each round a rank doubles what it has of the ranks after it (Bruck and others, 1997).
Bytes Collective::gather(Bytes own, const Lengths& lengths, std::size_t element_bytes) const {
  Lengths starts{0};
  for (int i = 0; i < size; ++i) starts.push_back(starts.back() + lengths[ranks_.after(i)] * element_bytes);
  Bytes all = std::move(own);
  all.resize(starts.back());
  agree();
  for (int have = 1; have < size; have *= 2) {
    const int more = std::min(have, size - have);
    ranks_.shift(have, std::span(all).first(starts[more]),
                 std::span(all).subspan(starts[have], starts[have + more] - starts[have]));
  }
  std::ranges::rotate(all, all.begin() + static_cast<std::ptrdiff_t>(starts[size - rank]));
  return all;
}

Memory Collective::gather(const Memory& own, const Lengths& lengths) const {
  Memory all = allocate(*own.layout, starts_of(lengths).back());
  all.upload(gather(download(own), lengths, own.layout->size).data(), all.size);
  return all;
}

Lengths Collective::gather(const Lengths& own) const {
  const std::span bytes = std::as_bytes(std::span(own));
  const Bytes all = gather({bytes.begin(), bytes.end()}, Lengths(size, 1), bytes.size());
  Lengths numbers(size * own.size());
  std::memcpy(numbers.data(), all.data(), all.size());
  return numbers;
}

void Collective::broadcast(const Memory& memory) const {
  Bytes bytes = download(memory);
  agree();
  for (int have = 1; have < size; have *= 2) {
    if (rank < have && rank + have < size) ranks_.shift(-have, bytes, {});
    if (rank >= have && rank < 2 * have) ranks_.shift(-have, {}, bytes);
  }
  memory.upload(bytes.data(), memory.size);
}

Memory Collective::exchange(const std::vector<Memory>& pieces, const Lengths& incoming) const {
  const Lengths starts = starts_of(incoming);
  Memory all = allocate(*pieces[rank].layout, starts.back());
  const std::vector<Memory> places = split(all, starts);
  copy_memory(pieces[rank], places[rank]);
  std::vector<Bytes> sent(size), received(size);
  for (int distance = 1; distance < size; ++distance) {
    sent[distance] = download(pieces[ranks_.after(-distance)]);
    received[distance].resize(incoming[ranks_.after(distance)] * all.layout->size);
  }
  agree();
  for (int distance = 1; distance < size; ++distance) ranks_.shift(distance, sent[distance], received[distance]);
  for (int distance = 1; distance < size; ++distance) {
    const Memory& place = places[ranks_.after(distance)];
    place.upload(received[distance].data(), place.size);
  }
  return all;
}

Lengths Collective::announce(const std::vector<Memory>& pieces) const {
  Lengths incoming(size, pieces[rank].size);
  agree();
  for (int distance = 1; distance < size; ++distance) {
    ranks_.shift(distance, std::as_bytes(std::span(&pieces[ranks_.after(-distance)].size, 1)),
                 std::as_writable_bytes(std::span(&incoming[ranks_.after(distance)], 1)));
  }
  return incoming;
}

Lengths starts_of(const Lengths& lengths) {
  Lengths starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return starts;
}

std::vector<Memory> split(const Memory& memory, const Lengths& starts) {
  std::vector<Memory> pieces;
  for (std::size_t i = 0; i + 1 < starts.size(); ++i)
    pieces.push_back(memory.slice(starts[i], starts[i + 1] - starts[i]));
  return pieces;
}

std::size_t length_of(const Node& input, const Device& device) {
  if (input->count == nullptr) return input->size;
  return minimum(cast<std::size_t>(maximum(Scalar<i64>(Array<i64>(input.count(device))).get(), 0)), input->size);
}

void prepare(const Ranks& ranks, Call& call) {
  const Inference inference = infer(call, ranks.device);
  fit_outputs(call, inference);
  check_arrays(call, inference);
}

Bytes download(const Memory& memory) {
  Bytes bytes(memory.size * memory.layout->size);
  memory.download(bytes.data(), memory.size);
  return bytes;
}

void refuse_option(bool given, std::string_view operation, std::string_view option) {
  if (!given) return;
  refuse(fmt::format("mpi::{} does not take `{}`", operation, option),
         fmt::format("leave it out, or call upsweep::{} on this rank's part alone.", operation));
}

const Layout& total_layout(const Call& call) { return widened(*call[Role::op]->layout); }

std::string spell_operator(const Call& call) {
  constexpr std::array names{"add", "mul", "min", "max", "bit_and", "bit_or", "bit_xor", "logaddexp"};
  const Node &op = call[Role::op], &init = call[Role::init];
  std::string text = fmt::format("of {} by ", name_of(total_layout(call).types));
  if (op->kind == Kind::built_in) {
    for (std::size_t i = 0; i < op->numbers.size(); ++i)
      text += fmt::format("{}{}", i > 0 ? ", " : "", names.at(op->numbers[i]));
  } else {
    text += fmt::format("the monoid {:016x}",
                        BorrowedGraph(Call(*call.spec, call.device).with(Role::op, op), {})->code().low);
  }
  if (init) text += " from";
  for (std::size_t i = 0; init && i < init->numbers.size(); ++i)
    text += " " + scalar_to_string(init->types()[i], init->numbers[i]);
  return text;
}

}  // namespace upsweep::detail
