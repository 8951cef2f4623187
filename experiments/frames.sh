#!/bin/sh
# usage: frames.sh EDDY [FLAG]...
# Milliseconds a frame for 1 to 167 clouds: the solver, the published network, the per-particle model.
set -eu
eddy=$1
shift
flags="--threads 1 --seconds 0.5 $*"
model=$(dirname "$0")/cumulus.safetensors

median() {
    "$eddy" bench --json --streams "$clouds" "$@" $flags | awk -F '[:,]' '/"median_ms"/ { printf $2 < 1000 ? "%.3g" : "%.0f", $2 }'
}

echo "| Spheres | Clouds | Solver, 24x16x24 | Solver, 100x50x100 | Published LSTM | Per-particle |"
echo "|---|---|---|---|---|---|"
for spheres in 35 60; do
    solver="--work solver --set min_spheres=$spheres --set max_spheres=$spheres"
    for clouds in 1 5 10 84 167; do
        printf '| %s | %s | %s | %s | %s | %s |\n' "$spheres" "$clouds" \
            "$(median $solver)" \
            "$(median $solver --set nx=100 --set ny=50 --set nz=100)" \
            "$(median --work infer --cell lstm --features $((3 * spheres)))" \
            "$(median --work infer "$model" --particles "$spheres")"
    done
done
