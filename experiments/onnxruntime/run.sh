#!/bin/sh
# run.sh BUILD: times the published network and two small ones, in eddy and in ONNX Runtime.
set -eu
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# model COLUMNS FLAG...: a barely trained one, which takes as long to run as any other.
model() {
    awk -v columns="$1" 'BEGIN {
        for (row = 0; row < 120; row++)
            for (i = 1; i <= columns; i++) printf "%f%s", rand(), i < columns ? "," : "\n" }' >data.csv
    shift
    "$build/eddy" train data.csv -o model --linear 0 --batch 1 --max-steps 1 --quiet "$@" >/dev/null
    "$build/eddy" export model -o model.onnx >/dev/null
}

# versus TITLE STREAMS...
versus() {
    title=$1
    shift
    for streams; do
        printf '%s, %s at once:\n' "$title" "$streams"
        "$build/versus-onnxruntime" model model.onnx "$streams"
    done
}

for width in 32 64; do
    model 1 --cell lstm --layers 1 --hidden $width
    versus "1x$width lstm, streaming" 1
done
for cell in ${CELLS:-lstm gru elman}; do
    model 105 --preset paper --cell "$cell"
    versus "5x350 $cell, window 10" 1 10 167
    model 105 --preset paper --cell "$cell" --mode streaming
    versus "5x350 $cell, streaming" 1 10 167
done
