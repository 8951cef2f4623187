#!/bin/sh
# run.sh BUILD NAME [SECONDS]: fails each allocation of a fuzz target's seeds in turn, and then
# fuzzes it: for so long, or else for a short pass that is the same each time.
set -eu
program=$1/tests/fuzz/$2_fuzz corpus=$1/corpus/$2 log=$1/$2.log
seeds=$(sed -n 's|^// Seeds: ||p' "tests/fuzz/$2_fuzz.c")
if [ $# -gt 2 ]; then
    length=-max_total_time=$3 failures=1000000
else
    length='-runs=2000 -seed=1' failures=50
    rm -rf "$corpus"
fi
mkdir -p "$corpus"
cp -f $seeds "$corpus"
limits="-malloc_limit_mb=256 -artifact_prefix=$1/$2-"
if ! { FAIL_ALLOCATIONS=$failures "$program" $limits $seeds &&
    "$program" $limits -timeout=10 $length "$corpus"; } >"$log" 2>&1; then
    grep -v "^#" "$log" | tail -n 100
    exit 1
fi
echo "$2: $(tail -n 1 "$log")"
