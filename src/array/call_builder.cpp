#include "array/call_builder.hpp"

#include <fmt/format.h>

#include "array/host_check.hpp"

namespace upsweep::detail {
namespace {

template <class T>
std::vector<T> pop(std::vector<T>& stack, std::size_t count) {
  std::vector<T> top(stack.end() - static_cast<std::ptrdiff_t>(count), stack.end());
  stack.erase(stack.end() - static_cast<std::ptrdiff_t>(count), stack.end());
  return top;
}

Transform transform_of(const Lambda& lambda) {
  require_same_on_host(lambda);
  return [lambda](const Record& operands) {
    Record result(lambda.result->types.size());
    lambda.call(lambda.function, operands.as(lambda.operands->types), result);
    return result.as(lambda.result->types);
  };
}

class CallBuilder final : public Call {
 public:
  explicit CallBuilder(const CallSummary& summary) : summary_(summary) {}

  CallParts parts;

  void read(const Memory& memory) override { parts.sources.emplace_back(use(memory)); }

  void broadcast(const Memory& scalar, std::size_t /*size*/) override {
    const Buffer buffer = use(scalar);
    parts.sources.push_back(Source::generate(parameter("n"), [buffer](Value) { return buffer.load_record(0); }));
  }

  void constant(Element value, std::size_t /*size*/) override {
    const Supplier supply = parameters_for(value, "scalar");
    parts.sources.push_back(Source::generate(parameter("n"), [supply](Value) { return supply(); }));
  }

  void positions(std::size_t /*size*/) override {
    parts.sources.push_back(Source::generate(parameter("n"), [](Value index) { return Record(index); }));
  }

  void zip(std::size_t count) override { parts.sources.push_back(Source::zip(pop(parts.sources, count))); }
  void map(const Lambda& lambda) override { top() = top().map(transform_of(lambda)); }
  void take(const Memory& count) override { top() = top().take(use(count)); }

  void aside(Callback<> source) override { source(); }

  void gather(Callback<> source, Element fill) override {
    source();
    const Source values = pop(parts.sources, 1)[0];
    top() = values.gather(top(), parameters_for(fill, "fill"));
  }

  void strided(Callback<> source, std::size_t /*step*/, std::size_t size) override {
    source();
    top() = top().strided(parameter("step"));
    // With a length of its own, it gets the schedule that an array of that length would.
    positions(size);
    const Source own_length = pop(parts.sources, 1)[0];
    top() = top().limited_to(own_length);
  }

  void reversed(Callback<> source) override {
    source();
    top() = top().reversed();
  }

  void shifted(Callback<> source, std::int64_t /*distance*/, Element fill) override {
    source();
    const Size distance = parameter("distance");
    top() = top().shifted([distance] { return Value(distance); }, parameters_for(fill, "fill"));
  }

  void write(const Memory& memory) override { parts.sinks.emplace_back(use(memory)); }
  void discard(std::size_t fields) override { parts.sinks.push_back(Sink::discard(fields)); }
  void unzip(std::size_t count) override { parts.sinks.push_back(Sink::unzip(pop(parts.sinks, count))); }

  void into(const Lambda& lambda) override {
    parts.sinks.back() = parts.sinks.back().after(lambda.operands->types.size(), transform_of(lambda));
  }

  void combine(Op op, const Layout& accumulator) override { parts.op.emplace(op, accumulator.types); }

  void combine(const Lambda& lambda, Element identity, bool commutative) override {
    const auto on_both = [transform = transform_of(lambda)](Record operands, const Record& later) {
      operands.insert(operands.end(), later.begin(), later.end());
      return transform(operands);
    };
    std::vector<u64> bits(identity.layout->types.size());
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = field_bits(identity, i);
    parts.op.emplace(on_both, identity.layout->types, bits, MonoidOptions{commutative});
  }

  void init(Element value) override { parts.init = parameters_for(value, "init"); }

  void predicate(const Lambda& lambda) override {
    parts.predicate = [transform = transform_of(lambda)](const Record& item) { return transform(item)[0]; };
  }

  void size(std::size_t /*value*/) override { parts.sizes.push_back(parameter("size")); }
  void width(std::size_t /*value*/) override { parts.sizes.push_back(parameter("row")); }
  void update(const Memory& memory) override { parts.updated = use(memory); }

 private:
  Source& top() { return parts.sources.back(); }

  Size parameter(std::string_view role) {
    const std::size_t position = parts.parameters.size();
    return parts.parameters.emplace_back(
        Size::parameter(fmt::format("{}{}", role, position), summary_.facts[position]));
  }

  Supplier parameters_for(Element element, std::string_view role) {
    std::vector<Parameter> fields;
    for (const Type type : element.layout->types) {
      parts.parameters.push_back(fields.emplace_back(fmt::format("{}{}", role, parts.parameters.size()), type).bits());
    }
    return [fields] { return Record(fields.begin(), fields.end()); };
  }

  Buffer use(const Memory& memory) {
    const std::size_t slot = summary_.uses[uses_++];
    if (slot == parts.buffers.size()) {
      const bool written = summary_.slots[slot].writes > 0;
      const u32 alignment = is_aligned(summary_.regions[slot], ir::vector_bytes) ? ir::vector_bytes : 1;
      const auto declare = written ? Buffer::output : Buffer::input;
      parts.buffers.push_back(declare(written ? "out" : "in", *memory.layout, parameter("n"), alignment).id());
    }
    return Buffer(parts.buffers[slot]);
  }

  const CallSummary& summary_;
  std::size_t uses_ = 0;
};

}  // namespace

CallParts build_parts(const CallSummary& summary, Walk walk) {
  CallBuilder builder(summary);
  walk(builder);
  return std::move(builder.parts);
}

}  // namespace upsweep::detail
