#!/usr/bin/env bash
# The command's surface in release 0.1. Every later version must pass this file UNEDITED: a change that needs an edit
# here breaks users' scripts. Pin what a later release adds in a new file.
# usage: surface.sh COMMAND
set -uo pipefail
command=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
passed=0 failed=0

upsweep() { "$command" "$@"; }
cpu() { upsweep "$@" --device cpu; }

verdict() {
  if [ "$1" = 0 ]; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "line ${BASH_LINENO[1]} gives: $2"
  fi
}

# is LINES COMMAND...: it succeeds, and prints those lines, which have commas between them here.
is() {
  local output
  output=$("${@:2}" | paste -sd,) && [ "$output" = "$1" ]
  verdict $? "$output"
}

# has PATTERN COMMAND...: it succeeds, and one of its lines matches.
has() {
  local output
  output=$("${@:2}" 2>&1) && grep -aqE -- "$1" <<<"$output"
  verdict $? "$output"
}

# fails COMMAND...: its status is 2, and it prints only a message with a fix, on standard error.
fails() {
  local output
  output=$("$@" 2>message)
  [ $? = 2 ] && [ -z "$output" ] && grep -q '^upsweep: ' message && grep -q '^Fix: ' message
  verdict $? "$output$(cat message)"
}

printf '3 1 4\n1 5 2\n' >x
printf '1 0 0\n2 1 0\n' >mask
printf '7 7 8\n8 8 7\n' >keys
echo 2 0 2 9 -1 1 >indices
echo 0 2 2 6 >offsets
echo 10 20 30 40 >slots
echo 3 0 2 1 >order

# The operations and their flags.
is 3,4,8,9,14,16 cpu scan x
is 15,14,10,17,12,10 cpu scan x --exclusive --reverse --init 10 --axis 1
is 3,4,4,5,10,12 cpu scan x --offsets offsets
is 3,3,4,4,5,2 cpu scan x --keys keys --op max
is 10,30,60,100 cpu scan slots --dtype u8
for case in add=16 mul=120 min=1 max=5 and=0 or=7 xor=0; do is "${case#*=}" cpu reduce x --op "${case%=*}"; done
has '^0\.69314' cpu reduce - --op logaddexp <<<'0.0 0.0'
is 14.0,16.0,16.0 cpu reduce x --init 10 --axis 0 --dtype float32
is 4,0,12 cpu reduce x --offsets offsets
while read -r operation whole by_row by_offsets; do
  is "$whole" cpu "$operation" mask
  is "$by_row" cpu "$operation" mask --axis 1
  is "$by_offsets" cpu "$operation" mask --offsets offsets
done <<'CASES'
count_nonzero 3 1,2 1,0,2
popcount 3 1,2 1,0,2
any 1 1,1 1,0,1
all 0 0,0 0,1,0
argmin 1 1,2 1,-1,2
argmax 3 0,0 0,-1,3
CASES
is 3,1,5 cpu select x mask
is 3,1 cpu select x mask --capacity 2
is 0,3 cpu nonzero mask --capacity 2
is 3,1,5,1,4,2 cpu partition x mask 2>kept
is '3 kept' cat kept
is 0,1,0,0,1,1 cpu bincount x --bins 3 --axis 1 --dtype i32
is 0,15,7 cpu bincount x --bins 3 --weights keys --deterministic
is 1,2,2,1 cpu histogram x --bins 2 --range 1 5 --axis 1 --dtype i32
is 15,0,30 cpu histogram x --bins offsets --weights keys --deterministic
is '7 3,7 1,7 2,8 4,8 1,8 5' cpu sort keys x
is 3,1,4,2,1,5 cpu sort x --descending --bits 0 2 --axis 1
is 1,3,1,2,4,5 cpu sort x --offsets offsets
is 0,1,2,2,0,1 cpu argsort x --descending --bits 0 2 --axis 1
is 1,0,3,5,2,4 cpu argsort x --offsets offsets
is '5 4,4 2' cpu top_k x -k 2
is '1 1,1 0' cpu top_k x --k 1 --smallest --axis 1
is '7 3,8 5' cpu reduce_by_key keys x --op max --capacity 2
is '7 2,8 3' cpu run_lengths keys --capacity 2
is 1,2,3 cpu unique x --capacity 3
is 3,0,1,1 cpu searchsorted offsets order --side left
is 3,1,3,1 cpu searchsorted offsets order --side right
is 3,1,1 cpu repeat x mask --capacity 3
is 11,22,37,40 cpu scatter x indices slots --op add --bounds drop --deterministic
is 20.0,40.0,30.0,10.0,0.0 cpu scatter slots order --size 5 --unique --dtype f32
is 4,3,4,-1,-1,1 cpu gather x indices --fill -1 --bounds drop

