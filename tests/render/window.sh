#!/bin/sh
# usage: display.sh sh window.sh EDDY-VIEW [ARGUMENT]...
# Works a real window, and saves six frames: two paused, one after a key, two in a drag, and one
# after a resize.
set -eu
timeout 120 "$@" --size 200x120 --keys 'h ' > saved &
viewer=$!
trap 'kill $viewer 2>/dev/null' EXIT

frames=0
save() {
    xdotool key p
    frames=$((frames + 1))
    until [ "$(wc -l < saved)" -ge $frames ]; do kill -0 $viewer && sleep 0.02; done
}

window=$(timeout 120 xdotool search --sync --onlyvisible --name '^eddy$')
xdotool mousemove --window "$window" 100 60 windowfocus --sync "$window"
save
save
xdotool key e
save
xdotool mousedown 1
save
xdotool mousemove_relative 40 0
save
xdotool mouseup 1 windowsize --sync "$window" 260 150
save
xdotool key Escape
wait $viewer
trap - EXIT
