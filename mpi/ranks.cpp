#include "ranks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/refuse.hpp"
#include "upsweep/mpi/operation.hpp"

namespace upsweep::detail {
namespace {

/// MPI counts in int. A message of this length is already long enough to hide its latency.
constexpr std::size_t most_message_bytes = std::size_t{1} << 24;

/// An error that all of `ranks` are throwing.
struct SharedError : Error {
  SharedError(const Ranks& among, ErrorKind kind, const std::string& what, const std::string& fix)
      : Error(kind, what, fix), ranks(&among) {}

  const Ranks* ranks;
};

/// What one rank tells the others after a vote that went wrong. Writing it takes no memory, which may have run out.
struct Report {
  Report() = default;
  Report(ErrorKind of_kind, std::string_view happened, std::string_view remedy) : kind(of_kind) {
    happened.copy(what.data(), what.size() - 1);
    remedy.copy(fix.data(), fix.size() - 1);
  }

  Report from(const Ranks& ranks, int rank) const {
    Report theirs = *this;
    MPI_Bcast(&theirs, sizeof theirs, MPI_BYTE, rank, ranks.handle);
    return theirs;
  }

  ErrorKind kind{};
  std::array<char, 2048> what{};
  std::array<char, 512> fix{};
};

/// Each member ends up as the least over all ranks.
struct Ballot {
  struct Entry {
    std::uint64_t value;
    std::int64_t rank;
    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  Entry call;     ///< Its hash, or 0 from a rank that has failed.
  Entry inverse;  ///< The complement, which finds the greatest.
};

/// By dissemination (Hensgen, Finkel and Manber, 1988), which may count a rank twice. A minimum does not mind.
Ballot vote(const Ranks& ranks, std::uint64_t call) {
  Ballot least{{call, ranks.rank}, {~call, ranks.rank}}, other{};
  for (int distance = 1; distance < ranks.size; distance *= 2) {
    ranks.shift(distance, std::as_bytes(std::span(&least, 1)), std::as_writable_bytes(std::span(&other, 1)));
    least = {std::min(least.call, other.call), std::min(least.inverse, other.inverse)};
  }
  return least;
}

[[noreturn]] void throw_failure(const Ranks& ranks, const Ballot& ballot, const Report& own) {
  const Report report = own.from(ranks, static_cast<int>(ballot.call.rank));
  throw SharedError(ranks, report.kind, fmt::format("on rank {}: {}", ballot.call.rank, report.what.data()),
                    report.fix.data());
}

Report report_of_current_exception(const Ranks& ranks) {
  constexpr std::string_view fix_mark = "\nFix: ", catch_it = "catch it on that rank, if the others should go on.";
  try {
    throw;
  } catch (const Error& error) {
    if (const auto* shared = dynamic_cast<const SharedError*>(&error); shared && shared->ranks == &ranks) throw;
    const std::string_view message = error.what();
    const std::size_t mark = message.rfind(fix_mark);
    return {error.kind(), message.substr(0, mark), message.substr(mark + fix_mark.size())};
  } catch (const std::bad_alloc&) {
    return {ErrorKind::memory, "the host is out of memory", "use more machines, or work on slices."};
  } catch (const std::exception& error) {
    return {ErrorKind::argument, error.what(), catch_it};
  } catch (...) {
    return {ErrorKind::argument, "something other than a std::exception was thrown", catch_it};
  }
}

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

void require_mpi() {
  int initialized = 0;
  MPI_Initialized(&initialized);
  if (initialized != 0 && !is_finalized()) return;
  refuse("MPI is not running", "use a Communicator between MPI_Init and MPI_Finalize.");
}

}  // namespace

Ranks::Ranks(MPI_Comm parent) {
  require_mpi();
  int has_two_groups = 0;
  if (parent != MPI_COMM_NULL) MPI_Comm_test_inter(parent, &has_two_groups);
  if (parent == MPI_COMM_NULL || has_two_groups != 0) {
    refuse("a Communicator was given MPI_COMM_NULL or an intercommunicator", "pass one group that this rank is in.");
  }
  MPI_Comm_dup(parent, &handle);
  // When MPI itself fails, nothing can tell the other ranks, and they would wait for ever.
  MPI_Comm_set_errhandler(handle, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(handle, &rank);
  MPI_Comm_size(handle, &size);
}

Ranks::~Ranks() {
  if (!is_finalized()) MPI_Comm_free(&handle);
}

void Ranks::shift(int distance, std::span<const std::byte> sent, std::span<std::byte> received) const {
  while (!sent.empty() || !received.empty()) {
    const std::size_t out = std::min(sent.size(), most_message_bytes),
                      in = std::min(received.size(), most_message_bytes);
    MPI_Sendrecv(sent.data(), static_cast<int>(out), MPI_BYTE, out > 0 ? after(-distance) : MPI_PROC_NULL, 0,
                 received.data(), static_cast<int>(in), MPI_BYTE, in > 0 ? after(distance) : MPI_PROC_NULL, 0, handle,
                 MPI_STATUS_IGNORE);
    sent = sent.subspan(out);
    received = received.subspan(in);
  }
}

void Ranks::agree(const std::string& call) const {
  require_mpi();
  const Ballot ballot = vote(*this, hash_of(call).low | 1);
  if (ballot.call.value == 0) throw_failure(*this, ballot, {});
  if (ballot.call.value == ~ballot.inverse.value) return;

  const Report own(ErrorKind::argument, call, "");
  const auto first = static_cast<int>(std::min(ballot.call.rank, ballot.inverse.rank)),
             second = static_cast<int>(std::max(ballot.call.rank, ballot.inverse.rank));
  const Report of_first = own.from(*this, first), of_second = own.from(*this, second);
  throw SharedError(*this, ErrorKind::argument,
                    fmt::format("the ranks disagree\n  rank {} is at {}\n  rank {} is at {}", first,
                                of_first.what.data(), second, of_second.what.data()),
                    "make the same calls on all ranks, in the same order and with the same types and options.");
}

void fail_together(const Ranks& ranks) {
  const Report report = report_of_current_exception(ranks);
  require_mpi();
  throw_failure(ranks, vote(ranks, 0), report);
}

}  // namespace upsweep::detail