# Strategies and devices.
for name in one_group chained reduce_then_scan; do is 3,3,5,6 upsweep scan order --strategy $name --device check; done
for name in tree atomic; do is 16 cpu reduce x --strategy $name; done
for name in private_copies global_atomics lane_per_bin; do is 0,2,1 cpu bincount x --bins 3 --strategy $name; done
for name in chained reduce_then_scan; do is 97,98 upsweep sort - --raw u8 --strategy $name --device check < <(printf ba); done
for name in direct by_window; do is 20,40,30,10 cpu scatter slots order --size 4 --strategy $name; done
is 16 upsweep reduce x

# Formats and types.
is 1.5,-2.0,1000.0 cpu copy - <<<$'price\n1.5 -2 # a comment\n\n1e3'
is 18446744073709551615 cpu copy - <<<18446744073709551615
is '' cpu copy slots --dtype i16 -o slots.npy
has "NUMPY.*'descr': '<i2', 'fortran_order': False, 'shape': \(4,\)" tr -d '\0' <slots.npy
is 10,20,30,40 cpu copy slots.npy
for name in slots.raw slots.bin; do
  is '' cpu copy slots.npy --out $name
  is ' 0a 00 14 00 1e 00 28 00' od -An -tx1 $name
done
is 10,30,60,100 cpu scan slots.bin --raw i16
is '' cpu run_lengths keys -o values.txt -o counts.txt
is 7,8,7,2,3,1 cat values.txt counts.txt
is 100 cpu reduce slots -o -
is '' cpu bincount x --bins 3 -o counts.npy
is '' cpu bincount x --bins 3 -o counts.npy --accumulate
is '' cpu histogram x --bins 3 --range 0 6 -o counts.npy --accumulate
is 2,6,4 cpu copy counts.npy
has '^1 +2 #+$' cpu bincount x --bins 3 --plot
has '^\[3, 6\] +3 #+$' cpu histogram x --bins 2 --range 0 6 --plot
for type in bool i8 i16 i32 i64 u8 u16 u32 u64 int8 int16 int32 int64 uint8 uint16 uint32 uint64; do
  is 1 upsweep copy - --dtype $type --device check <<<1
done
for type in f16 bf16 f32 f64 float16 bfloat16 float32 float64; do
  is 1.5 upsweep copy - --dtype $type --device check <<<1.5
done
head -c 2097152 /dev/zero | tr '\0' '\1' >ones.bin
for budget in 1048576 1024K 1M 1G; do is 2097152 cpu reduce ones.bin --raw u8 --budget $budget; done

# The other subcommands.
has '^[0-9]+\.[0-9]+\.[0-9]+' upsweep --version
has scan upsweep --help
has --exclusive upsweep scan -h
has '^cpu ' upsweep devices
has '^copy +[0-9]+ +ok$' cpu check --filter copy
has '^3 of 3 cases passed$' cpu check --filter copy --random 3 --seed 7
has launch upsweep emit scan.one_group 'f32[1000]' --target ir
has __global__ upsweep emit scan x --op max --target cuda
has '^#version' upsweep emit copy --target glsl
has '^define' cpu emit copy --target llvm

# Errors: of usage, a file, an argument, a type, memory, a device, a trap and an index.
fails upsweep scan x --no-such-flag
fails cpu scan nowhere
fails cpu select x slots
fails cpu reduce x --op logaddexp --dtype i32
fails cpu scatter slots order --size 9223372036854775807
fails upsweep scan x --device cuda:99
fails upsweep scan x --device vulkan:99
fails cpu reduce slots --offsets offsets
fails cpu gather x indices --bounds raise
fails cpu scatter x indices slots --bounds raise

echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
