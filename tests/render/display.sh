#!/bin/sh
# usage: display.sh COMMAND [ARGUMENT]...
# Runs a command on a display of its own. The server picks a free number, and tells it when ready.
set -u
folder=$(mktemp -d)
mkfifo "$folder/number"
Xvfb -displayfd 3 -noreset -nolisten tcp -screen 0 1280x1024x24 3>"$folder/number" >/dev/null 2>&1 &
server=$!
trap 'kill $server; wait $server; rm -r "$folder"' EXIT
read -r number <"$folder/number" || { echo "Xvfb did not start" >&2; exit 125; }
DISPLAY=:$number "$@"
