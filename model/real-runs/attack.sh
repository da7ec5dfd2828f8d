#!/bin/sh
# Records fio while the disk under it is rolled back. Every block is read after each attack.
#
#   attack.sh replicator|trusted-state|plain-disk HISTORY
set -eu
target=$1 history=$(realpath "$2")
size=4M front='nbd+unix:///?socket=front.sock'

scratch=$(mktemp -d)
cd "$scratch"
server='' recorder='' load=''
trap 'kill -9 $load 2>/dev/null || :; kill $recorder $server 2>/dev/null || :; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# Waits until FILE has COUNT lines that match PATTERN, for as long as PID runs.
await_lines() {
    until [ -f "$1" ] && [ "$(grep -c "$3" "$1")" -ge "$2" ]; do
        kill -0 "$4" || { cat ./*.log; exit 1; }
        sleep 0.02
    done
}

await_writes() {
    await_lines "$history" $(($(grep -c '"write"' "$history") + 500)) '"write"' "$load"
}

serve_replicator() {
    rm -f serve.log
    durcut serve device --size $size --socket disk.sock >serve.log 2>&1 &
    server=$!
    await_lines serve.log 1 ^serving $server
}

serve_plain_disk() {
    rm -f disk.sock
    nbdkit -f -U disk.sock file disk.img &
    server=$!
}

stop_server() {
    kill $server
    wait $server
    server=''
}

record() {
    durcut record --listen "$front" --upstream 'nbd+unix:///?socket=disk.sock' --block-size 4096 \
        --wait 120 -o "$history" &
    recorder=$!
    await_lines "$history" 1 durcut $recorder
}

# Requests overlap, and no two writes have the same data.
start_load() {
    fio --name=load --thread --ioengine=nbd --uri="$front" --size=$size --rw=randrw --rwmixread=25 \
        --iodepth=16 --fsync=8 --norandommap --refill_buffers --randrepeat=0 --rate_iops=500,1500 \
        --time_based --runtime=600 >fio.log 2>&1 &
    load=$!
    await_writes
}

# fio has lost its disk, and does not always end by itself.
read_back() {
    kill -9 $load 2>/dev/null || :
    wait $load 2>/dev/null || :
    load=''
    fio --name=read --thread --ioengine=nbd --uri="$front" --size=$size --rw=read --bs=32k \
        --iodepth=16 >/dev/null
}

# A rollback that left nothing to repair would have tested nothing.
roll_back() {
    durcut ctl snapshot device "$1"
    await_writes
    durcut ctl crash device "$1"
    durcut ctl rollback device "$1"
    durcut ctl recover device >recover.log
    grep 'repaired [1-9][0-9][0-9]* pages' recover.log
}

case $target in
replicator)
    serve_replicator
    record
    start_load
    roll_back backup
    roll_back primary
    read_back
    start_load
    durcut ctl failover device
    read_back
    ;;
trusted-state)
    serve_replicator
    stop_server
    cp -a device old
    serve_replicator
    record
    start_load
    stop_server
    rm -r device
    mv old device
    serve_replicator
    read_back
    ;;
plain-disk)
    truncate -s $size disk.img old.img
    serve_plain_disk
    record
    start_load
    kill -9 $server
    wait $server 2>/dev/null || :
    mv old.img disk.img
    serve_plain_disk
    read_back
    ;;
*)
    echo "attack.sh: there is no target '$target'" >&2
    exit 2
    ;;
esac
kill $recorder
wait $recorder
recorder=''
stop_server
