#!/usr/bin/env bash
# Usage: fuzz_readers.sh FUZZER FOLDER SECONDS. Runs libFuzzer on both readers at once, from the tests' programs and from
# what earlier runs left in FOLDER. An input that fails is written there.
set -euo pipefail
fuzzer=$1 folder=$2 seconds=$3
tests=$(dirname "$0")/..
mkdir -p "$folder"/{seeds,script,json}
for archive in "$tests"/releases/*.tar.xz; do tar -xf "$archive" -C "$folder/seeds"; done
cp -r "$tests"/cases "$tests"/wrong "$folder/seeds"
find "$folder/seeds" -type f -size +40k -delete
fuzz() {
  "$fuzzer" "$folder/$1" "$folder/seeds" -max_total_time="$seconds" -max_len="$2" -timeout=10 -rss_limit_mb=4096 \
    -artifact_prefix="$folder/$1-" -print_final_stats=1 >"$folder/$1.log" 2>&1
}
ulimit -s 131072
fuzz script 4096 &
status=0
TIRCHECK_FUZZ_JSON=1 fuzz json 40000 || status=1
wait $! || status=1
tail -n 8 "$folder"/*.log
exit $status
