// The verifier, the printer, and the DSL's own errors.
#include <algorithm>

#include "emit/glsl.hpp"
#include "ir/simplify.hpp"
#include "random_kernels.hpp"
#include "support.hpp"
#include "upsweep/kernels.hpp"

namespace upsweep::test {
namespace {

struct Ir : testing::Test {
  static std::string refusal(const Block& body, ErrorKind kind = ErrorKind::kernel) {
    return error_of(kind, [&] { kernel("bad", {}, {1, 32}, body); });
  }

  Program doubling() const {
    return kernel("doubling", {}, {ceil_div(n, 32), 32}, [&] {
      const Value i = lane_index();
      if_(i < n, [&] {
        const Value x = in.load(i);
        out.store(i, x + x);
      });
    });
  }

  Size n = Size::parameter("n");
  Buffer in = Buffer::input("in", layout_of<float>(), n);
  Buffer out = Buffer::output("out", layout_of<float>(), n);
};

TEST_F(Ir, PrintsAProgram) {
  EXPECT_EQ(to_string(doubling()), R"(parameter n
buffer in: f32[n] read-only
buffer out: f32[n]
launch doubling: ceil_div(n, 32) groups of 32
  %0: u32 = lane_index
  %1: u64 = argument n
  %2: u64 = cast %0
  %3: bool = less %2, %1
  if %3
    %5: f32 = load in[%0]
    %6: f32 = add %5, %5
    store out[%0], %6
  end
)");
}

TEST_F(Ir, SimplifyingDropsWhatIsRepeatedOrUnusedAndKeepsEachLoad) {
  Program program = kernel("twice", {}, {1, 32}, [&] {
    Variable unread(lane_index());
    unread += 1;
    for (int turn = 0; turn < 2; ++turn) out.store(lane_index() + 1, out.load(lane_index() + 1));
  });
  program.launches[0].kernel = ir::simplified(program.launches[0].kernel);
  EXPECT_TRUE(to_string(program).ends_with(R"(
  %0: u32 = lane_index
  %1: u32 = constant 1
  %2: u32 = add %0, %1
  %3: f32 = load out[%2]
  store out[%2], %3
  %5: f32 = load out[%2]
  store out[%2], %5
)")) << to_string(program);
}

TEST_F(Ir, SimplifyingKeepsWhatALaterTurnReads) {
  const Program program = kernel("delay", {}, {1, 1}, [&] {
    Variable newest(0.0F), older(0.0F), oldest(0.0F);
    for_(0, n, [&](Value i) {
      out.store(i, oldest);
      oldest = older;
      older = newest;
      newest = in.load(i);
    });
  });
  const ir::Kernel kept = ir::simplified(program.launches[0].kernel);
  EXPECT_EQ(std::ranges::count(kept.instructions, ir::Opcode::set, &ir::Instruction::opcode), 4);
}

TEST_F(Ir, SimplifyingChangesNoResult) {
  const Device device("check");
  const auto run = [&](const RandomKernel& random) {
    const Array<u64> results(device, random.columns.size() * (random.input_bits.size() / 3));
    Executable(device, random.program)
        .run({{random.inputs, Array(device, random.input_bits)}, {random.results, results}});
    return results.to_vector();
  };
  for (u32 seed = 0; seed < 4; ++seed) {
    RandomKernel random = seed == 0 ? cooperation_on(device.target(), Type::i32) : random_web(device.target(), seed);
    const std::vector<u64> expected = run(random);
    ir::Kernel& kernel = random.program.launches[0].kernel;
    const std::size_t traced = kernel.instructions.size();
    kernel = ir::simplified(kernel);
    EXPECT_LT(kernel.instructions.size(), traced);
    EXPECT_EQ(run(random), expected) << "seed " << seed;
  }
}

TEST_F(Ir, ShadersWithOneTextTakeTheSameArguments) {
  const auto shader = [&](bool has_unused_argument) {
    const Program program = kernel("traps", {}, {1, 32}, [&] {
      trap_if(lane_index() >= n, "too short");
      if (has_unused_argument) (void)Value(Size::parameter("unused"));
    });
    return emit_glsl(program.launches[0].kernel, {});
  };
  ASSERT_EQ(shader(false).text, shader(true).text);
  EXPECT_EQ(shader(false).arguments, shader(true).arguments);
}

TEST_F(Ir, BuffersAreOpenToInspectionAndMatchedByIdentity) {
  const Buffer namesake = Buffer::output("out", layout_of<float>(), n);
  const Program fused = fuse({doubling(), copy_program({}, out, namesake)});
  ASSERT_EQ(fused.buffers(), (std::vector{in.id(), out.id(), namesake.id()}));
  EXPECT_EQ(fused.launches.size(), 2);
  EXPECT_EQ(fused.parameters().size(), 1);
  EXPECT_EQ(fused.buffers()[0]->access, ir::Access::read_only);
  EXPECT_EQ(fused.buffers()[1]->layout.types, Types{Type::f32});
}

TEST_F(Ir, RefusesMistakesWhileTracing) {
  EXPECT_TRUE(
      mentions(refusal([&] { in.store(0, 1); }), {"store at ir_test.cpp:", "writes to 'in', which is read-only"}));
  EXPECT_TRUE(mentions(refusal([&] {
                         Value inner;
                         if_(true, [&] { inner = in.load(0); });
                         out.store(0, inner);
                       }),
                       {"uses a value outside the if_ or loop that made it", "Fix: declare a Variable"}));
  EXPECT_TRUE(mentions(refusal([&] { out.store(0, Value()); }), {"before anything was assigned"}));
  EXPECT_TRUE(mentions(refusal([&] { out.atomic_load(0, {Order::release}); }), {"an order that it cannot keep"}));
  EXPECT_TRUE(mentions(refusal([&] { out.copy_async(0, in, 0, 1); }), {"cannot copy 'in' to 'out'"}));

  const ErrorKind type = ErrorKind::type;
  EXPECT_TRUE(mentions(refusal([&] { in.load(0) & 1; }, type), {"and does not take f32"}));
  EXPECT_TRUE(mentions(refusal([&] { in.load(0.5); }, type), {"'in' is indexed with f64"}));
  EXPECT_TRUE(mentions(refusal([&] { reinterpret<u64>(in.load(0)); }, type), {"cannot turn f32 into u64"}));
  EXPECT_TRUE(mentions(refusal([&] { out.atomic_update(Op::min, 0, 1); }, type), {"cannot apply min to f32"}));
}

TEST_F(Ir, AValueBelongsToOneKernel) {
  Value kept;
  kernel("first", {}, {}, [&] { kept = lane_index(); });
  EXPECT_TRUE(mentions(refusal([&] { out.store(0, kept); }), {"a value of one kernel was used in another"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::kernel, [&] { kept + 1; }), {"while no kernel was being built"}));
}

TEST_F(Ir, VerifiesProgramsThatWereEditedByHand) {
  const auto after = [&](const std::function<void(ir::Kernel&)>& edit) {
    Program program = doubling();
    edit(program.launches[0].kernel);
    return error_of(ErrorKind::kernel, [&] { verify(program); });
  };
  EXPECT_TRUE(mentions(after([](ir::Kernel& k) { k.instructions.pop_back(); }), {"if is malformed: it has no end"}));
  EXPECT_TRUE(
      mentions(after([](ir::Kernel& k) { k.instructions.push_back(k.instructions.back()); }), {"no region is open"}));
  EXPECT_TRUE(mentions(after([](ir::Kernel& k) { k.buffers.pop_back(); }), {"there is no such buffer"}));
  EXPECT_TRUE(mentions(after([](ir::Kernel& k) { k.arguments.clear(); }), {"there is no such argument"}));
  EXPECT_TRUE(mentions(after([](ir::Kernel& k) { k.operand_pool.pop_back(); }), {"the wrong number of operands"}));
  EXPECT_TRUE(mentions(after([](ir::Kernel& k) { k.group_size = 0; }), {"groups of 0 lanes"}));
}

TEST(Sizes, KnowTheirBoundsAndSaturate) {
  const Size n = Size::parameter("n", {.most = 1000, .multiple_of = 8});
  const Size derived = maximum(ceil_div(n, 64) * 3 + 1, 2);
  EXPECT_EQ(derived.facts().most, 49);
  EXPECT_EQ(derived.evaluate(std::vector{n}, std::vector<u64>{72}), 7);
  EXPECT_EQ(minimum(n, 20).facts().multiple_of, 4);
  EXPECT_EQ((Size::parameter("any") * 2 + 1).facts().most, ~u64{0});
}

TEST(Fields, AreFoundThroughAnyNestingAndPairedInOrder) {
  struct Inner {
    u8 byte;
    std::array<float16, 2> halves;
  };
  using Nested = std::pair<Inner, double>;
  EXPECT_EQ(layout_of<Nested>(), (Layout{{Type::u8, Type::f16, Type::f16, Type::f64}, {0, 2, 4, 8}, 16}));
  static_assert(std::is_same_v<detail::Widened<Nested>, std::pair<std::tuple<u8, std::array<float, 2>>, double>>);

  const auto nested = detail::convert<Nested>(std::tuple{300, std::pair{1, 2}, 0.5F});
  EXPECT_EQ(detail::field_bits(nested), (std::array<u64, 4>{44, 0x3C00, 0x4000, detail::to_bits(0.5)}));
}

TEST(HalfFloats, RoundToNearestEvenAndSurviveARoundTrip) {
  EXPECT_EQ(detail::to_bits(float16(1 + 0x1p-11F)), 0x3C00);
  EXPECT_EQ(detail::to_bits(float16(1 + 0x3p-11F)), 0x3C02);
  EXPECT_EQ(detail::to_bits(float16(65519)), 0x7BFF);
  EXPECT_EQ(detail::to_bits(float16(-65520)), 0xFC00);
  EXPECT_EQ(detail::to_bits(float16(0x1p-25F)), 0);
  EXPECT_EQ(detail::to_bits(bfloat16(1 + 0x3p-8F)), 0x3F82);
  for (u64 bits = 0; bits < 65536; ++bits) {
    const float half = detail::from_bits<float16>(bits), brain = detail::from_bits<bfloat16>(bits);
    ASSERT_TRUE(std::isnan(half) || detail::to_bits(float16(half)) == bits);
    ASSERT_TRUE(std::isnan(brain) || detail::to_bits(bfloat16(brain)) == bits);
  }
}

}  // namespace
}  // namespace upsweep::test
