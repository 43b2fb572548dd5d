// The last rank errs, all must hear of it, and the communicator must work afterwards.
#include "world.hpp"

namespace upsweep::test {
namespace {

struct MpiErrors : Mpi {
  void expect_everywhere(ErrorKind kind, const std::vector<std::string>& parts, const std::function<void()>& action) {
    const std::string message = error_of(kind, action);
    EXPECT_TRUE(mentions(message, parts));
    EXPECT_EQ(message.find("\nFix: "), message.rfind("\nFix: ")) << message;
    EXPECT_EQ(mpi::reduce(world, ones).get(), 4 * ranks);
  }

  const Array<i64> ones{device, {1, 1, 1, 1}};
  const std::string on_last = "on rank " + std::to_string(ranks - 1) + ": ";
};

TEST_F(MpiErrors, ABadArgumentStopsAllRanksBeforeTheyWrite) {
  const Guarded<i64> out(device, is_last ? 3 : 4);
  const std::vector before = out.values();
  expect_everywhere(ErrorKind::argument, {on_last + "scan writes 4 element(s) to its output, which has 3\nFix: pass"},
                    [&] { mpi::scan(world, ones, out.array); });
  EXPECT_EQ(out.values(), before);
  expect_everywhere(ErrorKind::argument, {on_last + "the input has the shape (4,), and its values (3,)"},
                    [&] { (void)mpi::sort(world, ones, out.array); });
  expect_everywhere(ErrorKind::argument, {on_last + "a histogram was asked for 0 bins"},
                    [&] { (void)mpi::bincount(world, ones, is_last ? 0 : 2); });
}

TEST_F(MpiErrors, OptionsOfOneDeviceAreRefused) {
  expect_everywhere(ErrorKind::argument, {"on rank 0: mpi::scan does not take `keys`\nFix: leave it out"},
                    [&] { (void)mpi::scan(world, ones, {.keys = ones}); });
  expect_everywhere(ErrorKind::argument, {"mpi::reduce does not take `axis`"},
                    [&] { (void)mpi::reduce(world, ones, {.axis = Axis({2, 2}, 0)}); });
  expect_everywhere(ErrorKind::argument, {"mpi::bincount does not take `axis`"},
                    [&] { (void)mpi::bincount(world, ones, 2, {.axis = Axis({2, 2}, 0)}); });
  expect_everywhere(ErrorKind::argument, {"mpi::sort does not take `bits`"},
                    [&] { (void)mpi::sort(world, ones, {.bits = BitRange{0, 4}}); });
  expect_everywhere(ErrorKind::argument, {"MPI_COMM_NULL"}, [] { mpi::Communicator none(MPI_COMM_NULL); });
}

TEST_F(MpiErrors, BadOffsets) {
  const auto reduce_by = [&](const std::vector<i64>& bad) {
    (void)mpi::reduce(world, ones, {.offsets = Array(device, is_last ? bad : std::vector<i64>{0, 1})});
  };
  expect_everywhere(ErrorKind::trap, {on_last + "trap: the offset -1 is negative"}, [&] { reduce_by({-1, 2}); });
  expect_everywhere(ErrorKind::trap, {on_last + "trap: the offset at position 2 is below"},
                    [&] { reduce_by({0, 3, 2}); });
  expect_everywhere(ErrorKind::trap, {on_last + "trap: the offset 999 is past the end"}, [&] { reduce_by({0, 999}); });
  expect_everywhere(ErrorKind::argument, {on_last + "the list of offsets is empty"}, [&] { reduce_by({}); });
  expect_everywhere(ErrorKind::type, {"offsets", "f32"},
                    [&] { (void)mpi::reduce(world, ones, {.offsets = Array<float>(device, {0, 1})}); });
}

TEST_F(MpiErrors, ATrapInTheFirstStepOrTheLast) {
  const auto positive = [](auto x) {
    trap_if(x < 0, "{} is negative", x);
    return x;
  };
  const Array<i64> own(device, {1, is_last ? -999 : 1}), out(device, 2);
  expect_everywhere(ErrorKind::trap, {on_last + "trap: -999 is negative"},
                    [&] { (void)mpi::reduce(world, map(positive, own)); });
  expect_everywhere(ErrorKind::trap, {on_last, " is negative"}, [&] { mpi::scan(world, own, into(out, positive)); });
}

TEST_F(MpiErrors, OutOfMemory) {
  const auto endless = constant(i64{1}, is_last ? std::size_t{1} << 58 : 1);
  expect_everywhere(ErrorKind::memory, {on_last, "has no room"}, [&] { (void)mpi::scan(world, endless); });
  expect_everywhere(ErrorKind::memory, {on_last, "has no room"}, [&] { (void)mpi::sort(world, endless); });
}

TEST_F(MpiErrors, RanksThatDisagree) {
  if (ranks == 1) GTEST_SKIP() << "needs two ranks";
  const std::string first = "the ranks disagree\n  rank 0 is at ",
                    last = "\n  rank " + std::to_string(ranks - 1) + " is at ";
  expect_everywhere(ErrorKind::argument, {first + "bincount into 2 bins of i64" + last + "bincount into 3 bins"},
                    [&] { (void)mpi::bincount(world, ones, is_last ? 3 : 2); });
  expect_everywhere(ErrorKind::argument, {first + "reduce of i64 by add" + last + "exclusive scan of i64 by add"}, [&] {
    is_last ? (void)mpi::scan(world, ones, {.exclusive = true}) : (void)mpi::reduce(world, ones);
  });
  expect_everywhere(ErrorKind::argument, {"by add from 0" + last + "reduce of i64 by add from 1"},
                    [&] { (void)mpi::reduce(world, ones, {.init = is_last ? 1 : 0}); });
  const auto modular = monoid([modulus = is_last ? 5 : 7](auto a, auto b) { return (a + b) % modulus; }, i64{0});
  expect_everywhere(ErrorKind::argument, {first + "reduce of i64 by the monoid", last + "reduce of i64 by the monoid"},
                    [&] { (void)mpi::reduce(world, ones, modular); });
  expect_everywhere(ErrorKind::argument, {last + "the end of together()"}, [&] {
    world.together([&] {
      if (!is_last) (void)mpi::reduce(world, ones);
    });
  });
}

TEST_F(MpiErrors, TogetherCarriesTheApplicationsOwnErrors) {
  expect_everywhere(ErrorKind::argument, {on_last + "no such file\nFix: catch it"}, [&] {
    world.together([&] {
      if (is_last) throw std::runtime_error("no such file");
      world.together([&] { (void)mpi::reduce(world, ones); });
    });
  });
  expect_everywhere(ErrorKind::memory, {on_last + "the host is out of memory"}, [&] {
    world.together([&] {
      if (is_last) throw std::bad_alloc();
    });
  });
  // What all ranks of one communicator have heard is still news to those of another.
  const mpi::Communicator alone(MPI_COMM_SELF, device);
  expect_everywhere(ErrorKind::argument, {on_last + "on rank 0: a histogram was asked for 0 bins"},
                    [&] { world.together([&] { (void)mpi::bincount(alone, ones, is_last ? 0 : 2); }); });
}

TEST_F(MpiErrors, TheApplicationsMessagesStayApart) {
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  EXPECT_EQ(mpi::reduce(world, ones).get(), 4 * ranks);
  MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, rank);
}

}  // namespace
}  // namespace upsweep::test
