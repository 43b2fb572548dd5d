// The first walk over a call: it gathers the key and the arguments, and checks them. It allocates nothing once its
// vectors have grown.
#pragma once

#include "array/memory.hpp"
#include "base/hash.hpp"
#include "dsl/trace.hpp"
#include "ops/tuning.hpp"
#include "upsweep/array/call.hpp"

namespace upsweep::detail {

class CallSummary final : public Call {
 public:
  /// An array that the call uses, however many times.
  struct Slot {
    const Layout* layout;
    bool read = false;
    bool read_out_of_order = false;
    u32 writes = 0;
  };

  /// `options` has all else that the program depends on. `reverse` says that the operation reverses its input.
  void start(const Device& device, std::initializer_list<u64> options, bool reverse);

  void read(const Memory& memory) override;
  void broadcast(const Memory& scalar, std::size_t size) override;
  void constant(Element value, std::size_t size) override;
  void positions(std::size_t size) override;
  void zip(std::size_t count) override;
  void map(const Lambda& lambda) override;
  void take(const Memory& count) override;
  void aside(Callback<> source) override;
  void gather(Callback<> source, Element fill) override;
  void strided(Callback<> source, std::size_t step, std::size_t size) override;
  void reversed(Callback<> source) override;
  void shifted(Callback<> source, std::int64_t distance, Element fill) override;
  void write(const Memory& memory) override;
  void discard(std::size_t fields) override;
  void unzip(std::size_t count) override;
  void into(const Lambda& lambda) override;
  void combine(Op op, const Layout& accumulator) override;
  void combine(const Lambda& lambda, Element identity, bool commutative) override;
  void init(Element value) override;
  void predicate(const Lambda& lambda) override;
  void size(std::size_t value) override;
  void width(std::size_t value) override;
  void update(const Memory& memory) override;

  /// Throws unless output number `output` has `wanted` elements.
  void require_size(std::size_t output, u64 wanted, std::string_view operation, std::string_view role = "output") const;
  /// Throws unless its last field holds every whole number up to `most`. `what` names such a number. What a lambda
  /// makes of one on its way out is the user's own business.
  void require_holds(std::size_t output, u64 most, std::string_view operation, std::string_view what) const;
  /// Returns whether it might not, which then is a part of the key.
  bool may_outgrow(std::size_t output, u64 most);
  void require_no_overlap(bool in_place_allowed, std::string_view operation) const;

  /// Equal keys mean equal programs.
  Hash key() const;
  /// The same for calls that differ only in what their lambdas captured.
  Hash site() const;

  u64 longest = 0;  ///< No input has more elements.
  std::vector<Slot> slots;
  std::vector<Region> regions;    ///< For each slot.
  std::vector<std::size_t> uses;  ///< The slot of each array, in the order of the walk.
  std::vector<u64> values;        ///< Of the parameters, in the order of the walk.
  std::vector<SizeFacts> facts;   ///< For each of those.

 private:
  enum class Step : u8;
  struct Output {
    std::optional<u64> size;
    std::optional<Type> last_field;  ///< This is known where the field is stored as it is.
  };
  using Classify = u64 (*)(const Target&, u64);

  void note(Step step, std::initializer_list<u64> details = {});
  void note(const Layout& layout);
  void note(const Lambda& lambda);
  void pass(u64 value, SizeFacts known = {});
  void pass(Element element);
  void pass_length(u64 length, Classify classify = tuning::length_class);
  Slot& use(const Memory& memory, Classify classify = tuning::length_class);

  const Device* device_ = nullptr;
  bool out_of_order_ = false;
  bool reversing_ = false;
  std::vector<u64> shape_;      ///< The views, types and classes.
  std::vector<u64> code_;       ///< What the lambdas compute.
  std::vector<u64> functions_;  ///< Which lambdas they are.
  std::vector<Output> outputs_;
  Trace trace_;
  std::vector<Value> fields_;
};

/// The bits of one field of `element`.
u64 field_bits(Element element, std::size_t field);

}  // namespace upsweep::detail
