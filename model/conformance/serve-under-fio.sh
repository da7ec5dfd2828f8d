#!/bin/sh
# Leaves the protocol logs of `durcut serve` in a folder. While fio runs, the primary is killed and
# recovered, and then replaced behind its back. Last come an orderly stop and a restart.
#
#   serve-under-fio.sh LOGS [OPTIONS OF SERVE...]
set -eu
logs=$1
shift

scratch=$(mktemp -d)
device=$scratch/device socket=$scratch/nbd.sock
server='' client=''
trap 'kill -9 $client 2>/dev/null || :; kill $server 2>/dev/null || :; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

serve() {
    durcut serve "$device" --size 1M --socket "$socket" --log "$logs" --no-auto-recover "$@" &
    server=$!
}

answers() {
    cat "$logs"/*.jsonl 2>/dev/null | grep -c '"Respond"' || :
}

# Runs fio until the primary has answered 150 more requests, and leaves it running.
load() {
    until [ -S "$socket" ]; do
        kill -0 $server
        sleep 0.05
    done
    wanted=$(($(answers) + 150))
    fio --name=load --thread --ioengine=nbd --uri="nbd+unix:///?socket=$socket" --size=1M \
        --rw=randrw --iodepth=8 --fsync=8 --refill_buffers --rate_iops=100 --time_based \
        --runtime=300 >"$scratch/fio.log" 2>&1 &
    client=$!
    until [ "$(answers)" -ge $wanted ]; do
        kill -0 $client || { cat "$scratch/fio.log"; exit 1; }
        sleep 0.05
    done
}

# A client whose primary is gone has lost its disk, and does not always end by itself.
unload() {
    kill -9 $client 2>/dev/null || :
    wait $client 2>/dev/null || :
    client=''
}

stop() {
    unload
    kill $server
    wait $server
    server=''
}

serve "$@"
load
durcut ctl crash "$device" primary
unload
durcut ctl recover "$device"
load
durcut ctl failover "$device"
unload
load
stop
serve "$@"
load
stop
