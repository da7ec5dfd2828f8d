#!/bin/sh
# Records the histories of this folder again. Each differs from run to run, as timing does.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

for scenario in fio ext4 xfs sqlite postgres mail password; do
    durcut vm $scenario --seed 1 --fault 'rollback at ack 3' -o "$scratch" --force
    mv "$scratch/history.jsonl" replicator-$scenario.jsonl
done
durcut vm password --target plain --seed 1 --fault 'rollback at ack 3' -o "$scratch" --force ||
    [ $? = 1 ]
mv "$scratch/history.jsonl" plain-password.jsonl
