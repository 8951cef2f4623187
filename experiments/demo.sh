#!/bin/sh
# usage: demo.sh EDDY FOLDER
# Simulates clouds, trains a stand-in for the solver, scores it, forecasts and draws with it.
set -eu
eddy=$1
folder=$2
mkdir -p "$folder"

run() {
    printf '\n$ eddy %s\n' "$*"
    "$eddy" "$@"
}

run simulate cumulus -o "$folder/clouds.safetensors" --set max_spheres=60
run simulate cumulus -o "$folder/unseen.safetensors" --runs 40 --steps 190 --seed 1
run train "$folder/clouds.safetensors" -o "$folder/model.safetensors" --epochs 20 --plot "$folder/learning.png"
run eval "$folder/model.safetensors" "$folder/unseen.safetensors" --warmup 10 \
    --plot "$folder/errors.png"
run forecast "$folder/model.safetensors" "$folder/unseen.safetensors" --warmup 10 --steps 180 \
    -o "$folder/forecast.safetensors"
printf '\nCharts: %s and %s\n' "$folder/learning.png" "$folder/errors.png"

printf '\n$ eddy-view %s --quality high --start 8 --out %s\n' "$folder/model.safetensors" \
    "$folder/sky.png"
"$eddy-view" "$folder/model.safetensors" --quality high --start 8 --out "$folder/sky.png"
printf '\nThe clouds that the network moves: %s\n' "$folder/sky.png"
printf 'To fly among them in a window: %s %s\n' "$eddy-view" "$folder/model.safetensors"
