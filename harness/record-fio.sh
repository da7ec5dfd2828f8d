#!/bin/sh
# Records fio across a kill of nbdkit: random writes, SIGKILL under load, a restart, a full read.
#
#   record-fio.sh CACHE_MODE HISTORY [WRITES_BEFORE_THE_KILL [TRUSTED_STORE]]
set -eu
cache=$1 history=$2 writes=${3:-2000} store=${4:-}

scratch=$(mktemp -d)
server='' recorder='' writer=''
trap 'kill -9 $server $recorder $writer 2>/dev/null || :; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
size=$((writes * 2 * 4096))
truncate -s $size "$scratch/disk.img"

serve() {
    rm -f "$scratch/server.sock"
    nbdkit -f -U "$scratch/server.sock" --filter=cache file "$scratch/disk.img" "cache=$cache" &
    server=$!
}

# Waits until the history has COUNT lines that match PATTERN, for as long as PID runs.
await_lines() {
    count=$1 pattern=$2 pid=$3
    until [ -f "$history" ] && [ "$(grep -c "$pattern" "$history")" -ge "$count" ]; do
        kill -0 "$pid"
        sleep 0.01
    done
}

front="nbd+unix:///?socket=$scratch/front.sock"
serve
durcut record --listen "$front" --upstream "nbd+unix:///?socket=$scratch/server.sock" \
    --wait 60 -o "$history" ${store:+--trusted-store "$store"} &
recorder=$!
await_lines 1 durcut $recorder

# Without --refill_buffers fio repeats its data, which would hide a lost write.
fio --name=write --thread --ioengine=nbd --uri="$front" --size=$size --rw=randwrite --iodepth=16 \
    --fsync=8 --refill_buffers --rate_iops="$writes" --time_based --runtime=300 \
    >"$scratch/fio.log" 2>&1 &
writer=$!
await_lines "$writes" '"write"' $writer || { cat "$scratch/fio.log"; exit 1; }
kill -9 $server
wait $server 2>/dev/null || :
server=''
# fio has lost its disk, and does not always end by itself.
kill -9 $writer 2>/dev/null || :
wait $writer 2>/dev/null || :
writer=''

serve
fio --name=read --thread --ioengine=nbd --uri="$front" --size=$size --rw=read --bs=32k \
    --iodepth=16 >/dev/null
kill $recorder
wait $recorder
recorder=''
