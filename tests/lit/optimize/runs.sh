#!/bin/bash
# runs.sh FILE OUTPUT [FLAG...]: builds a C program with the optimizing tier for x86-64 and AArch64, and runs it.
set -e
source=$1 output=$2
shift 2
for target in x86_64 aarch64; do
    clang-22 --target="$target-linux-gnu" -O2 -emit-llvm -c "$@" "$source" -o "$output.bc"
    lathe -O2 -verify-machineinstrs -relocation-model=pic -filetype=obj "$output.bc" -o "$output.o"
    clang-22 --target="$target-linux-gnu" -fuse-ld=lld "$output.o" -lm -o "$output.$target"
done
"$output.x86_64"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$output.aarch64"
